import { credentialsIn, secretsIn } from '../../../../domain/secrets/collect.js';
import { isSecretName } from '../../../../domain/secrets/patterns.js';
import { parseHcl } from '../../../../infra/hcl/parse.js';
import { blocksOf } from '../../../../infra/hcl/syntax.js';
import { literalsIn, literalsOf } from '../../../../infra/hcl/walk.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { Environment } from '../../../../ports/environment.js';
import { AUTOMATIC_VAR_FILE, filesIn, isSensitive, readCode, readModule } from '../code/module-files.js';
import { terraformSettings } from '../settings.js';

/** The literals that variable files and `TF_VAR_` variables give to each variable of the root. Raw. */
export type GivenValues = Map<string, string[]>;

export async function givenValues(root: string, givenFiles: string[], env: Variables): Promise<GivenValues> {
  const given: GivenValues = new Map();
  const add = (name: string, literals: string[]): unknown => given.set(name, [...(given.get(name) ?? []), ...literals]);
  const files = await Promise.all([...(await filesIn(root, AUTOMATIC_VAR_FILE)), ...givenFiles].map(readCode));
  for (const { attributes } of files) for (const [name, { value }] of attributes) add(name, literalsIn(value));
  for (const [name, value] of Object.entries(env).filter(([name]) => name.startsWith('TF_VAR_'))) {
    const structured = /^\s*[[{]/.test(value)
      ? (await parseHcl(`value = ${value}`)).attributes.get('value')
      : undefined;
    add(name.slice('TF_VAR_'.length), [value, ...literalsIn(structured?.value)]);
  }
  return given;
}

/** The secrets that go into a plan. A failed plan marks nothing as sensitive, yet its errors can quote these. */
export async function inputSecrets(
  root: string,
  environment: Environment,
  given: GivenValues,
  env: Variables,
): Promise<string[]> {
  const variables = blocksOf(await readModule(root), 'variable');
  const names = new Set(variables.filter(isSensitive).flatMap(({ labels }) => labels));
  const isSecret = (name: string): boolean => names.has(name) || isSecretName(name);

  const defaults = variables
    .filter(({ labels }) => labels.some(isSecret))
    .flatMap((variable) => literalsOf(variable, 'default'));
  const values = [...given].flatMap(([name, literals]) => (isSecret(name) ? literals : []));
  return [
    ...secretsIn([...defaults, ...values]),
    ...credentialsIn({ ...env, ...terraformSettings.read(environment).backendConfig }),
  ];
}

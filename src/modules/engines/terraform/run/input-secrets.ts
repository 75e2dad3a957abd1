import type { Environment } from '../../../../ports/environment.js';
import { secretsIn } from '../../../../domain/secrets/collect.js';
import { isSecretName } from '../../../../domain/secrets/names.js';
import { blocksOf, parseHcl } from '../../../../infra/hcl/parse.js';
import { credentialsIn } from '../../../../infra/process/credentials.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { isMarked } from '../code/marked-in-code.js';
import { AUTOMATIC_VAR_FILE, filesIn, readBody, readModule } from '../code/module-files.js';
import { terraformSettings } from '../settings.js';

/** The literals that variable files and `TF_VAR_` variables give to each variable of the root. Raw. */
export type GivenValues = Map<string, string[]>;

export async function givenValues(root: string, givenFiles: string[], env: Variables): Promise<GivenValues> {
  const given: GivenValues = new Map();
  const add = (name: string, literals: string[]): unknown => given.set(name, [...(given.get(name) ?? []), ...literals]);
  const files = await Promise.all([...(await filesIn(root, AUTOMATIC_VAR_FILE)), ...givenFiles].map(readBody));
  for (const { attributes } of files) for (const [name, { literals }] of attributes) add(name, literals);
  for (const [name, value] of Object.entries(env).filter(([name]) => name.startsWith('TF_VAR_'))) {
    const structured = /^\s*[[{]/.test(value)
      ? (await parseHcl(`value = ${value}`)).attributes.get('value')
      : undefined;
    add(name.slice('TF_VAR_'.length), [value, ...(structured?.literals ?? [])]);
  }
  return given;
}

/** The secrets that go into a plan. One that fails writes no masks, yet its errors can quote them. */
export async function inputSecrets(
  root: string,
  environment: Environment,
  given: GivenValues,
  env: Variables,
): Promise<string[]> {
  const variables = blocksOf(await readModule(root), 'variable');
  const names = new Set(variables.filter(isMarked).flatMap(({ labels }) => labels));
  const isSecret = (name: string): boolean => names.has(name) || isSecretName(name);

  const defaults = variables
    .filter(({ labels }) => labels.some(isSecret))
    .flatMap(({ attributes }) => attributes.get('default')?.literals ?? []);
  const values = [...given].flatMap(([name, literals]) => (isSecret(name) ? literals : []));
  return [
    ...secretsIn([...defaults, ...values]),
    ...credentialsIn({ ...env, ...terraformSettings.read(environment).backendConfig }),
  ];
}

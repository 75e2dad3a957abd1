import { credentialsIn, secretsIn } from '../../../../domain/secrets/collect.js';
import { isSecretName } from '../../../../domain/secrets/patterns.js';
import { parseHcl } from '../../../../infra/hcl/parse.js';
import { blocksOf, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import { literalsIn, literalsOf, referencesIn } from '../../../../infra/hcl/walk.js';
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

/** The values of the backend's and the encryption's settings that have a name such as `passphrase`, at any depth. */
function secretSettingsIn({ attributes, blocks }: Body): Expression[] {
  const own = [...attributes].filter(([name]) => isSecretName(name)).map(([, { value }]) => value);
  return [...own, ...blocks.flatMap(secretSettingsIn)];
}

/** The variables that go into such a setting, directly or through locals. Nothing makes a user mark them as sensitive. */
function variablesInSecretSettings(module: Body): string[] {
  const locals = new Map(blocksOf(module, 'locals').flatMap(({ attributes }) => [...attributes]));
  const blocks = ['backend', 'cloud', 'encryption'].flatMap((type) => blocksOf(module, 'terraform', type));
  const expressions = new Set(blocks.flatMap(secretSettingsIn));
  const variables: string[] = [];
  for (const expression of expressions) {
    for (const [first, name = ''] of referencesIn(expression).map(({ names }) => names)) {
      const local = first === 'local' ? locals.get(name) : undefined;
      if (local) expressions.add(local.value);
      if (first === 'var') variables.push(name);
    }
  }
  return variables;
}

/** The secrets that go into a plan. A failed plan marks nothing as sensitive, yet its errors can quote these. */
export async function inputSecrets(
  root: string,
  environment: Environment,
  given: GivenValues,
  env: Variables,
): Promise<string[]> {
  const module = await readModule(root);
  const variables = blocksOf(module, 'variable');
  const marked = variables.filter(isSensitive).flatMap(({ labels }) => labels);
  const names = new Set([...marked, ...variablesInSecretSettings(module)]);
  const isSecret = (name: string): boolean => names.has(name) || isSecretName(name);

  const defaults = variables
    .filter(({ labels }) => labels.some(isSecret))
    .flatMap((variable) => literalsOf(variable, 'default'));
  const values = [...given].flatMap(([name, literals]) => (isSecret(name) ? literals : []));
  return [
    ...secretsIn([...defaults, ...values]),
    // A connection string or an address in one of these files may have a password in it.
    ...[...given.values()].flat().flatMap((value) => credentialsIn({ value })),
    ...credentialsIn({ ...env, ...terraformSettings.read(environment).backendConfig }),
  ];
}

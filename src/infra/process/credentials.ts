import { secretsIn } from '../../domain/secrets/collect.js';
import { urlPasswordsIn } from '../../domain/secrets/in-text.js';
import { isSecretName } from '../../domain/secrets/names.js';
import type { Variables } from './environment.js';

export function credentialsIn(variables: Variables): string[] {
  const isCredential = (name: string): boolean => isSecretName(name) || name.startsWith('TF_TOKEN_');
  const urls = Object.values(variables).flatMap(urlPasswordsIn);
  return secretsIn([
    ...urls,
    ...Object.entries(variables).flatMap(([name, value]) => (isCredential(name) ? [value] : [])),
  ]);
}

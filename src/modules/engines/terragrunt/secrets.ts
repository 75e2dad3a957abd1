import { field, leavesOf, type Json } from '../../../domain/json.js';
import { secretsIn, secretsUnderNames } from '../../../domain/secrets/collect.js';
import type { Outputs } from './records.js';

const DECRYPTS = /\bsops_decrypt_file\(|--terragrunt-quiet/;

/**
 * Terragrunt hands each input to the engine as plain text, so the plan does not mark an input that was secret at its
 * source. `code` is the text of the unit and its includes.
 */
export function unitSecrets(rendered: Json | undefined, outputs: Outputs[], code: string): string[] {
  const all = outputs.flatMap((outputs) => Object.values(outputs));
  const inputs = field(rendered, 'inputs') ?? null;
  const named = secretsUnderNames([inputs, field(rendered, 'locals') ?? null, field(rendered, 'remote_state') ?? null]);
  const known = [...named, ...secretsIn(all.filter(({ sensitive }) => sensitive).map(({ value }) => value))];
  if (!DECRYPTS.test(code)) return known;

  // Nothing says which inputs were decrypted. So every string counts as secret, unless the code spells it out or it is
  // an output that is not sensitive.
  const plain = new Set(
    leavesOf(all.filter(({ sensitive }) => !sensitive).map(({ value }) => value)).map(({ value }) => value),
  );
  const unexplained = leavesOf(inputs)
    .map(({ value }) => value)
    .filter((value) => typeof value === 'string' && !plain.has(value) && !code.includes(value));
  return [...known, ...secretsIn(unexplained)];
}

import { field, leavesOf, type Json } from '../../../domain/json.js';
import { secretsIn, secretsUnderNames } from '../../../domain/secrets/collect.js';
import type { Outputs } from './records.js';

const DECRYPTS = /\bsops_decrypt_file\(|--terragrunt-quiet/;

/**
 * Terragrunt hands each input to the engine as plain text, so one that was secret where it came from has no mask in
 * the plan. `code` is the text of the unit and what it includes.
 */
export function unitSecrets(rendered: Json | undefined, outputs: Outputs[], code: string): string[] {
  const all = outputs.flatMap((outputs) => Object.values(outputs));
  const inputs = field(rendered, 'inputs') ?? null;
  const named = secretsUnderNames([inputs, field(rendered, 'locals') ?? null, field(rendered, 'remote_state') ?? null]);
  const known = [...named, ...secretsIn(all.filter(({ sensitive }) => sensitive).map(({ value }) => value))];
  if (!DECRYPTS.test(code)) return known;

  // Nothing says which inputs came from there, so each text counts that is neither written out nor a plain output.
  const plain = new Set(
    leavesOf(all.filter(({ sensitive }) => !sensitive).map(({ value }) => value)).map(({ value }) => value),
  );
  const unexplained = leavesOf(inputs)
    .map(({ value }) => value)
    .filter((value) => typeof value === 'string' && !plain.has(value) && !code.includes(value));
  return [...known, ...secretsIn(unexplained)];
}

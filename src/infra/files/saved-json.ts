import { CheckFailure } from '../../domain/errors.js';
import { DEEPEST_NESTING, isTooDeep, type Json } from '../../domain/json.js';
import { decode, MEBIBYTE } from './read.js';

/** Node cannot hold a longer string than about this. */
export const LARGEST_PLAN = 500 * MEBIBYTE;

/** Parses an engine's saved output. No error quotes the file, which may hold secrets. */
export function parseSaved(bytes: Uint8Array, name: string, describeNonJson: (text: string) => string): Json {
  const text = decode(bytes);
  let json: Json;
  try {
    json = JSON.parse(text) as Json;
  } catch {
    throw new CheckFailure('input', `${name} ${describeNonJson(text)}`);
  }
  if (isTooDeep(json))
    throw new CheckFailure('input', `${name} is nested deeper than the limit of ${DEEPEST_NESTING} levels.`);
  return json;
}

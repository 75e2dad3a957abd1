import { matchesAny } from '../../../../../domain/cloud-rules.js';
import { embeddedJson, field, isObject, keysOf, type Json } from '../../../../../domain/json.js';
import { isEmpty, isPolicy, meaningText } from '../../../../../domain/plan/meaning.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';

const STATEMENT_KEYS = ['Sid', 'Effect', 'Principal', 'Action', 'Resource', 'Condition'];

const PROTOCOLS: Record<string, string> = { all: '-1', '1': 'icmp', '6': 'tcp', '17': 'udp' };

export const isUnmanagedWhenAbsent = (blockType: string): boolean =>
  CLOUD_RULES.unmanagedWhenAbsent.includes(blockType);

export const isOrderedBlock = (blockType: string): boolean => matchesAny(CLOUD_RULES.orderedBlocks, blockType);

/** Whether a person would leave this argument out of a block. */
export function isLeftOut(blockType: string, name: string, value: Json | undefined): boolean {
  const isReadOnly = CLOUD_RULES.readOnlyArguments.some(
    ([block, names]) => block === blockType && names.includes(name),
  );
  if (isEmpty(value) || isReadOnly) return true;
  return (value === 0 || value === false) && !matchesAny(CLOUD_RULES.meaningfulZeroes, name);
}

/** A policy's statement with its keys in the customary order. Anything else stays as it is. */
export function inCustomaryOrder(member: Json): Json {
  if (!isObject(member) || !('Effect' in member)) return member;
  const rankOf = (key: string): number => STATEMENT_KEYS.indexOf(key.replace(/^Not/, ''));
  return Object.fromEntries(Object.entries(member).sort(([a], [b]) => rankOf(a) - rankOf(b)));
}

export function isDocument(name: string, value: Json | undefined): boolean {
  const document = embeddedJson(value);
  if (document === undefined || matchesAny(CLOUD_RULES.textArguments, name)) return false;
  return isPolicy(document) || matchesAny(CLOUD_RULES.documentArguments, name);
}

/**
 * A block as it is written, and as the provider reads it back, with its own spelling and zeroes for what is left out.
 */
export function readsBackAs(code: Json | undefined, live: Json | undefined): boolean {
  if (!isObject(code) || !isObject(live)) return false;
  return keysOf(code, live).every((key) => {
    const [written = null, read = null] = [field(code, key), field(live, key)];
    if (isEmpty(written)) return isEmpty(read) || read === 0 || read === false;
    if (typeof written === 'string' && typeof read === 'string') return readBack(key, written) === readBack(key, read);
    return meaningText(written) === meaningText(read);
  });
}

/** A scalar as the provider would read it back. */
export function readBack(name: string, scalar: string | number | boolean): string {
  const text = String(scalar);
  if (name !== 'protocol') return text;
  return (field(PROTOCOLS, text.toLowerCase()) as string | undefined) ?? text.toLowerCase();
}

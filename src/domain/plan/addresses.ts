import { SENSITIVE } from '../secrets/masks.js';

/** One module call of an address, or its resource. */
export interface Step {
  /** `module`, or the resource's type. */
  kind: string;
  name: string;
  /** With its brackets; empty where there is none. */
  key: string;
}

/** In a selector, the instance that has no key. A step with no brackets selects every instance. */
const NO_KEY = '[]';

export function parseAddress(address: string): Step[] {
  const steps = address.matchAll(/([\p{ID_Continue}-]+)\.([\p{ID_Continue}-]+)(\[(?:\d*|"(?:[^"\\]|\\.)*")\])?\.?/guy);
  return [...steps].map(([, kind = '', name = '', key = '']) => ({ kind, name, key }));
}

export function formatAddress(steps: Step[]): string {
  return steps.map(({ kind, name, key }) => `${kind}.${name}${key}`).join('.');
}

/** The selector of this one instance. */
export function exactly(steps: Step[]): Step[] {
  return steps.map((step) => ({ ...step, key: step.key || NO_KEY }));
}

/** Whether the address is what the selector names, or lies in it. */
export function selects(selector: Step[], address: Step[]): boolean {
  return (
    selector.length > 0 &&
    selector.every(({ kind, name, key }, index) => {
      const step = address[index];
      return step?.kind === kind && step.name === name && (key === '' || key === (step.key || NO_KEY));
    })
  );
}

const INSTANCE_KEY = /\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g;

export function withoutInstanceKeys(address: string): string {
  return address.replace(INSTANCE_KEY, '');
}

export function mapInstanceKeys(address: string, map: (key: string) => string): string {
  if (!address.includes('["')) return address;
  return address.replace(INSTANCE_KEY, (key) => (key.startsWith('["') ? `["${map(key.slice(2, -2))}"]` : key));
}

/** A secret key is shown with a keyed hash, which differs between a store and a command that has no store. */
export function withoutKeyHashes(address: string): string {
  return mapInstanceKeys(address, (key) => (key.startsWith(`${SENSITIVE} `) ? SENSITIVE : key));
}

/** An address's `for_each` keys, outermost first. */
export function instanceKeysOf(address: string): string[] {
  return (address.match(INSTANCE_KEY) ?? []).flatMap((key) => (key.startsWith('["') ? key.slice(2, -2) : []));
}

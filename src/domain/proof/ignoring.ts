import type { CloudRules } from '../cloud-rules.js';
import { refusedIgnores, type IgnoredChange } from '../fixes/ignored-changes.js';
import type { Instant } from '../time.js';

/** One entry of a resource's `ignore_changes`, in any module. A plan says nothing of what it covers. */
export interface Ignoring {
  /** Without instance keys. */
  address: string;
  /** As written, or `all`. */
  attribute: string;
  /** It is narrow, gives a reason and has not expired, as the reconcile checks ask. */
  isExplained: boolean;
}

export function ignoringIn(entries: IgnoredChange[], now: Instant, rules: CloudRules): Ignoring[] {
  return entries.map((entry) => {
    const { address, attribute } = entry;
    return { address, attribute, isExplained: refusedIgnores([], [entry], now, rules).length === 0 };
  });
}

/** Of `rule[0].tags["a"]` that is `rule`, `tags` and `a`. */
function keysIn(attribute: string): string[] {
  const steps = attribute.matchAll(/\["((?:[^"\\]|\\.)*)"\]|\[\d+\]|\.\d+\b|([\w-]+)/g);
  return [...steps].flatMap(([, quoted, name]) => quoted ?? name ?? []);
}

/** Whether the entry hides all or a part of the value at these keys. */
export function hides({ attribute }: Ignoring, keys: string[]): boolean {
  return attribute === 'all' || keysIn(attribute).every((key, index) => index >= keys.length || keys[index] === key);
}

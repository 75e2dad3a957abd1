import { mayBeLiveChange, type Finding } from '../domain/findings/finding.js';
import type { Report } from '../domain/findings/report.js';
import { liveElements } from '../domain/fixes/live-values.js';
import { isObject, type Json } from '../domain/json.js';
import { isEmpty } from '../domain/plan/meaning.js';
import { KNOWN_AFTER_APPLY, SENSITIVE } from '../domain/secrets/masks.js';
import { cutText, listSome } from '../domain/text.js';

const LONGEST_VALUE = 400;
const CONTEXT = 40;

export function inFull(value: Json): string {
  if (value === SENSITIVE || value === KNOWN_AFTER_APPLY) return value;
  if (Array.isArray(value)) return `[${value.map(inFull).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const filled = Object.entries(value).filter(([, item]) => !isEmpty(item));
  return filled.length ? `{ ${filled.map(([key, item]) => `${key} = ${inFull(item)}`).join(', ')} }` : '{}';
}

/** Formats a value on one line, much like HCL, with empty fields left out. */
export function formatValue(value: Json | undefined): string {
  return value === undefined ? '(absent)' : cutText(inFull(value), LONGEST_VALUE);
}

/** Formats two values. A long common prefix is left out, so that shortening does not hide where they differ. */
export function formatPair(first: Json, second: Json): [string, string] {
  const a = inFull(first);
  const b = inFull(second);
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  const skipped = shared > LONGEST_VALUE / 2 ? shared - CONTEXT : 0;
  const show = (text: string): string =>
    (skipped ? `(${skipped} identical characters) …` : '') + cutText(text.slice(skipped), LONGEST_VALUE);
  return [show(a), show(b)];
}

/**
 * Lists each attribute that differs from the state but that an apply would not change, with its values if the report
 * has them.
 */
export function describeRefreshOnly({ refreshOnly }: Report): { name: string; text: string }[] {
  return refreshOnly.flatMap(
    ({ address, paths, values }) =>
      values?.map(({ path, state, live }) => {
        const [stored, current] = formatPair(state, live);
        return { name: `${address} ${path}`, text: `${stored} in the state, ${current} live` };
      }) ?? [{ name: address, text: listSome(paths, paths.length, 6) }],
  );
}

/** Lists the live changes that `revert-live` has to undo, each with its current and wanted value. */
export function describeReverts(finding: Finding): string[] {
  const { address, identity, cause, action, values } = finding;
  if (cause === 'unmanaged') return [`${address}: delete it`];
  if (!mayBeLiveChange(cause)) return [];
  const resource = identity.id ? `${address} (${identity.id})` : address;
  if (action === 'create')
    return [`${resource}: restore it with the same id, or apply the code, which creates ${formatValue(values)}`];
  return liveElements(finding).map(({ path, state, live, code, cause: own }) => {
    // If the code has changed too, a revert goes back to the value that was last applied.
    const wanted = own === 'mixed' ? state : code;
    if (wanted === undefined) return `${resource}: from ${path}, remove ${formatValue(live)}`;
    if (live === undefined) return `${resource}: to ${path}, add back ${formatValue(wanted)}`;
    return `${resource}: set ${path} from ${formatValue(live)} back to ${wanted === SENSITIVE ? 'the secret that was last applied' : formatValue(wanted)}`;
  });
}

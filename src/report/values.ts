import { isObject, type Json } from '../domain/json.js';
import { isEmpty } from '../domain/plan/meaning.js';
import { mayBeLiveChange, type Finding } from '../domain/report.js';
import { KNOWN_AFTER_APPLY, SENSITIVE } from '../domain/secrets/redactor.js';
import { cutText } from '../domain/text.js';
import { liveElements } from '../domain/triage/recommend.js';

const LONGEST_VALUE = 400;

function inFull(value: Json): string {
  if (value === SENSITIVE || value === KNOWN_AFTER_APPLY) return value;
  if (Array.isArray(value)) return `[${value.map(inFull).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const filled = Object.entries(value).filter(([, item]) => !isEmpty(item));
  return filled.length ? `{ ${filled.map(([key, item]) => `${key} = ${inFull(item)}`).join(', ')} }` : '{}';
}

/** One line, much as HCL has it, with empty fields left out. */
export function formatValue(value: Json | undefined): string {
  return value === undefined ? '(absent)' : cutText(inFull(value), LONGEST_VALUE);
}

/** What `revert-live` has to put back, from what to what. */
export function describeReverts(finding: Finding): string[] {
  const { address, identity, cause, action, values } = finding;
  if (!mayBeLiveChange(cause)) return [];
  const resource = identity.id ? `${address} (${identity.id})` : address;
  if (action === 'create')
    return [`${resource}: restore it with the same id, or apply the code, which creates ${formatValue(values)}`];
  return liveElements(finding).map(({ path, state, live, code, cause: own }) => {
    // Where the code has moved too, a revert goes back to what was last applied.
    const wanted = own === 'mixed' ? state : code;
    if (wanted === undefined) return `${resource}: from ${path}, remove ${formatValue(live)}`;
    if (live === undefined) return `${resource}: to ${path}, add back ${formatValue(wanted)}`;
    return `${resource}: set ${path} from ${formatValue(live)} back to ${wanted === SENSITIVE ? 'the secret that was last applied' : formatValue(wanted)}`;
  });
}

import { isObject, type Json } from '../../domain/json.js';
import { isEmpty } from '../../domain/plan/meaning.js';
import { KNOWN_AFTER_APPLY, SENSITIVE } from '../../domain/secrets/masks.js';
import { cutText } from '../../domain/text.js';
import { inFull } from '../../report/values.js';
import { quiet } from './basics.js';
import { html, type Html } from './html.js';
import { counted } from './words.js';

const MOST_LINES = 24;
const LONGEST_LINE = 600;
const CONTEXT = 40;

/** Formats a value much like HCL: a field or an item on each line, with empty fields left out. */
function valueLines(value: Json): string[] {
  if (typeof value === 'string' && value.includes('\n')) return value.split('\n');
  if (Array.isArray(value) && value.length > 2) return value.map((item) => `- ${inFull(item)}`);
  const fields = isObject(value) ? Object.entries(value).filter(([, item]) => !isEmpty(item)) : [];
  return fields.length ? fields.map(([key, item]) => `${key} = ${inFull(item)}`) : [inFull(value)];
}

/** Shortens a long line, keeping the place where it differs from `other`. */
function clipped(line: string, other = ''): string {
  let shared = 0;
  if (line.length > LONGEST_LINE && line !== other) while (line[shared] === other[shared]) shared++;
  const skipped = shared > LONGEST_LINE / 2 ? shared - CONTEXT : 0;
  return (skipped ? `(${skipped} identical characters) …` : '') + cutText(line.slice(skipped), LONGEST_LINE);
}

/** Renders a value, and marks the lines that `other` lacks. A long value keeps only those lines. */
export function renderValue(value: Json | undefined, other?: Json): Html {
  if (value === undefined) return quiet('absent');
  if (value === SENSITIVE || value === KNOWN_AFTER_APPLY) return quiet(value);
  const lines = valueLines(value);
  const otherLines = other === undefined ? [] : valueLines(other);
  const shared = new Set(otherLines);
  const all = lines.map((line, at) => ({ line, at, differs: other !== undefined && !shared.has(line) }));
  const relevant =
    all.length > MOST_LINES && all.some(({ differs }) => differs) ? all.filter(({ differs }) => differs) : all;
  const shown = relevant.slice(0, MOST_LINES).map(({ line, at, differs }) => {
    const text = clipped(line, otherLines[at]);
    return differs && lines.length > 1 ? html`<mark>${text}</mark>` : html`<span>${text}</span>`;
  });
  const cuts = [
    ...(all.length > relevant.length ? [counted(all.length - relevant.length, 'identical line')] : []),
    ...(relevant.length > MOST_LINES
      ? [`${counted(relevant.length - MOST_LINES, 'more line')}, listed in the JSON`]
      : []),
  ];
  return html`<code class="value">${shown}</code
    >${cuts.length > 0 && html`<small>Not shown: ${cuts.join('; ')}</small>`}`;
}

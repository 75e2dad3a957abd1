// Environments share code and resources, so what is stored about one names others. This takes those out for a user who
// may not see them. That there are others, and whether a fix changes them, still shows: an approver has to know it.
import { basename } from 'node:path';
import { REFUSAL_LEADS, type Elsewhere } from '../../domain/fixes/elsewhere.js';
import { plural } from '../../domain/text.js';
import { impactedBy } from '../../infra/store/trials.js';

const HIDDEN = 'a hidden environment';

/** The fields that hold driftwarden's own sentences. Any other text, such as an address or a patch, stays exact. */
const SENTENCES = new Set([
  ...['summary', 'details', 'text', 'for', 'why', 'reason', 'note', 'notes', 'message', 'warnings'],
  ...['problem', 'problems', 'unpublished', 'forAll', 'conflictsWith', 'goneDescriptions'],
]);

/** The fields that hold a command which may repeat an approval. */
const COMMANDS = new Set(['line', 'commands', 'signalCommand']);

/** What the environment's own code, cloud and engine say. Its keys are the user's, and may be any of the above. */
const OWN_EVIDENCE = new Set([
  ...['attributes', 'values', 'identity', 'attribution', 'caller', 'risks', 'cost', 'recommended', 'diagnostics'],
  ...['parameters', 'overrides', 'set', 'refreshOnly', 'preexisting', 'recent'],
]);

const RESULTS: Record<Elsewhere['result'], string> = {
  unchanged: 'it changes nothing',
  clears: 'it only clears the same drift',
  accepted: 'an apply there would change something',
  changed: 'it changes what a plan there shows',
  unplanned: 'it could not be planned',
};

/** A name counts only where it stands alone: not in an address, a path or a quoted value. */
const WORD = /[\w"/=-]+(?:\.[\w"/=-]+)*/g;
const REFUSED_FOR = new RegExp(`((?:${Object.values(REFUSAL_LEADS).join('|')}) ${HIDDEN}): .*`, 's');
const ADDRESS_THERE = new RegExp(`(?:[\\w-]+(?:\\[[^\\]]*\\])?\\.)+[\\w-]+(?:\\[[^\\]]*\\])? in ${HIDDEN}`, 'g');
const SEVERAL = new RegExp(`${HIDDEN}(?:, ${HIDDEN})+`, 'g');

const counted = (count: number): string => (count === 1 ? HIDDEN : plural(count, 'hidden environment'));

type Fields = Record<string, unknown>;

export class Concealer {
  constructor(private readonly hidden: ReadonlySet<string>) {}

  private hides(name: unknown): boolean {
    return typeof name === 'string' && this.hidden.has(name);
  }

  /** Any part of `value` that names no hidden environment is returned as it is, so caches that go by identity hold. */
  conceal<T>(value: T): T {
    return this.hidden.size ? (this.visit(value, '') as T) : value;
  }

  private visit(value: unknown, key: string): unknown {
    if (typeof value === 'string') return this.inText(value, key);
    if (typeof value !== 'object' || value === null || OWN_EVIDENCE.has(key)) return value;
    if (!Array.isArray(value)) return this.inFields(value as Fields);
    const items: unknown[] = value;
    const names = key === 'environments' ? items.filter((item) => this.hides(item)) : [];
    if (names.length) return [...items.filter((item) => !this.hides(item)), counted(names.length)];
    const shown = items.map((item) => this.visit(item, key));
    return shown.every((item, index) => item === items[index]) ? items : shown;
  }

  private inFields(fields: Fields): Fields {
    if (this.hides(fields.environment)) return standIn(fields);
    // What a person wrote stays as they wrote it. Otherwise a note would tell them which names are environments.
    const isPersons = typeof (fields.actor ?? fields.sender) === 'string';
    let shown = fields;
    for (const [key, value] of Object.entries(fields)) {
      const next = isPersons && (key === 'text' || key === 'reason') ? this.inApproval(value) : this.visit(value, key);
      if (next !== value) shown = { ...shown, [key]: next };
    }
    return shown;
  }

  /** The journal's entry for an approval starts with its terms. */
  private inApproval(text: unknown): unknown {
    if (typeof text !== 'string') return text;
    return text.replace(/(?<=^adopt into )\S+/, (name) => (this.hides(name) ? HIDDEN : name));
  }

  /** The one path that names another environment is that of its plan of a fix. */
  private inWord(word: string): string {
    if (this.hides(word)) return HIDDEN;
    return this.hides(impactedBy(basename(word))) ? `the plan of ${HIDDEN}` : word;
  }

  private inText(text: string, key: string): string {
    if (key === 'into') return this.hides(text) ? HIDDEN : text;
    if (COMMANDS.has(key))
      return text.replace(/(?<=--into |"into":")[\w.-]+/g, (name) => (this.hides(name) ? 'ENVIRONMENT' : name));
    if (!SENTENCES.has(key)) return text;
    const named = text.replace(WORD, (word) => this.inWord(word));
    if (named === text) return text;
    return named
      .replaceAll(`the environment ${HIDDEN}`, HIDDEN)
      .replace(REFUSED_FOR, '$1')
      .replace(ADDRESS_THERE, `a resource in ${HIDDEN}`)
      .replace(SEVERAL, (run) => counted(run.split(', ').length));
  }
}

/** What is left of a record about a hidden environment: a fix's plan there, an address in its state, or its case. */
function standIn(fields: Fields): Fields {
  if ('result' in fields) {
    const { result } = fields as unknown as Elsewhere;
    const other = { environment: HIDDEN, result, summary: RESULTS[result], findings: [], findingCount: 0, error: null };
    return other satisfies Elsewhere;
  }
  return {
    environment: HIDDEN,
    ...('address' in fields && { address: 'address not shown' }),
    ...('case' in fields && { case: 'not shown' }),
  };
}

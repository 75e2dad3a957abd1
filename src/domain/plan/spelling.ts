import { isAtAny } from '../advice/known-changes.js';
import type { CloudRules } from '../cloud-rules.js';
import { isObject, type Json } from '../json.js';
import { byText, flatMap } from '../lists.js';
import { documentIn, exactText, isPolicy, meaningText, UNKNOWN } from './meaning.js';
import { schemaOfElement, schemaOfField, type ValueSchema } from './plan.js';
import type { SpellingRule } from './spelling-rules.js';

/** Where a value lies in its resource. */
export interface Position {
  /** The object keys from the attribute down. */
  keys: string[];
  /** Inside a JSON document, an empty value is not the same as null. */
  inDocument: boolean;
  schema?: ValueSchema;
}

export const positionOfField = ({ keys, inDocument, schema }: Position, key: string): Position => ({
  keys: [...keys, key],
  inDocument,
  schema: schemaOfField(schema, key),
});

export const positionOfElement = ({ keys, inDocument, schema }: Position): Position => ({
  keys,
  inDocument,
  schema: schemaOfElement(schema),
});

const isSamePosition = (a: Position, b: Position): boolean =>
  a.keys === b.keys && a.inDocument === b.inDocument && a.schema === b.schema;

/** Tells which values of one resource mean the same. Findings keep the values as they were written. */
export class Spelling {
  /** The rules that have respelled some value so far. */
  readonly used = new Set<SpellingRule>();
  private readonly written = new Map<Json | undefined, { position: Position; text: string }>();
  private readonly rulesAt: (place: string) => SpellingRule[];

  constructor(
    private readonly type: string,
    private readonly resource: Json,
    private readonly rules: Pick<CloudRules, 'spellingsOf' | 'documents'>,
    /** The rules that give this reason are not applied. */
    private readonly leftOut?: string,
  ) {
    this.rulesAt = rules.spellingsOf(type);
  }

  without(reason: string): Spelling {
    return new Spelling(this.type, this.resource, this.rules, reason);
  }

  /** Equal for two values that mean the same at this position. A comparison asks for each value many times. */
  text(value: Json | undefined, position: Position): string {
    const known = this.written.get(value);
    if (known && isSamePosition(known.position, position)) return known.text;
    const text = (position.inDocument ? exactText : meaningText)(this.normalise(value, position));
    this.written.set(value, { position, text });
    return text;
  }

  private normalise(value: Json | undefined, position: Position): Json | undefined {
    if (value === undefined || value === UNKNOWN) return value;
    let normal: Json | undefined = this.normaliseInside(value, position);
    for (const rule of this.rulesAt(position.keys.join('.'))) {
      if (normal === undefined) break;
      if (rule.reason === this.leftOut) continue;
      const respelled = rule.normalise(normal, this.resource);
      if (respelled !== normal) this.used.add(rule);
      normal = respelled;
    }
    return normal;
  }

  private normaliseInside(value: Json, position: Position): Json {
    if (Array.isArray(value)) {
      const inner = positionOfElement(position);
      const items = value.map((item) => this.normalise(item, inner) ?? item);
      return position.schema?.collection === 'set' ? items.sort(byText(meaningText)) : items;
    }
    if (isObject(value)) {
      const fields = flatMap(Object.entries(value), ([key, item]) => {
        const normal = this.normalise(item, positionOfField(position, key));
        return normal === undefined ? [] : [[key, normal] as const];
      });
      return Object.fromEntries(fields);
    }
    const document = position.inDocument ? undefined : documentIn(value);
    if (document === undefined || !(isPolicy(document) || this.holdsDocument(position))) return value;
    return `\u0000document ${this.text(document, { keys: position.keys, inDocument: true })}`;
  }

  private holdsDocument({ keys }: Position): boolean {
    return isAtAny(this.rules.documents, this.type, keys.join('.'));
  }
}

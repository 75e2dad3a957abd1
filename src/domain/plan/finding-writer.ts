import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { holdsData } from '../estate/contents.js';
import {
  mayBeLiveChange,
  type AttributeChange,
  type ComparedFinding,
  type ElementChange,
} from '../findings/finding.js';
import { field, isObject, type Json, type JsonObject } from '../json.js';
import type { Effect, Effects } from '../risk/effect.js';
import { summarise, type SidedEffects } from '../risk/effects.js';
import { plannedEffects } from '../risk/planned.js';
import { coversAll, marksAnything, masksAt, SENSITIVE, type Masks } from '../secrets/masks.js';
import type { KeyedHash, Redactor } from '../secrets/redactor.js';
import { mapInstanceKeys } from './addresses.js';
import type { Classification } from './classify.js';
import { masksOf, type ComparedAttribute } from './compare.js';
import { differences, type Difference } from './differences.js';
import { isEmpty, meaningText, UNKNOWN, withUnknowns } from './meaning.js';
import type { OutputChange, ResourceChange } from './plan.js';
import { NO_SOURCES, type SourceList } from './sources.js';

/** A finding, redacted, with a keyed hash of each change that an approval of it covers. The store calls those `marks`. */
export interface MarkedFinding {
  finding: ComparedFinding;
  marks: string[];
}

/** What an approval covers of each difference. Raw. */
export function differenceTexts(address: string, attributes: ComparedAttribute[]): string[] {
  return attributes
    .flatMap((attribute) => attribute.differences)
    .map(({ path, live, code }) => `${address} ${path} ${meaningText(live)} ${meaningText(code)}`);
}

/** Turns raw changes into findings. Nothing raw passes this point. */
export class FindingWriter {
  constructor(
    private readonly redactor: Redactor,
    private readonly keyedHash: KeyedHash,
    private readonly rules: CloudRules,
    /** Knows only the plan's own secrets, so that an address can be worked out again from the stored plan. */
    private readonly keys: Redactor = redactor,
  ) {}

  /** Two keys that are both hidden must still give two addresses. */
  address(address: string): string {
    return mapInstanceKeys(address, (key) =>
      this.keys.key(key) === key ? key : `${SENSITIVE} ${this.keyedHash(key).slice(0, 6)}`,
    );
  }

  resource(change: ResourceChange, drift: ResourceChange | undefined, classification: Classification): MarkedFinding {
    const { action, cause, note, comparison } = classification;
    const masks = masksOf(change, drift);
    const whole = action === 'create' ? change.after : action === 'delete' ? change.before : undefined;
    const destructive = change.action === 'delete' || change.action === 'replace';
    const compared = comparison?.attributes ?? [];
    const finding: ComparedFinding = {
      address: this.address(change.address),
      deposed: change.deposed,
      type: change.type,
      action,
      cause,
      destructive,
      attributes: compared.map((attribute) => ({
        ...this.attribute(attribute, masks),
        mutedAt: attribute.mutedAt,
        ...(change.replacedBy.includes(attribute.path) && { forcesReplacement: true }),
      })),
      follows: comparison?.follows ?? [],
      values: whole === undefined ? undefined : this.filledValues(whole, masks),
      identity: this.identity(change.before ?? drift?.before ?? (mayBeLiveChange(cause) ? change.after : null), masks),
      ...this.sources(comparison?.sources),
      movedFrom: change.previousAddress && this.address(change.previousAddress),
      importing: change.importing || undefined,
      note,
      caller: null,
      untracked: destructive ? null : [],
      holdsData: (destructive && holdsData(change.type, change.before, this.rules)) || undefined,
      ...this.effects(plannedEffects(change, drift, compared, cause, this.rules), masks),
    };
    // A delete is approved for the object, whose counters and timestamps go on changing.
    const subject = action === 'delete' ? field(change.before, 'id') : whole;
    const heading = `${change.address} ${change.deposed ?? ''} ${action} ${meaningText(subject)}`;
    return { finding, marks: this.marks(heading, change.address, compared) };
  }

  output(change: OutputChange, sources: SourceList): MarkedFinding {
    const address = `output.${change.name}`;
    const cause = sources.named.length ? 'knock-on' : 'state-only';
    const sides = { state: change.before, live: change.before, code: withUnknowns(change.after, change.afterUnknown) };
    const found = differences(change.name, sides, () => true).map((difference) => ({ ...difference, cause }) as const);
    const compared: ComparedAttribute = { path: change.name, cause, ...sides, differences: found };
    const masks = [{ [change.name]: change.beforeSensitive }, { [change.name]: change.afterSensitive }];
    const attribute = this.attribute(compared, masks);
    const finding: ComparedFinding = {
      address,
      type: 'output',
      action: 'output',
      cause,
      destructive: false,
      attributes: [
        { ...attribute, path: 'value', elements: attribute.elements.map((element) => ({ ...element, path: 'value' })) },
      ],
      follows: [],
      identity: {},
      ...this.sources(sources),
      caller: null,
      untracked: [],
    };
    return { finding, marks: this.marks(`${address} ${change.action}`, address, [compared]) };
  }

  private sources({ named, others }: SourceList = NO_SOURCES): Pick<ComparedFinding, 'sources' | 'otherSources'> {
    return {
      sources: named.length ? named.map((source) => this.address(source)) : undefined,
      ...(others > 0 && { otherSources: others }),
    };
  }

  /** An effect quotes parts of a value, which the redactor would not know for parts of a secret. */
  private effects({ live, code }: SidedEffects, masks: Masks): Effects {
    const shown = (effect: Effect): Effect => {
      const { attribute, kind } = effect;
      const own = attribute === undefined ? masks : masksAt(masks, [attribute]);
      if (effect.isSetting ? !coversAll(own) : !own.some(marksAnything)) return effect;
      const place = attribute ?? 'its rule';
      return {
        ...effect,
        what: kind === 'grants' ? `what ${place} says, which is sensitive` : `see ${place}, which is sensitive`,
      };
    };
    return summarise({ live: live.map(shown), code: code.map(shown) }, this.redactor);
  }

  private marks(heading: string, address: string, attributes: ComparedAttribute[]): string[] {
    return [heading, ...differenceTexts(address, attributes)].map(this.keyedHash);
  }

  private attribute(attribute: ComparedAttribute, masks: Masks): AttributeChange {
    const { path, cause } = attribute;
    const show = (value: Json): Json => this.redactor.value(value, masksAt(masks, [path]), path);
    return {
      path,
      cause,
      state: show(attribute.state),
      live: show(attribute.live),
      code: show(attribute.code),
      elements: attribute.differences.map((difference) => this.element(difference, path, masks)),
    };
  }

  /** What lies below an attribute may be keyed by a secret. */
  path(path: string): string {
    return path.replace(/(?<=^[\w-]+)[.[].*/s, (below) => this.redactor.text(below));
  }

  private element(
    { path, keys, cause, state, live, code, note, sameMeaning, pairName }: Difference,
    root: string,
    masks: Masks,
  ): ElementChange {
    const name = pairName ?? keys.at(-1);
    const show = (value: Json | undefined): Json | undefined =>
      value === undefined ? undefined : this.redactor.value(value, masksAt(masks, keys), name);
    const below = this.redactor.text(path.slice(root.length));
    return { path: root + below, cause, state: show(state), live: show(live), code: show(code), note, sameMeaning };
  }

  private filledValues(values: Json, masks: Masks): JsonObject {
    const filled = Object.entries(isObject(values) ? values : {}).filter(([, v]) => !isEmpty(v) && v !== UNKNOWN);
    return Object.fromEntries(filled.map(([key, v]) => [key, this.redactor.value(v, masksAt(masks, [key]), key)]));
  }

  private identity(values: Json, masks: Masks): Record<string, string> {
    const named = Object.entries(isObject(values) ? values : {}).filter(
      ([key, value]) =>
        typeof value === 'string' &&
        value !== '' &&
        matchesAny(this.rules.namingAttributes, key) &&
        this.redactor.value(value, masksAt(masks, [key]), key) === value,
    );
    return Object.fromEntries(named) as Record<string, string>;
  }
}

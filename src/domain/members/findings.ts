import { textOf, type Tracked } from '../estate/tracked.js';
import type { AttributeChange, Finding } from '../findings/finding.js';
import type { Targets } from '../fixes/imports.js';
import { keysOf, type Json } from '../json.js';
import type { OpenedPlan } from '../plan/analyse.js';
import { masksOf } from '../plan/compare.js';
import { differences } from '../plan/differences.js';
import type { MarkedFinding } from '../plan/finding-writer.js';
import { masksAt, SENSITIVE } from '../secrets/masks.js';
import type { KeyedHash } from '../secrets/redactor.js';
import { cutText } from '../text.js';
import { judgeEffects, memberName, valueText, type Candidate } from './candidate.js';

const LONGEST_NAME = 200;
const IDENTITY_ATTRIBUTES = /^(?:id|arn|name|url|bucket|region|owner_id|key_id)$/;

/** Turns live members into findings. Everything that it returns is redacted, except the result of `inClear`. */
export class MemberWriter {
  constructor(
    private readonly plan: OpenedPlan,
    private readonly keyedHash: KeyedHash,
  ) {}

  address({ address }: Tracked): string {
    return this.plan.index.shown(address);
  }

  /**
   * A member's name is built from its values, so it is redacted with them. A hash keeps two redacted names distinct.
   */
  name(candidate: Candidate): string {
    const { collection, member } = candidate;
    const raw = memberName(candidate);
    const isSecret =
      member.label !== '' &&
      JSON.stringify(this.value(collection.parent, collection.attribute, member.value)) === JSON.stringify(SENSITIVE);
    const shown = cutText(
      isSecret ? `${collection.attribute} ${SENSITIVE}` : this.plan.redactor.text(raw),
      LONGEST_NAME,
    );
    return shown === raw ? raw : `${shown} ${this.keyedHash(member.key).slice(0, 6)}`;
  }

  value(parent: Tracked, attribute: string, value: Json): Json {
    const change = this.plan.index.changes.get(this.address(parent));
    return this.plan.redactor.value(value, change ? masksAt(masksOf(change, undefined), [attribute]) : [], attribute);
  }

  text(text: string): string {
    return this.plan.redactor.text(text);
  }

  /**
   * How to import the member. Undefined if its id or key contains a secret, because the store keeps import targets in
   * clear text.
   */
  target({ member: { target, key }, collection }: Candidate): Targets[string] | undefined {
    const whole = target && { feed: collection.parent.names?.feeds[0], ...target, key };
    const texts = [key, target?.id, target?.importId, target?.name];
    return texts.every((text = '') => this.text(text) === text) ? whole : undefined;
  }

  valueHash(candidate: Candidate): string {
    return this.keyedHash(valueText(candidate));
  }

  finding(candidate: Candidate, predates = false): MarkedFinding {
    const { collection, member } = candidate;
    const { parent, attribute } = collection;
    const { redactor } = this.plan;
    const show = (value: Json): Json => this.value(parent, attribute, value);
    const identity = keysOf(parent.values)
      .filter((key) => IDENTITY_ATTRIBUTES.test(key))
      .map((key) => [key, textOf(parent.values, key)] as const)
      .filter(([key, text]) => text && this.value(parent, key, text) === text);
    const finding: Finding = {
      address: this.address(parent),
      member: {
        name: this.name(candidate),
        id: member.id && redactor.text(member.id),
        key: this.keyedHash(member.key),
        collection: this.keyedHash(collection.key),
        predates: predates || undefined,
        importable: this.target(candidate) && true,
      },
      type: parent.type,
      action: 'none',
      cause: 'undeclared',
      destructive: false,
      attributes: [toAttributeChange(candidate, show)],
      follows: [],
      identity: Object.fromEntries(identity),
      note: describeCandidate(candidate, predates),
      caller: null,
      untracked: [],
      ...judgeEffects(candidate, redactor, this.plan.index.rules),
    };
    return { finding, marks: [this.valueHash(candidate)] };
  }

  /** The finding without redaction, for matching against the audit log. It is never stored or shown. */
  inClear(candidate: Candidate, finding: Finding): Finding {
    const { identity } = this.plan.index.inClear(finding);
    const member = finding.member && { ...finding.member, id: candidate.member.id };
    return {
      ...finding,
      member,
      identity: { ...finding.identity, ...identity },
      attributes: [toAttributeChange(candidate, (value) => value)],
    };
  }
}

function describeCandidate({ member, isUnsure }: Candidate, predates: boolean): string {
  return [
    `${member.isAttribute ? 'the plan does not change this attribute' : 'no code declares it'}, so an apply does not undo it`,
    ...(predates ? ['it was there before the first check'] : []),
    ...(isUnsure ? ['the plan does not show whether the code has been changed to match it since the last apply'] : []),
  ].join('; ');
}

function toAttributeChange(
  { collection, member, earlier = null }: Candidate,
  show: (value: Json) => Json,
): AttributeChange {
  const path = collection.attribute;
  const cause = 'undeclared' as const;
  const live = show(member.value);
  if (!collection.isSingle)
    return { path, cause, state: [], live: [live], code: [], elements: [{ path, cause, live }] };
  const before = show(earlier);
  const parts = member.isAttribute ? differences(path, { state: before, live, code: before }) : [];
  const elements = parts.map((part) => ({
    path: part.path,
    cause,
    state: part.state,
    live: part.live,
    code: part.code,
  }));
  const whole = { path, cause, live, ...(member.isAttribute && { state: before, code: before }) };
  return { path, cause, state: before, live, code: before, elements: elements.length ? elements : [whole] };
}

import type { Json, JsonObject } from '../json.js';
import type { Block } from './blocks.js';

/** One thing that a set of values opens, grants or turns off, and that another does not. Its text is not yet redacted. */
export interface Effect {
  kind: 'exposure' | 'grants' | 'weakens';
  what: string;
  /** The top-level attribute that causes the effect. Without one, the whole resource does. */
  attribute?: string;
  /** A grant of full control. */
  everything?: true;
  /** An exposure that admits more than before, but is not known to admit the internet. */
  notPublic?: true;
  /** Many new resources have this effect, so it is not reported for a resource that has no earlier values. */
  isUsual?: true;
  /** The text quotes at most one whole value, which the redactor recognises if it is secret. Other texts quote parts. */
  isSetting?: true;
  /** The effect rests on what the cloud does with a setting that is left out. */
  isUnset?: true;
}

export type Side = 'live' | 'code';

/** What a finding's values do, as opposed to what kind of resource it is. */
export interface Effects {
  /** What is open on one side only: to the internet, or with `notPublic`, to whatever a deny rule kept out. */
  exposure?: { side: Side; what: string; notPublic?: true };
  /** What one side lets somebody do that the other does not. */
  grants?: { side: Side; what: string; everything?: true };
  /** The encryption, logging, backup or the like that one side lacks. */
  weakens?: { side: Side; what: string };
}

/** Gravest first. */
export const RISK_KINDS = ['untracked', 'exposure', 'identity', 'protection', 'caller', 'data', 'destroy'] as const;

export interface Risk {
  kind: (typeof RISK_KINDS)[number];
  reason: string;
}

/** Least first. Routes and due times go by these. */
export const RISK_LEVELS = ['none', 'medium', 'high'] as const;
export type RiskLevel = (typeof RISK_LEVELS)[number];

/** Nothing is open, granted or unprotected by these alone, and no data is at stake. */
const LESSER_KINDS: Risk['kind'][] = ['caller', 'destroy'];

export function levelOf(risks: Risk[]): RiskLevel {
  if (risks.length === 0) return 'none';
  return risks.every(({ kind }) => LESSER_KINDS.includes(kind)) ? 'medium' : 'high';
}

export function isAtLeast(level: RiskLevel, least: RiskLevel): boolean {
  return RISK_LEVELS.indexOf(level) >= RISK_LEVELS.indexOf(least);
}

/** One attribute of a resource, or the whole of a resource that is a single rule, before and after a change. */
export interface Part {
  /** The resource's type, in lower case. */
  type: string;
  /** The attribute's name, or empty for the whole resource. */
  name: string;
  from: PartSide;
  to: PartSide;
}

export interface PartSide {
  value: Json | undefined;
  /** Every object in the value, at any depth. */
  blocks: Block[];
}

/** Says what `part.to` opens, grants or turns off that `part.from` does not. */
export type Judge = (part: Part) => Effect[];

/** Like a `Judge`, for all of a resource's values at once. Null is a resource that does not exist. */
export interface ResourceJudge {
  types: RegExp;
  judge: (from: JsonObject | null, to: JsonObject | null, type: string) => Effect[];
}

/** A resource whose loss opens or weakens another. `name` completes "… is missing". */
export type Safeguard = [types: RegExp, kind: Effect['kind'], name: string];

export interface Wrapper {
  types: RegExp;
  /** Gives the object that the resource carries, or undefined if the values do not say what it is. */
  unwrap: (values: JsonObject) => { type: string; values: JsonObject } | undefined;
  /** Gives the resource's attribute that holds a top-level key of the carried object. */
  attributeFor: (key: string) => string;
}

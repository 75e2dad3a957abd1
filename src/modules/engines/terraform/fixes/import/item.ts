import type { ImportTarget, Obstacle } from '../../../../../domain/fixes/draft.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import type { Candidate } from './candidates.js';
import type { Setting } from './generated.js';

/** A resource that is being imported, with what the trial plans have shown so far. Not redacted. */
export interface ImportItem {
  target: ImportTarget;
  name: string;
  candidate: Candidate;
  untried: Candidate[];
  /** Undefined until the engine has generated the configuration for this candidate. */
  settings?: Setting[];
  /** Set if the import uses a copy of its provider block that has no `default_tags`. */
  isUntagged?: boolean;
  /** The likeliest candidate, and why that failed. */
  firstFailure?: { candidate: Candidate; why: string };
}

/** Why a resource cannot be imported. Raw. */
export type Refusal = Pick<Obstacle, 'why' | 'attribute'>;

/** What a trial means for one resource: nothing has to change, its settings were changed, or it is refused. */
export type Adjustment = 'none' | 'adjusted' | Refusal;

export function addressOf({ candidate, name }: ImportItem): string {
  return `${candidate.type}.${name}`;
}

const LONGEST_NAME = 60;

/**
 * A name in Terraform's style. `noun` is put before a name that would start with a digit, and replaces an empty name.
 */
function identifier(text: string, noun: string): string {
  const words = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  const name = (words ?? []).join('_').slice(0, LONGEST_NAME).replace(/_$/, '');
  return /^[a-z]/.test(name) ? name : [noun, name].filter(Boolean).join('_');
}

export function unusedName(name: string, isTaken: (name: string) => boolean): string {
  let found = name;
  for (let count = 2; isTaken(found); count++) found = `${name}_${count}`;
  return found;
}

/** The name of the new block: the target's label in the state that it comes from, or else its name in the cloud. */
export function resourceName({ label, name, id }: ImportTarget, type: string, redactor: Redactor): string {
  // A secret that has lost its capitals and punctuation would no longer be recognised.
  const [own, ...others] = [label, name, id.replace(/^.*[:/](?=.)/s, '')].map((text) =>
    text && redactor.text(text) === text ? text : '',
  );
  if (own && /^[A-Za-z_][\w-]*$/.test(own)) return own;
  return identifier([own, ...others].find(Boolean) ?? '', type.replace(/^.*_/, ''));
}

/** The engines read a file whose name ends in `_override` as changes to other files. */
export function fileName(subject: string, isTaken: (file: string) => boolean): string {
  const stem = `imported_${identifier(subject, 'resource')}`.replace(/_override$/, '_overrides');
  return `${unusedName(stem, (name) => ['tf', 'tofu'].some((ending) => isTaken(`${name}.${ending}`)))}.tf`;
}

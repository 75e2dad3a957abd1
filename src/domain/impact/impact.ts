import type { Finding } from '../findings/finding.js';
import type { CheckError } from '../findings/report.js';
import { withAnyIndex } from '../json-paths.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import { exactText } from '../plan/meaning.js';
import { SENSITIVE } from '../secrets/masks.js';

/** A change of the code that is not merged yet, in a form that any worker can plan. It holds secrets in clear. */
export interface Proposal {
  /** The name that messages use for the change. */
  name: string;
  /** The repository, as `repositoryKey` gives it, and the branch that it would be merged into. */
  repository: string;
  branch: string;
  /** The same diff with less and less context. */
  patches: string[];
  /** The secrets of the environment that the change is for. Another environment may hold them without marking them. */
  secrets: string[];
}

/** What merging a proposal would do to one environment. It is redacted, and gives facts but no verdict. */
export interface PlannedImpact {
  environment: string;
  /** The commit of the default branch that the proposal was planned on. */
  base: string;
  /** What an apply would do because of the proposal. */
  changes: Finding[];
  /** The drift that the proposal ends, and the drift that it only suppresses or no longer compares. */
  resolved: Finding[];
  hidden: Finding[];
  /** How many findings were there already, and stay. */
  existing: number;
  /** What the proposal changes where no finding can show it, in words. */
  unseen: string[];
  /** The positions of the proposal's patches that hold none of this environment's secrets. */
  safePatches: number[];
}

export interface UnplannedImpact {
  environment: string;
  error: CheckError;
}

export type Impact = PlannedImpact | UnplannedImpact;

/** An environment that was not planned, and why. */
export interface Unplanned {
  environment: string;
  why: string;
}

/** An environment that a proposal's files reach, and the queue of the workers that have its credentials. */
export type Reached = { environment: string; taskQueue: string } | Unplanned;

/** What a workflow's history holds of an impact: its key in the store. */
export type ImpactSummary = { environment: string; record: string } | Unplanned;

/**
 * What is left of a finding without its environment. Modules and instance keys differ between environments. A stateless
 * finding's address is a live id, which differs too, so only its type counts.
 */
function traitsOf({ address, type, stateless, action, attributes }: Finding): string[] {
  const kind = stateless ? type.toLowerCase() : withoutInstanceKeys(address).replace(/^(?:module\.[^.]+\.)+/, '');
  const elements = attributes.flatMap((attribute) => attribute.elements);
  if (elements.length === 0) return [`${kind} ${action}`];
  return elements.map(({ path, live }) => `${kind} ${withAnyIndex(path)} ${exactText(live ?? null)}`);
}

/** Whether `own` has all of another environment's finding: the same kind of resource, path and live value. */
export function isSameDrift(finding: Finding, own: Finding[]): boolean {
  const known = new Set(own.flatMap(traitsOf));
  // Two values that are both hidden are not known to be equal.
  return traitsOf(finding).every((trait) => known.has(trait) && !trait.includes(SENSITIVE));
}

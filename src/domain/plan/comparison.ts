// What the rest of driftwarden needs of a comparison of code with a live estate, whichever engine made it.
import type { CloudRules } from '../cloud-rules.js';
import type { ComparedFinding } from '../findings/finding.js';
import type { Json } from '../json.js';
import type { ComparedResource, Plan, ResourceSchemas } from './plan.js';

/** An engine's answer, with its secrets in clear. An engine may add fields that only it reads. */
export interface RawComparison {
  /** Only an engine that has a state makes a plan. Without a plan, every rule that is about the state is skipped. */
  plan?: Plan;
  /** The values in the answer that are marked as sensitive, or are named like a secret. */
  secrets: () => string[];
}

/** Leads from a finding back to the raw values that it was made from. */
export interface ComparisonIndex {
  /** Every resource that was compared, by finding key. */
  readonly changes: ReadonlyMap<string, ComparedResource>;
  readonly rules: CloudRules;
  /** The providers' schemas of the types that differ, if the engine has them. */
  readonly schemas?: ResourceSchemas;
  /** Only for an engine that can skip a module, and that ignores a resource which the code stops declaring. */
  readonly skips?: {
    /** The word that messages use for the comparison. */
    name: string;
    /** A digest of all that goes into a module. Undefined if none was recorded. */
    moduleDigest: (module: string) => Json | undefined;
  };
  /** Gives an address as a finding has it. The two differ where a part of the address is secret. */
  readonly shown: (address: string) => string;
  /** The finding with nothing hidden, for matching against the audit log. It must never be kept or shown. */
  inClear(finding: ComparedFinding): ComparedFinding;
  /** What the code gives a place, with its secrets in clear. An empty path is the whole resource. */
  codeAt(address: string, path: string): Json | undefined;
  /** Gives the same key for two places that `codeAt` does not tell apart. */
  placeKey(address: string, path: string): string;
}

/** By path from the top of the repository; null removes the file. Raw. */
export type FileEdits = Map<string, string | null>;

/** Something that a person has to write. Its texts are redacted. */
export interface Obstacle {
  address: string;
  why: string;
  /** From the top of the repository. */
  file?: string;
  line?: number;
  /** The attribute, and the HCL that it should have. */
  attribute?: string;
  wanted?: string;
}

/** A fix as it was written. Only a plan makes it more than a guess. */
export interface Draft {
  files: FileEdits;
  obstacles: Obstacle[];
  /** For an engine that is too old to do it in code: what a person runs in its place. */
  commands?: string[];
  /** What a reviewer should know. Redacted. */
  notes?: string[];
}

/** A live resource that no state knows. Raw. */
export interface ImportTarget {
  /** As the cloud gives it: an id, a name or an ARN. */
  id: string;
  /** Terraform's, or the cloud's own. */
  type: string;
  name?: string;
  /** The log that it is in, which gives the region of an AWS resource whose id names none. */
  feed?: string;
  /** Where it comes from another state, which knew both. */
  importId?: string;
  label?: string;
  /** The key of its finding, where that is not its id. */
  finding?: string;
}

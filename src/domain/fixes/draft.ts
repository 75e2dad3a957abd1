/** By path from the top of the repository; null removes the file. Raw. */
export type FileEdits = Map<string, string | null>;

/** A part of a fix that a person has to write, and why. Its texts are redacted. */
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

export function describeObstacle({ address, why, file, line, attribute, wanted }: Obstacle): string {
  const place = file ? `${file}${line ? `:${line}` : ''}: ` : '';
  const value = wanted === undefined ? '' : `. Wanted: ${attribute ? `${attribute} = ` : ''}${wanted}`;
  return `${place}${address}: ${why}${value}`;
}

/** Who else takes a value from the place that a fix would most simply edit. Redacted. */
export interface Sharing {
  /** The watched environments, by name. */
  environments: string[];
  /** The roots, variable files and workspaces that the repository shows and nobody watches, in words. */
  unwatched: string[];
  /** The addresses of this environment's other resources and instances. They always keep their value. */
  instances: string[];
  /** Set if the fix changes the value in the other environments too. Otherwise it keeps the change to this one. */
  isForAll: boolean;
}

/** Whether "change it for all" would give another fix than the one for this environment alone. */
export function reachesOthers(sharing: Sharing | undefined): sharing is Sharing {
  return sharing !== undefined && sharing.environments.length + sharing.unwatched.length > 0;
}

/** A fix as an engine wrote it, before any plan has proven it. */
export interface Draft {
  files: FileEdits;
  obstacles: Obstacle[];
  /** The commands that a person runs instead, if the engine is too old to make the change in code. */
  commands?: string[];
  /** What a reviewer should know. Redacted. */
  notes?: string[];
  /** Set if others share a value that the fix changes. */
  sharing?: Sharing;
}

/** A live resource that no state knows. Raw. */
export interface ImportTarget {
  /** As the cloud gives it: an id, a name or an ARN. */
  id: string;
  /** A Terraform resource type, or the cloud's own name for the type. */
  type: string;
  name?: string;
  /** The audit log in which it was found. That gives the region of a resource whose id names none. */
  feed?: string;
  /** For a resource that another state hands over: its import id, and the label of its block there. */
  importId?: string;
  label?: string;
  /** The key of its finding, where that is not its id. */
  finding?: string;
}

/** The parts of an environment that say which code it plans. */
interface Root {
  name: string;
  directory: string;
  branch?: string;
}

/** A draft that changes nothing, and says what a person has to write. */
export function refusedDraft(obstacles: Obstacle[]): Draft {
  return { files: new Map(), obstacles };
}

/** The names of the other environments that plan the very same root, each with a state of its own. */
export function sharersOfRoot({ environment, siblings }: { environment: Root; siblings: Root[] }): string[] {
  const mayShareBranch = (branch: string | undefined): boolean =>
    !branch || !environment.branch || branch === environment.branch;
  return siblings
    .filter(({ directory, branch }) => directory === environment.directory && mayShareBranch(branch))
    .map(({ name }) => name);
}

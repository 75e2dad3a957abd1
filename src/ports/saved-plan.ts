import type { IgnoredChange } from '../domain/fixes/ignored-changes.js';
import type { PlanEvidence } from '../domain/guard.js';
import type { Json } from '../domain/json.js';
import type { Analysis } from '../domain/plan/analyse.js';
import type { Plan } from '../domain/plan/plan.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';

export interface SavedPlanOptions {
  /** What messages call the file. */
  name: string;
  /** A file of noise rules, in the engine's own format. */
  noiseFile: string | undefined;
  keyedHash: KeyedHash;
}

/** A file that somebody saved from an engine, judged with no earlier check to go by. */
export interface SavedPlan {
  analysis: Analysis;
  /** Only an engine that has a state makes a plan. */
  plan?: Plan;
  /** Gives the file with its secrets hidden. `--out-dir` needs this. */
  redactedCopy?: () => Json;
}

/** What a root's code tells `guard` that a saved plan does not. */
export interface RootCode {
  isEmpty: boolean;
  ignoredChanges: IgnoredChange[];
  /** The addresses of the modules whose code is not in the repository. */
  unreadModules: string[];
}

export interface GuardSupport {
  /** What the file shows of how it was made. Throws a `UserError` if it does not show all that an apply would do. */
  readEvidence(json: Json, name: string): PlanEvidence;
  /** Undefined if the folder cannot be read. */
  readCode(folder: string): Promise<RootCode | undefined>;
}

export interface SavedPlanReader {
  /** Throws a `UserError` that says what is wrong with the file. */
  read(json: Json, options: SavedPlanOptions): Promise<SavedPlan>;
  /** A `refusal` says why `guard` cannot judge such a file. It continues a sentence that starts with the file's name. */
  guard: GuardSupport | { refusal: string };
}

export interface SavedPlanFormat {
  /** Whether a file is this engine's. The default engine needs no such test, because it is given all other files. */
  recognises?(json: Json): boolean;
  /** For the default engine: says what a file that is not JSON seems to be, in words that follow the file's name. */
  describeNonJson?(text: string): string;
  /** It loads much less than `EngineModule.load`, so that `inspect` and `guard` start quickly. */
  load(): Promise<SavedPlanReader>;
}

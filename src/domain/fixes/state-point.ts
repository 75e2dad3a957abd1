import type { Json } from '../json.js';
import { SENSITIVE } from '../secrets/masks.js';

export type Answer = 'yes' | 'no' | 'not-checked';

/**
 * Where a state is. The backend that made it knows its other fields. The kind `file` has a `path`, which is absolute or
 * starts at the root's directory.
 */
export type StateLocation = { kind: string } & Record<string, string | null>;

export interface BackendSettings {
  /** The backend's block, which may hold secrets. */
  config: Json | undefined;
  workspace: string;
  /** The plan's environment variables. */
  env: Partial<Record<string, string>>;
}

/** What is known of one type of backend. */
export interface StateBackend {
  /** As in `backend "NAME"`. */
  name: string;
  locks: (settings: BackendSettings) => boolean;
  /** Whether its cloud's `readStateLock` can see the lock with the plan's identity. */
  showsLock?: (settings: BackendSettings) => boolean;
  /** Left out where that is a setting of the bucket or account. */
  versioning?: Answer;
  /** Sentences that tell a person how to turn each on. */
  toLock?: string;
  toKeepVersions?: string;
  locate?: (settings: BackendSettings) => StateLocation;
  describe?: (location: StateLocation) => string;
  /** The shell command that saves one version of the state as `file`. */
  downloadCommand?: (location: StateLocation, version: string, file: string) => string;
}

interface BackendRules {
  stateBackends: StateBackend[];
}

export const findBackend = (name: string, rules: BackendRules): StateBackend | undefined =>
  rules.stateBackends.find((backend) => backend.name === name);

/** The state that one plan read. It holds no secret. */
export interface StatePoint {
  backend: string;
  workspace: string;
  /** Null for other backends, whose addresses may hold a password. */
  location: StateLocation | null;
  /** Null where there is no state yet, or the saved plan is encrypted. */
  serial: number | null;
  lineage: string | null;
  /** The object's or blob's version that holds exactly this serial. */
  version: string | null;
  whyNoVersion: string | null;
  locking: Answer;
  versioning: Answer;
}

export function describeLocation({ backend, location }: StatePoint, rules: BackendRules): string {
  const described = location && (location.path ?? findBackend(backend, rules)?.describe?.(location));
  return described ?? `the ${backend} backend`;
}

/** The command that saves the planned version of the state as `file`, if that version and its place are known. */
export function stateDownloadCommand(
  { backend, location, version }: StatePoint,
  file: string,
  rules: BackendRules,
): string | undefined {
  if (!location || !version || JSON.stringify(location).includes(SENSITIVE)) return undefined;
  return findBackend(backend, rules)?.downloadCommand?.(location, version, file);
}

export function backendWarnings(
  { backend, locking, versioning, whyNoVersion }: StatePoint,
  rules: BackendRules,
): string[] {
  const fixes = findBackend(backend, rules);
  const warnings = [
    locking === 'no' &&
      `The ${backend} backend has no locking, so two runs can overwrite each other's state. ${fixes?.toLock ?? ''}`,
    locking === 'not-checked' && `Whether the ${backend} backend locks the state was not checked.`,
    versioning === 'no' &&
      `The ${backend} backend has no versioning, so it cannot give an earlier state back. ${fixes?.toKeepVersions ?? ''}`,
    versioning === 'not-checked' &&
      `Whether the ${backend} backend keeps versions was not checked${whyNoVersion ? `: ${whyNoVersion}` : ''}.`,
  ];
  return warnings.flatMap((warning) => (warning ? warning.trimEnd() : []));
}

import { messageOf } from '../../../../domain/errors.js';
import type { StateLocation, StatePoint } from '../../../../domain/fixes/state-point.js';
import type { Json } from '../../../../domain/json.js';
import { Redactor } from '../../../../domain/secrets/redactor.js';
import { SECOND } from '../../../../domain/time.js';
import { readIfPresent } from '../../../../infra/files/read.js';
import type { Cloud } from '../../../../ports/cloud.js';
import { backendNamed } from './backends.js';
import { readBackend } from './initialised-root.js';
import type { EngineRunner } from './runner.js';
import { markAtStart, markOfPlan, STATE_START_BYTES, type StateMark } from './saved-state.js';

const VERSION_TIMEOUT = 30 * SECOND;

type Version = Pick<StatePoint, 'version' | 'whyNoVersion' | 'versioning'>;

const noVersion = (versioning: Version['versioning'], why: string): Version => ({
  version: null,
  whyNoVersion: why,
  versioning,
});

/** An apply may have followed the plan, so a version counts only if its own first bytes give the planned serial. */
export async function findStateVersion(
  cloud: Pick<Cloud, 'readStateStart'>,
  { location, config, planned }: { location: StateLocation; config: Json | undefined; planned: StateMark | undefined },
  signal: AbortSignal,
): Promise<Version> {
  const timeout = AbortSignal.timeout(VERSION_TIMEOUT);
  try {
    const request = { location, config, bytes: STATE_START_BYTES };
    const { version, start } = await cloud.readStateStart(request, AbortSignal.any([signal, timeout]));
    if (version === null) return noVersion('no', 'the backend keeps no versions');
    const stored = markAtStart(start);
    if (!planned || !stored) return noVersion('yes', 'the serial could not be read, so no version is known to hold it');
    return stored.serial === planned.serial && stored.lineage === planned.lineage
      ? { version, whyNoVersion: null, versioning: 'yes' }
      : noVersion('yes', `the state moved on to serial ${stored.serial} before its version was read`);
  } catch (error) {
    signal.throwIfAborted();
    return noVersion('not-checked', timeout.aborted ? 'the backend did not answer in time' : messageOf(error));
  }
}

export async function readStatePoint(
  { folders, workspace, env, context }: EngineRunner,
  { savedPlan, secrets, clouds }: { savedPlan: string; secrets: string[]; clouds: Cloud[] },
): Promise<StatePoint> {
  const { type, config } = await readBackend(folders).catch(() => ({ type: 'unknown', config: undefined }));
  const planned = markOfPlan(await readIfPresent(savedPlan).catch(() => undefined));
  const kind = backendNamed(type);
  const backend = { config, workspace, env };
  const location = kind?.locate?.(backend) ?? null;
  const cloud = clouds.find(({ users }) => users.includes(type));
  const why = kind?.versioning === 'no' ? 'the backend keeps no versions' : 'driftwarden does not read its versions';
  const version =
    cloud && location
      ? await findStateVersion(cloud, { location, config, planned }, context.signal)
      : noVersion(kind?.versioning ?? 'not-checked', why);

  const redactor = new Redactor(secrets);
  const hidden = Object.entries(location ?? {}).map(([name, value]) => [
    name,
    name === 'kind' || value === null ? value : redactor.text(value),
  ]);
  return {
    backend: type,
    workspace: redactor.text(workspace),
    location: location && (Object.fromEntries(hidden) as StateLocation),
    serial: planned?.serial ?? null,
    lineage: planned?.lineage ?? null,
    ...version,
    whyNoVersion: version.whyNoVersion && redactor.text(version.whyNoVersion),
    locking: kind ? (kind.locks(backend) ? 'yes' : 'no') : 'not-checked',
  };
}

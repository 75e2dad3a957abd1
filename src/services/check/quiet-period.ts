import { kindOfActor, type AuditEvent } from '../../domain/attribution/audit-log.js';
import { byText } from '../../domain/lists.js';
import { instant, later, type Instant } from '../../domain/time.js';
import { cloudOfFeed } from '../../domain/watch/feed.js';
import { eventQueuesOf } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { Dependencies } from '../dependencies.js';

/** Until when a check of the schedule or the watch is postponed, if the pipeline has just written. An unreadable log holds nothing back. */
export async function quietUntil(
  { store, cloudsOf, parentEnv }: Dependencies,
  environment: Environment,
  signal: AbortSignal,
): Promise<{ until: Instant; why: string } | undefined> {
  const { name, quietPeriod, principals } = environment;
  if (quietPeriod === 0 || principals.pipeline.length === 0) return undefined;
  const now = instant(Date.now());
  const window = { from: later(now, -quietPeriod), to: now };
  const isByPipeline = ({ actor }: Pick<AuditEvent, 'actor'>): boolean =>
    actor !== null && kindOfActor(actor, principals) === 'pipeline';
  const readLogs = async (): Promise<AuditEvent[]> => {
    // Until its first check, nothing says which clouds an environment is in.
    const used = (await store.estate.indexes([name]))[0]?.feeds.map(cloudOfFeed) ?? [];
    const clouds = cloudsOf(environment, parentEnv).filter((cloud) => used.length === 0 || used.includes(cloud.name));
    return (await Promise.all(clouds.map(({ log }) => log.recentWrites(window, signal).catch(() => [])))).flat();
  };

  // These are writes to the environment's own resources, and show a running apply before the log does.
  const kept = eventQueuesOf(environment).length ? await store.push.writes(name).catch(() => []) : [];
  const pushed = kept.filter(({ time }) => time >= window.from);
  const hasPushedEdit = !pushed.every(isByPipeline);
  // In a shared account the pipeline is always applying some root, so a pushed edit waits for its own root alone.
  const writes = hasPushedEdit ? pushed : [...(await readLogs()), ...pushed];
  const latest = writes
    .filter(isByPipeline)
    .sort(byText(({ time }) => time))
    .at(-1);
  return (
    latest && { until: later(latest.time, quietPeriod), why: `the pipeline called ${latest.name} at ${latest.time}` }
  );
}

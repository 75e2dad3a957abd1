import type { Environment } from '../../ports/environment.js';

import { kindOfActor } from '../../domain/attribution/audit-log.js';
import { byText } from '../../domain/lists.js';
import { instant, later, type Instant } from '../../domain/time.js';
import { cloudOfFeed } from '../../domain/watch/feed.js';
import type { Dependencies } from '../dependencies.js';

/** Until when a scheduled check should wait, if the pipeline has just written. An unreadable log holds nothing back. */
export async function quietUntil(
  { store, cloudsOf, parentEnv }: Dependencies,
  environment: Environment,
  signal: AbortSignal,
): Promise<{ until: Instant; why: string } | undefined> {
  const { name, quietPeriod, principals } = environment;
  if (quietPeriod === 0 || principals.pipeline.length === 0) return undefined;
  // Until its first check, nothing says which clouds an environment is in.
  const used = (await store.estate.indexes([name]))[0]?.feeds.map(cloudOfFeed) ?? [];
  const clouds = cloudsOf(environment, parentEnv).filter((cloud) => used.length === 0 || used.includes(cloud.name));
  const now = instant(Date.now());
  const window = { from: later(now, -quietPeriod), to: now };
  const writes = await Promise.all(clouds.map(({ log }) => log.recentWrites(window, signal).catch(() => [])));
  const latest = writes
    .flat()
    .filter(({ actor }) => actor && kindOfActor(actor, principals) === 'pipeline')
    .sort(byText(({ time }) => time))
    .at(-1);
  return (
    latest && { until: later(latest.time, quietPeriod), why: `the pipeline called ${latest.name} at ${latest.time}` }
  );
}

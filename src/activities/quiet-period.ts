import type { Environment } from '../config/schema.js';
import type { AuditLog } from '../domain/attribution/audit-log.js';
import { kindOfActor } from '../domain/attribution/principals.js';
import { byText } from '../domain/lists.js';
import { instant, later, type Instant } from '../domain/time.js';

/** Until when a scheduled check should wait, if the pipeline has just written. An unreadable log holds nothing back. */
export async function quietUntil(
  { quietPeriod, principals }: Environment,
  logs: AuditLog[],
  signal: AbortSignal,
): Promise<{ until: Instant; why: string } | undefined> {
  if (quietPeriod === 0 || principals.pipeline.length === 0) return undefined;
  const now = instant(Date.now());
  const window = { from: later(now, -quietPeriod), to: now };
  const writes = await Promise.all(logs.map((log) => log.recentWrites(window, signal).catch(() => [])));
  const latest = writes
    .flat()
    .filter(({ actor }) => actor && kindOfActor(actor, principals) === 'pipeline')
    .sort(byText(({ time }) => time))
    .at(-1);
  return (
    latest && { until: later(latest.time, quietPeriod), why: `the pipeline called ${latest.name} at ${latest.time}` }
  );
}

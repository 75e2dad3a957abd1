import { Gauge, Registry } from 'prom-client';
import { findTaskQueue } from '../config/lookups.js';
import { groupBy } from '../domain/lists.js';
import { instant, SECOND, type Instant } from '../domain/time.js';
import { listeningProblem, type Listening } from '../domain/watch/listening.js';
import type { FleetSnapshot } from '../operator/fleet/fleet.js';
import type { FleetRow } from '../operator/fleet/row.js';
import { STANDINGS } from '../operator/standing.js';

const VERDICTS = ['clean', 'drift', 'unknown'] as const;

const secondsSince = (time: Instant | null): number | null => (time ? (Date.now() - Date.parse(time)) / SECOND : null);

/** An unknown value is null. It gets no series, and is never reported as 0. */
const BY_ENVIRONMENT: Record<string, [help: string, measure: (row: FleetRow) => number | boolean | null]> = {
  last_good_check_age_seconds: [
    'Seconds since the start of the last check that gave a verdict.',
    (row) => secondsSince(row.lastComparedAt),
  ],
  check_late: ['1 if a scheduled check is late.', (row) => row.lateSince !== null],
  paused: ['1 while somebody has paused the checks.', (row) => row.paused !== null],
  watched: [
    '1 if the environment has been checked, has a worker and a running schedule, and is neither late nor paused.',
    (row) => row.watched,
  ],
  failing_channels: ['Notification channels that are failing.', (row) => row.failingChannels.length],
  plan_duration_seconds: [
    'How long the last check took, from the fetch to the report.',
    ({ recent: [last] }) => (last?.planTime ? last.planTime / SECOND : null),
  ],
  resources_compared: [
    'How many resources the last check compared.',
    ({ recent: [last] }) => (last && last.verdict !== 'unknown' ? last.coverage.evaluated : null),
  ],
};

/** `rows` are the environments that the reader may see. */
export function buildMetrics(
  rows: FleetRow[],
  { temporal, config }: Pick<FleetSnapshot, 'temporal' | 'config'>,
  listening = new Map<string, Listening | undefined>(),
): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `driftwarden_${name}`, help, labelNames, registers: [registry] });
  gauge('temporal_up', '1 if Temporal answers.').set(Number(temporal !== null));
  const workers = gauge('worker_up', '1 if a worker polls the task queue.', 'task_queue');
  const queues = new Set([config.taskQueue, ...rows.map(({ environment }) => findTaskQueue(config, environment))]);
  for (const [queue, isServed] of temporal?.workers ?? [])
    if (queues.has(queue)) workers.set({ task_queue: queue }, Number(isServed));

  const queuesUp = gauge('event_queue_up', '1 if a worker reads the event queue, and stores what it reads.', 'queue');
  const silences = gauge('event_queue_last_event_age_seconds', 'Seconds since the queue gave an event.', 'queue');
  for (const [queue, noted] of listening) {
    queuesUp.set({ queue }, Number(listeningProblem(noted, instant(Date.now())) === null));
    const silence = secondsSince(noted?.lastEventAt ?? null);
    if (silence !== null) silences.set({ queue }, silence);
  }

  const standings = gauge('standing', '1 for the standing, and 0 for the others.', 'environment', 'owner', 'standing');
  for (const { environment, owner, standing } of rows) {
    for (const other of STANDINGS)
      standings.set({ environment, owner: owner ?? '', standing: other }, Number(other === standing));
  }

  const open = gauge('open_cases', "Open cases, by the case's owner.", 'environment', 'owner');
  const overdue = gauge(
    'overdue_cases',
    "Open cases past their due time, by the case's owner.",
    'environment',
    'owner',
  );
  for (const row of rows) {
    const byOwner = groupBy(
      row.cases.filter((driftCase) => driftCase.open),
      ({ owner }) => owner,
    );
    // The environment's own owner always has a series, so that no open case reads as 0 and not as unknown.
    for (const owner of new Set([row.owner ?? '', ...byOwner.keys()])) {
      const labels = { environment: row.environment, owner };
      const cases = byOwner.get(owner) ?? [];
      open.set(labels, cases.length);
      overdue.set(labels, cases.filter(({ waiting }) => waiting?.overdue).length);
    }
  }

  const verdicts = gauge(
    'verdict',
    '1 for the last verdict, and 0 for the others. Before the first check, the verdict is unknown.',
    'environment',
    'owner',
    'verdict',
  );
  for (const { environment, owner, verdict } of rows) {
    for (const otherVerdict of VERDICTS)
      verdicts.set(
        { environment, owner: owner ?? '', verdict: otherVerdict },
        Number(otherVerdict === (verdict ?? 'unknown')),
      );
  }
  for (const [name, [help, measure]] of Object.entries(BY_ENVIRONMENT)) {
    const series = gauge(name, help, 'environment', 'owner');
    for (const row of rows) {
      const value = measure(row);
      if (value !== null) series.set({ environment: row.environment, owner: row.owner ?? '' }, Number(value));
    }
  }
  return registry;
}

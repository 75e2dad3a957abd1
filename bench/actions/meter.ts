// Counts actions by the rules of docs.temporal.io/cloud/actions, from a server's histories and its request counters.
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { SECOND } from '../../src/domain/time.js';

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type Event = NonNullable<History['events']>[number];

/** Actions by kind. */
export type Bill = Record<string, number>;

export const totalOf = (bill: Bill): number => Object.values(bill).reduce((sum, count) => sum + count, 0);

/** The billed requests that leave no event. `PatchSchedule` is left out: only the benchmark sends it, as the clock. */
const REQUESTS: Record<string, string> = {
  RecordActivityTaskHeartbeat: 'heartbeats',
  RecordActivityTaskHeartbeatById: 'heartbeats',
  QueryWorkflow: 'queries',
  CreateSchedule: 'Schedule changes',
  UpdateSchedule: 'Schedule changes',
  DeleteSchedule: 'Schedule changes',
};

/** The server's counters and its list of workflows are each this far behind, at most. */
const LAG = 3 * SECOND;

export async function readPage(url: string): Promise<string> {
  const [response] = (await once(get(url), 'response')) as [IncomingMessage];
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode ?? 0}: ${body}`);
  return body;
}

/** Every marker but a patch's is counted, although those of one workflow task are billed as one. */
function actionsOf(event: Event): Bill {
  const started = event.workflowExecutionStartedEventAttributes;
  if (started) return { starts: 1, Schedule: started.searchAttributes?.indexedFields?.TemporalScheduledById ? 2 : 0 };
  // A signal-with-start is one action.
  if (event.workflowExecutionSignaledEventAttributes) return { signals: Number(event.eventId) === 2 ? 0 : 1 };
  if (event.signalExternalWorkflowExecutionInitiatedEventAttributes) return { signals: 1 };
  if (event.startChildWorkflowExecutionInitiatedEventAttributes) return { starts: 1 };
  if (event.workflowExecutionUpdateAcceptedEventAttributes) return { updates: 1 };
  if (event.workflowExecutionOptionsUpdatedEventAttributes) return { options: 1 };
  if (event.activityTaskScheduledEventAttributes) return { activities: 1 };
  if (event.timerStartedEventAttributes) return { timers: 1 };
  const attempt = event.activityTaskStartedEventAttributes?.attempt;
  if (attempt) return { retries: attempt - 1 };
  const marker = event.markerRecordedEventAttributes;
  if (marker) return { markers: marker.markerName === 'core_patch' ? 0 : 1 };
  const upserted = event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields ?? {};
  return { upserts: Object.keys(upserted).some((name) => name !== 'TemporalChangeVersion') ? 1 : 0 };
}

export class Meter {
  private last: Bill = {};

  constructor(
    private readonly client: Client,
    private readonly metricsPort: number,
  ) {}

  /** The actions since the last reading. */
  async read(): Promise<Bill> {
    await sleep(LAG);
    const all: Bill = {};
    const add = (kind: string, count: number): number => (all[kind] = (all[kind] ?? 0) + count);
    for await (const { history } of this.client.workflow.list().intoHistories())
      for (const event of (history as History).events ?? [])
        for (const [kind, count] of Object.entries(actionsOf(event))) add(kind, count);

    const metrics = await readPage(`http://127.0.0.1:${this.metricsPort}/metrics`);
    const counters = [...metrics.matchAll(/^service_requests\{(.*)\} (\S+)$/gm)].filter(
      ([, labels = '']) => labels.includes('service_name="frontend"') && labels.includes('namespace="default"'),
    );
    if (counters.length === 0) throw new Error("The server's metrics count no requests.");
    for (const [, labels = '', count] of counters) {
      const kind = REQUESTS[/operation="(\w+)"/.exec(labels)?.[1] ?? ''];
      if (kind) add(kind, Number(count));
    }
    const since = Object.entries(all).map(([kind, count]) => [kind, count - (this.last[kind] ?? 0)] as const);
    this.last = all;
    return Object.fromEntries(since.filter(([, count]) => count !== 0));
  }
}

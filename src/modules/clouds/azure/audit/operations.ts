import type { AuditEvent } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, type Json, type JsonObject } from '../../../../domain/json.js';
import { byText, groupBy } from '../../../../domain/lists.js';
import { keyOf } from '../resource-id.js';
import type { ActivityRow } from './activity-row.js';

/** One call to ARM, put together from its rows. */
export interface Operation extends AuditEvent {
  verb: 'write' | 'delete' | 'action';
  resourceId: string;
  key: string;
  /** The call wrote only the resource's tags, which ARM addresses as a separate resource. */
  tagsOnly: boolean;
  method: string;
  body: Json | undefined;
  created: boolean;
}

const TAGS = /\/providers\/microsoft\.resources\/tags\/default$/i;
const OTHER_CATEGORY = /^(?:policy|alert|autoscale|recommendation|security|(?:service|resource)health)$/;
/** These actions are logged like writes, but change nothing. */
const READING_ACTION =
  /\/(?:(?:list|get|check|validate|whatif|export|query|search|generate)\w*|(?:shared|readonly)keys|publishxml|audit\w*|deny)\/action$|^microsoft\.(?:resourcehealth|advisor)\/|^microsoft\.authorization\/policies\//i;

const hasEnded = ({ status }: ActivityRow): boolean => ['succeeded', 'failed', 'canceled'].includes(status);

/**
 * The last row of an asynchronous operation has an operation id of its own. The correlation id ties it to the rest, but
 * a client may use one for a whole run, so each `Started` row begins another operation.
 */
function splitByOperation(rows: ActivityRow[]): ActivityRow[][] {
  const stage = ({ status }: ActivityRow): number => ['started', 'accepted'].indexOf(status) >>> 0;
  const operations: ActivityRow[][] = [];
  for (const row of rows.sort((a, b) => byText<ActivityRow>(({ time }) => time)(a, b) || stage(a) - stage(b))) {
    const same = operations.findLast((operation) => row.operationId && operation[0]?.operationId === row.operationId);
    const open = operations.findLast((operation) => !operation.some(hasEnded));
    // Each row is stamped by the service that wrote it, so an end can appear a moment before its start.
    const home = row.status === 'started' ? (same?.[0]?.status === 'started' ? undefined : same) : (same ?? open);
    if (home && row.status) home.push(row);
    else operations.push([row]);
  }
  return operations;
}

function assembleOperation(rows: ActivityRow[]): Operation[] {
  const first = rows.find(({ status }) => status === 'started') ?? rows[0];
  const last = rows.findLast(hasEnded);
  if (!first) return [];
  const verb = (['write', 'delete'] as const).find((ending) => first.operation.toLowerCase().endsWith(`/${ending}`));
  const changes = !OTHER_CATEGORY.test(first.category) && !/\/read$/i.test(first.operation);
  const isWrite = changes && !READING_ACTION.test(first.operation);
  const asked = [first, ...rows].find(({ actor }) => actor);
  const resourceId = first.resourceId.replace(TAGS, '');
  const operation: Operation = {
    // If the start, which names the caller, arrives after the end, the operation gets a new id and is reported again.
    id: `${(last ?? first).id}${asked ? '' : ' unsigned'}`,
    time: first.time,
    endedAt: last?.time,
    name: first.operation,
    actor: asked?.actor ?? null,
    successfulWrite: isWrite && last?.status === 'succeeded',
    unfinished: isWrite && !last,
    byEngine: false,
    record: { ...(asked ?? first).record, status: last?.status ?? first.status },
    verb: verb ?? 'action',
    resourceId,
    key: keyOf(resourceId),
    tagsOnly: /^microsoft\.resources\/tags\//i.test(first.operation),
    method: rows.find(({ method }) => method)?.method ?? '',
    body: rows.find(({ body }) => body)?.body,
    created: rows.some(({ subStatus }) => subStatus === 'created'),
  };
  return [operation];
}

/** Groups rows into operations, newest first. */
export function operationsIn(rows: ActivityRow[]): Operation[] {
  const distinct = new Map(rows.map((row) => [row.id, row])).values();
  const related = groupBy(distinct, ({ id, correlationId, operationId, operation, resourceId }) =>
    [correlationId || operationId || id, operation.toLowerCase(), keyOf(resourceId)].join(' '),
  );
  return [...related.values()]
    .flatMap(splitByOperation)
    .flatMap(assembleOperation)
    .sort(byText(({ time }) => time))
    .reverse();
}

/** The claims and the response are left out: they can hold credentials. */
export function pickEvidence(event: AuditEvent, mapRequest: (request: Json) => Json): JsonObject {
  const { record, name, resourceId, time, method, body, actor } = event as Operation;
  const fields = {
    eventDataId: textOf(record, 'eventDataId'),
    correlationId: textOf(record, 'correlationId'),
    eventTimestamp: time,
    operationName: name,
    status: textOf(record, 'status'),
    resourceId,
    caller: actor?.principal ?? '',
    appid: textOf(record.claims, 'appid'),
    method,
    clientIpAddress: textOf(field(record, 'httpRequest'), 'clientIpAddress') || textOf(record, 'callerIpAddress'),
  };
  const filled = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  return body === undefined ? filled : { ...filled, requestBody: mapRequest(body) };
}

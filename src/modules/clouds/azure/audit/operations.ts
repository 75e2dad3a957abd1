import type { AuditEvent } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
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
  /** A write of which the log does not show whether it was a PUT or a PATCH. */
  mayBePatch: boolean;
  body: Json | undefined;
  created: boolean;
}

const TAGS = /\/providers\/microsoft\.resources\/tags\/default$/i;
const OTHER_CATEGORY = /^(?:policy|alert|autoscale|recommendation|security|(?:service|resource)health)$/;
/** These actions are logged like writes, but change nothing. */
const READING_ACTION =
  /\/(?:(?:list|get|check|validate|whatif|export|query|search|generate)\w*|(?:shared|readonly)keys|publishxml|audit\w*|deny)\/action$|^microsoft\.(?:resourcehealth|advisor)\/|^microsoft\.authorization\/policies\//i;

export const isAdministrative = ({ category }: ActivityRow): boolean => !OTHER_CATEGORY.test(category);

export function isOfWrite(row: ActivityRow): boolean {
  return isAdministrative(row) && !/\/read$/i.test(row.operation) && !READING_ACTION.test(row.operation);
}

/** The key of the resource that a row is about. */
export const resourceKeyOf = ({ resourceId }: ActivityRow): string => keyOf(resourceId.replace(TAGS, ''));

/**
 * The method of an exported write, where the rest shows it. Only a PUT creates, a PUT needs more than tags, and a PATCH
 * in Microsoft.Network takes nothing but tags.
 */
function inferMethod(operation: string, body: Json | undefined, created: boolean): string {
  if (created) return 'PUT';
  if (keysOf(body).join() === 'tags') return 'PATCH';
  return /^microsoft\.network\//i.test(operation) && field(body, 'properties') !== undefined ? 'PUT' : '';
}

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
  const isWrite = isOfWrite(first);
  const body = rows.find((row) => row.body)?.body;
  const created = rows.some(({ subStatus }) => subStatus === 'created');
  const isExportedWrite = verb === 'write' && first.isExported;
  const method =
    rows.find((row) => row.method)?.method ?? (isExportedWrite ? inferMethod(first.operation, body, created) : '');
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
    method,
    mayBePatch: isExportedWrite && method === '',
    body,
    created,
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
    appid: textOf(record.claims ?? field(record.identity, 'claims'), 'appid'),
    method,
    clientIpAddress: textOf(field(record, 'httpRequest'), 'clientIpAddress') || textOf(record, 'callerIpAddress'),
  };
  const filled = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  return body === undefined ? filled : { ...filled, requestBody: mapRequest(body) };
}

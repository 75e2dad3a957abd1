import { field, type Json, type JsonObject } from '../../src/domain/json.js';

const RESULT_TYPES: Record<string, string> = {
  Started: 'Start',
  Accepted: 'Accept',
  Succeeded: 'Success',
  Failed: 'Failure',
};

function textOf(value: Json | undefined): string {
  const inner = field(value, 'value') ?? value;
  return typeof inner === 'string' ? inner : '';
}

/**
 * A row of the Activity Log API as a diagnostic setting exports it. It has no id, no operation id, no `caller` and no
 * HTTP method, and its resource and operation are in capitals.
 */
export function exportedRow(row: JsonObject): JsonObject {
  const status = textOf(row.status);
  const category = textOf(row.category);
  return {
    RoleLocation: 'West Europe',
    time: row.eventTimestamp ?? null,
    resourceId: textOf(row.resourceId).toUpperCase(),
    operationName: textOf(row.operationName).toUpperCase(),
    category,
    resultType: RESULT_TYPES[status] ?? status,
    resultSignature: `${status}.${textOf(row.subStatus)}`,
    durationMs: '0',
    callerIpAddress: textOf(field(row.httpRequest, 'clientIpAddress')),
    correlationId: row.correlationId ?? null,
    identity: { authorization: row.authorization ?? {}, claims: row.claims ?? {} },
    level: 'Information',
    properties: {
      ...(row.properties as JsonObject | undefined),
      eventCategory: category,
      entity: row.resourceId ?? null,
      message: textOf(row.operationName),
    },
  };
}

/** The blob to which the rows that arrive at a time are appended. */
export function blobNameOf(subscription: string, arrivedAt: number): string {
  const hour = new Date(arrivedAt).toISOString().replace(/^(\d+)-(\d+)-(\d+)T(\d+).*/, 'y=$1/m=$2/d=$3/h=$4');
  return `resourceId=/SUBSCRIPTIONS/${subscription.toUpperCase()}/${hour}/m=00/PT1H.json`;
}

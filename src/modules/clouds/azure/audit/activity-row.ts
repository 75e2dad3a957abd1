import { createHash } from 'node:crypto';
import type { Actor } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, isObject, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { instant, type Instant } from '../../../../domain/time.js';
import { keyOf, nameOf, typeOf } from '../resource-id.js';

/** One row of the Activity Log. Each operation writes two or more rows. */
export interface ActivityRow {
  id: string;
  time: Instant;
  operation: string;
  resourceId: string;
  operationId: string;
  correlationId: string;
  /** `status`, `subStatus` and `category` are in lower case, and are empty if the query left them out. */
  status: string;
  subStatus: string;
  category: string;
  /** Empty if the row does not say, as a diagnostic setting's rows never do. */
  method: string;
  isExported: boolean;
  body: Json | undefined;
  actor: Actor | null;
  record: JsonObject;
}

const PORTAL_APP = 'c44b4083-3bb0-49c1-b47d-974e53cbdf3c';
/** Azure itself acts through the managed identities of these resource types. */
const SERVICE_IDENTITY = /^microsoft\.(?:authorization\/policyassignments|containerservice\/managedclusters)$/i;
const CLUSTER_NODE_GROUP = /\/resourcegroups\/mc_/i;

/** A diagnostic setting's export uses other words for the same states. */
const EXPORTED_STATUS: Record<string, string> = {
  start: 'started',
  accept: 'accepted',
  success: 'succeeded',
  failure: 'failed',
};

/** The API gives `{value, localizedValue}` where an export gives the text. */
const valueOf = (row: Json, key: string): string => textOf(row, key) || textOf(field(row, key), 'value');

function identifyActor(record: JsonObject): Actor | null {
  const claims = record.claims ?? field(record.identity, 'claims');
  const claim = (name: string): string =>
    textOf(claims, keysOf(claims).find((key) => key === name || key.endsWith(`/${name}`)) ?? '');
  const caller = textOf(record, 'caller');
  const objectId = claim('objectidentifier') || claim('oid');
  const user = claim('upn') || claim('emailaddress') || (caller.includes('@') ? caller : '');
  const principal = (claim('idtyp') === 'app' ? '' : user) || caller || objectId || claim('spn');
  if (!principal) return null;

  // A person's token also names an application, such as the CLI, which must not be reported as the caller.
  if (claim('idtyp') !== 'app' && (user || claim('idtyp') === 'user' || claim('scope') || claim('scp'))) {
    const via = claim('appid') === PORTAL_APP ? 'console' : undefined;
    const aliases = [principal, caller, objectId].filter(Boolean);
    return { principal, name: principal, kind: 'person', identityType: 'user', aliases, via };
  }
  const resource = claim('xms_mirid');
  const name = resource ? nameOf(resource) : principal;
  const byAzure = /^microsoft\./i.test(principal) || SERVICE_IDENTITY.test(typeOf(resource));
  return {
    principal,
    name,
    kind: byAzure || CLUSTER_NODE_GROUP.test(resource) ? 'service' : 'unrecognised',
    identityType: resource ? 'managed-identity' : claim('appid') ? 'service-principal' : undefined,
    aliases: [principal, name, objectId, claim('appid'), resource].filter(Boolean),
    via: resource || undefined,
  };
}

/** An exported row has no id, so this is what its copies have in common, in the API too. */
export function fingerprintOf({ time, correlationId, operation, resourceId, status }: ActivityRow): string {
  const text = [time, correlationId, operation, keyOf(resourceId), status].join(' ').toLowerCase();
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

/** Some services write the time without a zone, or as `1/9/2007 9:41:00 AM`. It is UTC then too. */
function parseTime(text: string): number {
  const hasZone = /(?:Z|[+-]\d\d:?\d\d)$/i.test(text);
  return Date.parse(hasZone || text === '' ? text : `${text}${text.includes('T') ? 'Z' : ' UTC'}`);
}

/** An export has ids and operations in capitals, and their own spelling only in other fields. */
const respelled = (text: string, spellings: string[]): string =>
  spellings.find((spelling) => text === text.toUpperCase() && keyOf(spelling) === keyOf(text)) ?? text;

/** Parses a row from the API, the `az` CLI or a diagnostic setting. Anything else gives undefined. */
export function parseRow(record: Json): ActivityRow | undefined {
  const time = parseTime(textOf(record, 'eventTimestamp') || textOf(record, 'time'));
  const operation = valueOf(record, 'operationName');
  if (!isObject(record) || Number.isNaN(time) || !operation) return undefined;
  const id = textOf(record, 'id');
  const status = (valueOf(record, 'status') || textOf(record, 'resultType')).toLowerCase();
  const properties = field(record.properties, 'eventProperties') ?? record.properties;
  const sent = keysOf(properties).find((key) => key.toLowerCase() === 'requestbody') ?? '';
  const body = field(properties, sent);
  const authorization = field(record.identity, 'authorization');
  const resourceId =
    textOf(record, 'resourceId') || textOf(record, 'resourceUri') || id.replace(/\/events\/[^/]+\/ticks\/\d+$/, '');
  return {
    id: textOf(record, 'eventDataId') || id || JSON.stringify(record),
    time: instant(time),
    operation: respelled(operation, [textOf(properties, 'message'), textOf(authorization, 'action')]),
    resourceId: respelled(resourceId, [textOf(properties, 'entity'), textOf(authorization, 'scope')]),
    operationId: textOf(record, 'operationId') || textOf(record.properties, 'operationId'),
    correlationId: textOf(record, 'correlationId'),
    status: EXPORTED_STATUS[status] ?? status,
    subStatus: (valueOf(record, 'subStatus') || textOf(record, 'resultSignature').replace(/^\w+\./, '')).toLowerCase(),
    category: (textOf(record.properties, 'eventCategory') || valueOf(record, 'category')).toLowerCase(),
    method: textOf(record.httpRequest, 'method').toUpperCase(),
    isExported: record.resultType !== undefined,
    body: isObject(body) ? body : embeddedJson(body),
    actor: identifyActor(record),
    record,
  };
}

import type { Actor, AuditEvent } from '../../../../domain/attribution/audit-log.js';
import { embeddedJson, field, isObject, leavesOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { instant } from '../../../../domain/time.js';

export interface CloudTrailEvent extends AuditEvent {
  /** The event source without its domain, such as `ec2`. */
  service: string;
  /** The name without the API version that Lambda and CloudFront append. */
  operation: string;
  region?: string;
  account?: string;
  request: Json;
  /**
   * The resources that CloudTrail lists for the event. The list is often empty, and may include resources that the call
   * only mentions.
   */
  resources: string[];
}

const READ_VERB =
  /^(?:Describe|Get|List|Lookup|Search|Head|BatchGet|Query|Scan|Decrypt|Encrypt|Generate|AssumeRole|Validate)/;

/** Some AWS consoles do not mark their sessions, and are recognised by user agent instead. */
const CONSOLE_AGENT = /^(?:AWSConsole|(?:console|signin)\.amazonaws\.com|\[?S3Console)/;

function textAt(value: Json | undefined, ...keys: string[]): string | undefined {
  const found = keys.reduce(field, value);
  return typeof found === 'string' && !/^-*$/.test(found) && found !== 'HIDDEN_DUE_TO_SECURITY_REASONS'
    ? found
    : undefined;
}

function identifyActor(record: JsonObject): Actor | null {
  const identity = record.userIdentity;
  const at = (...keys: string[]): string | undefined => textAt(identity, ...keys);
  const type = at('type');
  const arn = at('arn');
  const via = at('invokedBy');
  const [, role, session] = /assumed-role\/([^/]+)\/(.+)$/.exec(arn ?? '') ?? [];
  const account = type === 'AWSAccount' ? [at('accountId'), at('principalId')].filter(Boolean).join('/') : undefined;
  const principal = arn ?? via ?? at('onBehalfOf', 'userId') ?? at('userName') ?? account;
  if (!principal) return null;

  const isSingleSignOn = role?.startsWith('AWSReservedSSO_') ?? false;
  const atConsole =
    [true, 'true'].includes(record.sessionCredentialFromConsole as string) ||
    CONSOLE_AGENT.test(textAt(record, 'userAgent') ?? '');
  const signedIn =
    atConsole || at('sessionContext', 'attributes', 'mfaAuthenticated') === 'true' || via === 'signin.amazonaws.com';
  // The console makes some of a person's calls through "AWS Internal" or the sign-in service.
  const byService = via !== undefined && !(arn && /^(?:AWS Internal|signin\.)/.test(via));
  const isService = byService || type === 'AWSService' || (role?.startsWith('AWSServiceRoleFor') ?? false);
  const isPerson = isSingleSignOn || signedIn || type === 'IdentityCenterUser' || type === 'SAMLUser';

  const own = isSingleSignOn ? session : role ? `${role}/${session ?? ''}` : type === 'Root' ? 'root' : at('userName');
  const name = own ?? principal.replace(/^arn:.*[/:]/, '');
  // A session's name is chosen by whoever assumes the role, so only single sign-on's can identify anyone.
  const aliases = [principal, name, role, at('sessionContext', 'sessionIssuer', 'arn'), byService ? via : undefined];
  return {
    principal,
    name: byService && name !== via ? `${via} as ${name}` : name,
    kind: isService ? 'service' : isPerson ? 'person' : 'unrecognised',
    aliases: aliases.filter((alias) => alias !== undefined),
    via: byService ? via : atConsole ? 'console' : undefined,
    sourceIdentity: at('sessionContext', 'sourceIdentity'),
  };
}

function isSuccessfulWrite(record: JsonObject, name: string): boolean {
  const { errorCode, errorMessage, responseElements, eventType } = record;
  const failed =
    errorCode ?? errorMessage ?? field(responseElements, 'errorCode') ?? field(responseElements, '_return') === false;
  const readOnly =
    record.readOnly === undefined || record.readOnly === null
      ? READ_VERB.test(name)
      : [true, 'true'].includes(record.readOnly as string);
  return !failed && !readOnly && name !== '' && eventType !== 'AwsConsoleSignIn';
}

type Outline = Pick<CloudTrailEvent, 'id' | 'time' | 'name' | 'successfulWrite' | 'record' | 'service'>;

/** As much of a bare event as an index needs, which is far less work than to parse it. */
export function outlineOf(record: Json): Outline | undefined {
  const time = Date.parse(textAt(record, 'eventTime') ?? '');
  if (!isObject(record) || Number.isNaN(time) || !(record.eventName ?? record.insightDetails)) return undefined;
  const name = textAt(record, 'eventName') ?? '';
  return {
    id: textAt(record, 'eventID') ?? JSON.stringify(record),
    time: instant(time),
    name,
    successfulWrite: isSuccessfulWrite(record, name),
    record,
    service: textAt(record, 'eventSource')?.split('.')[0] ?? '',
  };
}

/** Parses one event, bare or inside a `LookupEvents` or EventBridge wrapper. Anything else gives undefined. */
export function parseEvent(entry: Json): CloudTrailEvent | undefined {
  const inner = field(entry, 'CloudTrailEvent');
  // The wrapper's own time depends on the client's zone and format; the record's is what CloudTrail wrote.
  const outline = outlineOf(embeddedJson(inner) ?? (isObject(inner) ? inner : (field(entry, 'detail') ?? entry)));
  if (!outline) return undefined;
  const { record, name } = outline;
  const listed = leavesOf([field(entry, 'Resources') ?? null, record.resources ?? null]);
  return {
    ...outline,
    actor: identifyActor(record),
    byEngine: /\b(?:Terraform|OpenTofu)\//i.test(textAt(record, 'userAgent') ?? ''),
    operation: name.replace(/(?:\d{8}(?:v\d+)?|\d{4}_\d\d_\d\d)$/, ''),
    region: textAt(record, 'awsRegion'),
    account: textAt(record, 'recipientAccountId'),
    request: record.requestParameters ?? null,
    resources: listed
      .filter(({ keys }) => /^(?:ResourceName|ARN)$/.test(keys.at(-1) ?? ''))
      .map(({ value }) => String(value)),
  };
}

const EVIDENCE_FIELDS = [
  'eventID',
  'eventTime',
  'eventSource',
  'eventName',
  'awsRegion',
  'sourceIPAddress',
  'userAgent',
];

/** Responses are left out, and so is the caller's key id: they can hold credentials. */
export function pickEvidence({ record }: AuditEvent, mapRequest: (request: Json) => Json): JsonObject {
  const pick = (from: Json | undefined, keys: string[]): JsonObject =>
    Object.fromEntries(
      keys.flatMap((key) => (field(from, key) === undefined ? [] : [[key, field(from, key) ?? null]])),
    );
  const userIdentity = pick(record.userIdentity, ['type', 'arn', 'accountId', 'userName', 'invokedBy', 'onBehalfOf']);
  return {
    ...pick(record, EVIDENCE_FIELDS),
    userIdentity,
    requestParameters: mapRequest(record.requestParameters ?? null),
  };
}

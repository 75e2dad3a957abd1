import { randomUUID } from 'node:crypto';
import { leavesOf, type JsonObject } from '../../src/domain/json.js';
import type { ApiCall } from './calls.js';
import { ACCOUNT, userIdentityOf } from './identities.js';

const PAGE = 50;
const LOOKUPS_A_SECOND = 2;
const DATA_EVENT = /^(?:(?:Send|Receive|Delete)Message(?:Batch)?|PutEvents)$/;

interface Logged {
  recordedAt: number;
  region: string;
  attributes: Record<string, string[]>;
  record: JsonObject;
}

interface LookupRequest {
  lookupAttributes?: { AttributeKey: string; AttributeValue: string }[];
  startTime?: number;
  endTime?: number;
  maxResults?: number;
  nextToken?: string;
}

const refusal = (type: string, message: string): [number, object] => [400, { __type: type, message }];

/** The CloudTrail that moto lacks: `LookupEvents` over the calls that were really made. */
export class Trail {
  /** How late events are delivered, in milliseconds. */
  delay = 1000;
  denied = false;
  throttled = false;
  /** Is told of each event at once, however late `LookupEvents` has it. */
  onRecord: ((record: JsonObject) => void) | undefined;
  readonly lookupCounts = { answered: 0, throttled: 0 };

  private readonly events: Logged[] = [];
  private readonly lookups = new Map<string, number[]>();

  /** Drops every event so far, as if they were older than the log keeps. */
  forget(): void {
    this.events.length = 0;
  }

  record(call: ApiCall, errorCode?: string, responseElements: JsonObject | null = null): void {
    const { name, service, region, parameters, accessKeyId, userAgent } = call;
    if (!name || call.dataPath || DATA_EVENT.test(name)) return;
    const readOnly = /^(?:Describe|Get|List|Lookup)/.test(name);
    const awsRegion = service === 'iam' ? 'us-east-1' : region;
    const eventSource = `${service}.amazonaws.com`;
    // As in AWS, only some services' events list their resources.
    const resources =
      service === 'ec2'
        ? leavesOf(parameters)
            .map(({ value }) => String(value))
            .filter((value) => /^[a-z]+-[0-9a-f]{8,}$/.test(value))
        : [];
    this.events.unshift({
      recordedAt: Date.now(),
      region: awsRegion,
      attributes: {
        ReadOnly: [String(readOnly)],
        EventName: [name],
        EventSource: [eventSource],
        ResourceName: resources,
      },
      record: {
        eventVersion: '1.10',
        userIdentity: userIdentityOf(accessKeyId),
        eventTime: new Date().toISOString().replace(/\.\d+/, ''),
        eventSource,
        eventName: name,
        awsRegion,
        sourceIPAddress: '127.0.0.1',
        userAgent,
        ...(errorCode && { errorCode }),
        requestParameters: parameters,
        responseElements,
        eventID: randomUUID(),
        readOnly,
        eventType: 'AwsApiCall',
        recipientAccountId: ACCOUNT,
      },
    });
    for (const { record } of this.events.slice(0, 1)) this.onRecord?.(record);
  }

  /** The successful writes of one access key, delivered or not. */
  writesBy(accessKeyId: string): string[] {
    const own = this.events.filter(
      ({ record }) => (record.userIdentity as JsonObject).accessKeyId === accessKeyId && record.readOnly === false,
    );
    return own.map(({ record }) => record.eventName as string);
  }

  lookUp({ region, parameters }: ApiCall): [status: number, body: object] {
    if (this.denied) return refusal('AccessDeniedException', 'not authorized to perform cloudtrail:LookupEvents');
    const recent = (this.lookups.get(region) ?? []).filter((time) => time > Date.now() - 1000);
    if (this.throttled || recent.length >= LOOKUPS_A_SECOND) {
      this.lookupCounts.throttled += 1;
      return refusal('ThrottlingException', 'Rate exceeded');
    }
    this.lookups.set(region, [...recent, Date.now()]);
    this.lookupCounts.answered += 1;

    const {
      lookupAttributes = [],
      startTime = 0,
      endTime = Infinity,
      maxResults = PAGE,
      nextToken,
    } = parameters as LookupRequest;
    if (lookupAttributes.length > 1)
      return refusal('InvalidLookupAttributesException', 'only one attribute is allowed');
    const secondsOf = ({ record }: Logged): number => Date.parse(record.eventTime as string) / 1000;
    const matching = this.events.filter(
      (event) =>
        event.region === region &&
        event.recordedAt + this.delay <= Date.now() &&
        secondsOf(event) >= startTime &&
        secondsOf(event) <= endTime &&
        lookupAttributes.every(({ AttributeKey, AttributeValue }) =>
          event.attributes[AttributeKey]?.includes(AttributeValue),
        ),
    );
    const start = nextToken ? matching.findIndex(({ record }) => record.eventID === nextToken) : 0;
    if (start < 0) return refusal('InvalidNextTokenException', 'the token is not from this query');
    const end = start + Math.min(maxResults, PAGE);
    const Events = matching.slice(start, end).map((event) => ({
      EventId: event.record.eventID,
      EventName: event.record.eventName,
      EventSource: event.record.eventSource,
      EventTime: secondsOf(event),
      ReadOnly: event.attributes.ReadOnly?.[0],
      Resources: event.attributes.ResourceName?.map((ResourceName) => ({ ResourceName })),
      CloudTrailEvent: JSON.stringify(event.record),
    }));
    return [200, { Events, NextToken: matching[end]?.record.eventID }];
  }
}

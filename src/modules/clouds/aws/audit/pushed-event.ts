import { embeddedJson, field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import type { QueueMessage } from '../../../../ports/event-queue.js';
import { feedOf } from '../inventory/names.js';
import { parseEvent, type CloudTrailEvent } from './cloudtrail-event.js';
import { toWatchedWrite } from './watched-write.js';

/** An id is stored in clear, so it must be nothing but an id. */
const EVENT_ID = /^[A-Za-z\d-]{1,64}$/;

/** Leaves out what attribution does not read and may be a credential. EC2's responses give the ids of new rules. */
function recordToKeep({ record, service }: CloudTrailEvent): JsonObject {
  const { responseElements, userIdentity } = record;
  const isAboutRules = service === 'ec2' && field(responseElements, 'securityGroupRuleSet') !== undefined;
  return {
    ...record,
    userIdentity: isObject(userIdentity) ? { ...userIdentity, accessKeyId: null } : null,
    responseElements: isAboutRules ? (responseElements ?? null) : null,
    additionalEventData: null,
  };
}

function readEnvelope(envelope: Json | undefined): Omit<QueueMessage, 'receipt'> {
  const source = field(envelope, 'source');
  const detail = field(envelope, 'detail');
  const id = field(detail, 'eventID');
  // Whoever may put events on a bus chooses their type and detail. Only AWS can use a source that starts with "aws.".
  const isFromAws = typeof source === 'string' && source.startsWith('aws.');
  const event =
    isFromAws && typeof id === 'string' && EVENT_ID.test(id) ? parseEvent({ detail: detail ?? null }) : undefined;
  const account = field(envelope, 'account') ?? event?.account;
  if (!event?.region || typeof account !== 'string') return { isEvent: false };
  // LookupEvents has no data events, so it could never confirm one.
  const isInLog = (event.account ?? account) === account && event.record.eventCategory !== 'Data';
  if (!event.successfulWrite || !isInLog) return { isEvent: true };
  const write = { ...toWatchedWrite(event), feed: feedOf(account, event.region), record: recordToKeep(event) };
  return { isEvent: true, write };
}

/** Reads a CloudTrail event as EventBridge sends it, directly or through SNS. */
export function readMessage(body: string): Omit<QueueMessage, 'receipt'> {
  try {
    const outer = embeddedJson(body);
    return readEnvelope(field(outer, 'Type') === 'Notification' ? embeddedJson(field(outer, 'Message')) : outer);
  } catch {
    // The error could quote the message, and the others that came with it must still be read.
    return { isEvent: false };
  }
}

import { Redactor } from '../../src/domain/secrets/redactor.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { cloudTrailReading } from '../../src/modules/clouds/aws/audit/reading.js';
import { inClear } from './plans.js';

export const at = (minute) => new Date(Date.UTC(2030, 0, 1, 9, minute)).toISOString();

export const user = (name) => ({ type: 'IAMUser', arn: `arn:aws:iam::111111111111:user/${name}`, userName: name });

export const role = (name, session) => ({
  type: 'AssumedRole',
  arn: `arn:aws:sts::111111111111:assumed-role/${name}/${session}`,
});

/** `call` is "service:Event". */
export function record(minute, who, call, requestParameters, rest = {}) {
  const [service, eventName] = call.split(':');
  const userIdentity = typeof who === 'string' ? user(who) : who;
  const place = { awsRegion: 'us-east-1', recipientAccountId: '111111111111' };
  return {
    eventID: `${minute}${call}`,
    eventTime: at(minute),
    eventSource: `${service}.amazonaws.com`,
    eventName,
    userIdentity,
    requestParameters,
    ...place,
    ...rest,
  };
}

export function contextOf(records) {
  const known = { pipeline: ['ci-apply'], service: [], person: [] };
  return { reading: cloudTrailReading(records.map(parseEvent)), known, redactor: new Redactor([]), inClear };
}

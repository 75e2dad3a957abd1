import { SAVED_ACTIVITY_LOG } from '../../src/modules/clouds/azure/audit/reading.js';
import { at, contextOf } from './events.js';

export const SUB = '/subscriptions/11111111-1111-1111-1111-111111111111';
export const GROUP = `${SUB}/resourceGroups/rg-app`;
export const inGroup = (path, group = GROUP) => `${group}/providers/Microsoft.${path}`;

const OBJECT_ID = 'http://schemas.microsoft.com/identity/claims/objectidentifier';

export const person = (name) => ({
  caller: `${name}@example.com`,
  claims: { appid: 'cli-app', 'http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn': `${name}@example.com` },
});

export const application = (id, claims = {}) => ({
  caller: id,
  claims: { appid: `${id}-app`, idtyp: 'app', [OBJECT_ID]: id, ...claims },
});

interface CallOptions {
  body?: object;
  /** The status of each row after the first. */
  then?: string[];
  operation?: string;
  correlationId?: string;
  subStatus?: string;
  minutes?: number;
}

/** The rows of one call. After `Accepted`, the last has no caller, another operation id and another case. */
export function call(minute, who, method, id, options: CallOptions = {}) {
  const { body, then = ['Succeeded'], correlationId = `${minute} ${id}`, subStatus = '', minutes = 0 } = options;
  const verb = { DELETE: 'delete', POST: 'action' }[method] ?? 'write';
  const common = {
    operationName: { value: options.operation ?? `Microsoft.Any/things/${verb}` },
    category: { value: 'Administrative' },
    correlationId,
  };
  return ['Started', ...then].map((status, index) => {
    const isDetached = then.includes('Accepted') && index === 2;
    const time = Date.parse(at(minute + (index === then.length ? minutes : 0))) + index;
    return {
      ...common,
      eventDataId: `${minute} ${id} ${method} ${index}`,
      eventTimestamp: new Date(time).toISOString(),
      status: { value: status },
      subStatus: { value: index ? subStatus : '' },
      operationId: `${minute} ${id} ${isDetached}`,
      resourceId: isDetached ? id.toUpperCase() : id,
      ...(!isDetached && { ...(typeof who === 'string' ? person(who) : who), httpRequest: { method } }),
      ...(index === 0 && body && { properties: { requestbody: JSON.stringify(body) } }),
    };
  });
}

export function activityContext(calls) {
  const known = { pipeline: ['ci-app'], service: [], person: [] };
  return { ...contextOf([]), known, reading: SAVED_ACTIVITY_LOG.read(calls.flat()).reading };
}

import type { IncomingMessage } from 'node:http';
import { embeddedJson, isObject, type Json, type JsonObject } from '../../src/domain/json.js';

/** An API call as CloudTrail would describe it. */
export interface ApiCall {
  accessKeyId: string;
  region: string;
  service: string;
  /** Empty for a call that is not a management event, such as reading an S3 object. */
  name: string;
  parameters: JsonObject;
  userAgent: string;
}

/** EC2's log uses other names for its lists than its API does. */
const EC2_LISTS: Record<string, [list: string, item?: string]> = {
  resourceId: ['resourcesSet', 'resourceId'],
  instanceId: ['instancesSet', 'instanceId'],
  securityGroupRuleId: ['securityGroupRuleIds', 'securityGroupRuleId'],
  tag: ['tagSet'],
  userIdGroupPairs: ['groups'],
};

const lowerFirst = (name: string): string => name.charAt(0).toLowerCase() + name.slice(1);

function withLists(node: Json, isEc2: boolean): Json {
  if (!isObject(node)) return node;
  const entries = Object.entries(node).map(([key, value]): [string, Json] => {
    const items = isObject(value) ? (value.member ?? value) : null;
    if (!isObject(items) || !('1' in items)) return [key, withLists(value, isEc2)];
    const [list, item] = (isEc2 && EC2_LISTS[key]) || [key];
    const values = Object.values(items).map((one) => (item ? { [item]: one } : withLists(one, isEc2)));
    return [list, isEc2 ? { items: values } : values];
  });
  return Object.fromEntries(entries);
}

function queryParameters(form: URLSearchParams, service: string): JsonObject {
  const root: JsonObject = {};
  for (const [path, value] of form) {
    if (path === 'Action' || path === 'Version') continue;
    const keys = path.split('.').map(lowerFirst);
    const last = keys.pop() ?? '';
    const parent = keys.reduce<JsonObject>((object, key) => (object[key] ??= {}) as JsonObject, root);
    parent[last] = last.endsWith('Port') ? Number(value) : value;
  }
  return withLists(root, service === 'ec2') as JsonObject;
}

export function callOf({ headers }: IncomingMessage, body: Buffer): ApiCall {
  const [, accessKeyId = '', region = '', service = ''] =
    /Credential=([^/]+)\/\d+\/([^/]+)\/([^/]+)/.exec(headers.authorization ?? '') ?? [];
  const common = { accessKeyId, region, service, userAgent: headers['user-agent'] ?? '' };
  const target = headers['x-amz-target'];
  if (typeof target === 'string') {
    const sent = Object.entries(embeddedJson(body.toString()) ?? {}).map(([key, value]): [string, Json] => [
      lowerFirst(key),
      value,
    ]);
    const parameters = Object.fromEntries(sent);
    const name = target.split('.').at(-1) ?? '';
    if (name === 'PutParameter') parameters.value = 'HIDDEN_DUE_TO_SECURITY_REASONS';
    return { ...common, name, parameters };
  }
  const form = new URLSearchParams(service === 's3' ? '' : body.toString());
  return { ...common, name: form.get('Action') ?? '', parameters: queryParameters(form, service) };
}

import type { IncomingMessage } from 'node:http';
import { embeddedJson, type Json, type JsonObject } from '../../src/domain/json.js';
import { lowerFirst, queryParameters } from './query-calls.js';
import { s3Call } from './s3-calls.js';

/** An API call as CloudTrail would describe it. */
export interface ApiCall {
  accessKeyId: string;
  region: string;
  service: string;
  name: string;
  /** Of an S3 call on an object or a listing. Those are data events, which `LookupEvents` does not have. */
  dataPath?: string;
  parameters: JsonObject;
  userAgent: string;
}

export function callOf(request: IncomingMessage, body: Buffer): ApiCall {
  const { headers } = request;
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
  if (service === 'resource-explorer-2')
    return {
      ...common,
      name: request.url?.slice(1) ?? '',
      parameters: (embeddedJson(body.toString()) ?? {}) as JsonObject,
    };
  if (service === 's3') return { ...common, ...s3Call(request, body) };
  const form = new URLSearchParams(body.toString());
  const name = form.get('Action') ?? '';
  return { ...common, name, parameters: queryParameters(form, service, name) };
}

import type { IncomingMessage } from 'node:http';
import { embeddedJson, type JsonObject } from '../../src/domain/json.js';
import type { ApiCall } from './calls.js';
import { readXml } from './xml.js';

type S3Call = Pick<ApiCall, 'name' | 'parameters' | 'dataPath'>;

const OBJECT_CALLS: Record<string, string> = {
  GET: 'GetObject',
  HEAD: 'GetObject',
  PUT: 'PutObject',
  DELETE: 'DeleteObject',
};
const BUCKET_CALLS: Record<string, string> = { PUT: 'CreateBucket', DELETE: 'DeleteBucket' };
const CONTROL_CALLS: Record<string, string> = {
  GET: 'ListTagsForResource',
  POST: 'TagResource',
  DELETE: 'UntagResource',
};
const SETTING_VERBS: Record<string, string> = { GET: 'Get', PUT: 'Put', DELETE: 'Delete' };

/** The settings whose events are not named after their query parameter. */
const SETTING_NOUNS: Record<string, string> = {
  accelerate: 'AccelerateConfiguration',
  'object-lock': 'BucketObjectLockConfiguration',
};

const upperFirst = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);

function aclHeaders({ headers }: IncomingMessage): JsonObject {
  const grants = Object.entries(headers).flatMap(([name, value = '']) =>
    name.startsWith('x-amz-grant-') ? [[name, value] as const] : [],
  );
  const canned = headers['x-amz-acl'];
  return {
    ...(canned && { 'x-amz-acl': canned }),
    ...(grants.length > 0 && { accessControlList: Object.fromEntries(grants) }),
  };
}

/** S3 Control's path is a version, "tags" and an ARN. */
function controlCall(method: string, { pathname, searchParams }: URL, body: Buffer): S3Call {
  const resourceArn = decodeURIComponent(pathname.split('/').slice(3).join('/'));
  const tagKeys = searchParams.getAll('tagKeys');
  const parameters = { resourceArn, ...(tagKeys.length > 0 && { tagKeys }), ...readXml(body.toString()) };
  return { name: CONTROL_CALLS[method] ?? '', parameters };
}

export function s3Call(request: IncomingMessage, body: Buffer): S3Call {
  const { method = '', headers } = request;
  const url = new URL(request.url ?? '', 'http://s3');
  const [, bucketName = '', ...key] = url.pathname.split('/');
  if (/^v\d{8}$/.test(bucketName)) return controlCall(method, url, body);
  if (key.join(''))
    return {
      name: OBJECT_CALLS[method] ?? '',
      parameters: { bucketName },
      dataPath: decodeURIComponent(url.pathname.slice(1)),
    };

  const policy = embeddedJson(body.toString());
  const sent = policy ? { bucketPolicy: policy } : readXml(body.toString());
  const parameters = { bucketName, Host: headers.host ?? '', ...aclHeaders(request), ...sent };
  const setting = [...url.searchParams].find(([, value]) => value === '')?.[0];
  if (setting && setting !== 'versions' && setting !== 'prefix') {
    const noun = SETTING_NOUNS[setting] ?? `Bucket${upperFirst(setting)}`;
    return { name: `${SETTING_VERBS[method] ?? ''}${noun}`, parameters: { ...parameters, [setting]: '' } };
  }
  const name = BUCKET_CALLS[method];
  if (name) return { name, parameters };
  return { name: setting === 'versions' ? 'ListBucketVersions' : 'ListBucket', parameters, dataPath: bucketName };
}

import pLimit from 'p-limit';
import type { JsonObject } from '../../src/domain/json.js';
import { fetchWith } from '../../src/infra/http/fetch.js';
import type { AwsCloud } from './cloud.js';
import { ACCOUNT, credentialsOf } from './identities.js';

/** A queue's URL as AWS gives it. moto's own has its address. */
export const queueUrlOf = (name: string): string => `https://sqs.us-east-1.amazonaws.com/${ACCOUNT}/${name}`;

/** What CloudTrail does and moto does not: it puts each write on the default event bus, where moto's rules take over. */
export function connectEventBus(cloud: AwsCloud): void {
  const inTurn = pLimit(1);
  const send = fetchWith({});
  const put = async (record: JsonObject): Promise<void> => {
    const entry = {
      Source: `aws.${(record.eventSource as string).replace(/\..*/, '')}`,
      DetailType: 'AWS API Call via CloudTrail',
      Detail: JSON.stringify({ ...record, eventCategory: 'Management' }),
    };
    const scope = `${credentialsOf('pipeline').accessKeyId}/20300101/${record.awsRegion as string}/events`;
    const headers = {
      authorization: `AWS4-HMAC-SHA256 Credential=${scope}/aws4_request, SignedHeaders=host, Signature=0`,
      'content-type': 'application/x-amz-json-1.1',
      'x-amz-target': 'AWSEvents.PutEvents',
    };
    const reply = await send(cloud.endpoint, { method: 'POST', headers, body: JSON.stringify({ Entries: [entry] }) });
    const text = await reply.text();
    if (!reply.ok)
      throw new Error(`The event bus failed. If moto was installed without jsonpath-ng, delete its folder.\n${text}`);
  };
  cloud.trail.onRecord = (record) => {
    if (record.readOnly === false) void inTurn(put, record);
  };
}

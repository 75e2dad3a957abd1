// One measured reading of the trail, in a process of its own, so that its peak memory is its own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { GetObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { memberCredentialsOf } from '../../sandbox/aws/identities.js';
import type { ReadingWindow } from '../../src/domain/attribution/audit-log.js';
import { instant, MINUTE, SECOND } from '../../src/domain/time.js';
import { FolderStore } from '../../src/infra/store/folder-store.js';
import { StoredLogIndex } from '../../src/infra/store/log-index.js';
import { CloudTrailLog } from '../../src/modules/clouds/aws/audit/cloudtrail-log.js';
import { TrailLog } from '../../src/modules/clouds/aws/audit/trail-log.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { nameCallers, REGION } from '../attribution/edits.js';
import { ACCOUNTS, editorOf, editsOf } from './events.js';

export interface Order {
  work: keyof typeof WORK;
  folder: string;
  endpoint: string;
  bucket: string;
  root: string;
  window: Omit<ReadingWindow, 'to'>;
}

export interface Measured {
  seconds: number;
  processorSeconds: number;
  megabytes: number;
  /** The events that a baseline parsed, or the callers that a check named rightly. */
  count: number;
}

const CHECKS_AT_ONCE = 4;
const DOWNLOADS_AT_ONCE = 16;

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

const parse = (file: Uint8Array): number =>
  (JSON.parse(gunzipSync(file).toString()) as { Records: unknown[] }).Records.length;

async function check({ folder, endpoint, bucket, root, window }: Order): Promise<number> {
  const index = new StoredLogIndex(new FolderStore(join(folder, 'store')));
  const trail = { url: `s3://${bucket}/${root}`, region: 'us-east-1' };
  const rightIn = async (account: string): Promise<number> => {
    const { accessKeyId, secretAccessKey } = memberCredentialsOf(account);
    const variables = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
    };
    const clients = new AwsClients({ regions: [REGION], trail }, variables, true);
    const log = new TrailLog(clients, new CloudTrailLog(clients), index, { ...trail, delay: 20 * MINUTE });
    const names = await nameCallers(editsOf(account), log, { ...window, to: instant(Date.now()) });
    const wrong = names.filter((name, position) => name !== editorOf(account, position));
    if (wrong.length) console.error(`In ${account}: ${wrong.join('; ').slice(0, 300)}`);
    return names.length - wrong.length;
  };
  const inTurn = pLimit(CHECKS_AT_ONCE);
  return sum(await Promise.all(ACCOUNTS.map((account) => inTurn(rightIn, account))));
}

async function download({ endpoint, bucket: Bucket, root }: Order): Promise<number> {
  const client = new S3Client({ endpoint, region: 'us-east-1', credentials: memberCredentialsOf(ACCOUNTS[0] ?? '') });
  const keys: string[] = [];
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: root }))
    keys.push(...Contents.map(({ Key = '' }) => Key).filter((key) => key.includes('/CloudTrail/')));
  const read = async (Key: string): Promise<number> => {
    const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
    return Body ? parse(await Body.transformToByteArray()) : 0;
  };
  const inTurn = pLimit(DOWNLOADS_AT_ONCE);
  return sum(await Promise.all(keys.map((key) => inTurn(read, key))));
}

const WORK = {
  check,
  download,
  parse: ({ folder }: Order) => {
    const copies = join(folder, 'copies');
    return Promise.resolve(sum(readdirSync(copies).map((name) => parse(readFileSync(join(copies, name))))));
  },
};

const order = JSON.parse(process.argv[2] ?? '') as Order;
const startedAt = performance.now();
const before = process.cpuUsage();
const count = await WORK[order.work](order);
const { user, system } = process.cpuUsage(before);
const measured: Measured = {
  seconds: Number(((performance.now() - startedAt) / SECOND).toFixed(1)),
  processorSeconds: Number(((user + system) / 1e6).toFixed(1)),
  megabytes: Math.round((process.resourceUsage().maxRSS * 1024) / 1e6),
  count,
};
console.log(JSON.stringify(measured));

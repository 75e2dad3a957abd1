// A trail's delivery to S3, which moto lacks. The names and the layout are those of CloudTrail's user guide.
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { Json } from '../../src/domain/json.js';
import { instant } from '../../src/domain/time.js';

export interface Delivery {
  /** The key of the folder that holds the accounts' folders, such as `AWSLogs/o-a1b2c3d4e5/`. */
  root: string;
  account: string;
  region: string;
  at: number;
  /** `CloudTrail-Digest` and `CloudTrail-Insight` lie beside the log files. */
  folder?: string;
}

export function trailKeyOf({ root, account, region, at, folder = 'CloudTrail' }: Delivery): string {
  const time = instant(at);
  const stamp = `${time.slice(0, 16).replace(/[-:]/g, '')}Z`;
  const name = [account, folder, region, stamp, randomBytes(8).toString('hex')].join('_');
  return `${root}${account}/${folder}/${region}/${time.slice(0, 10).replaceAll('-', '/')}/${name}.json.gz`;
}

export const trailFileOf = (Records: Json[]): Buffer => gzipSync(JSON.stringify({ Records }));

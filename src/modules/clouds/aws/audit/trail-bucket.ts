import { GetObjectCommand, ListObjectsV2Command, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { messageOf, UserError } from '../../../../domain/errors.js';
import { instant, MINUTE } from '../../../../domain/time.js';
import type { FileContent, LogFile, LogSource } from '../../../../ports/log-index.js';
import type { AwsClients } from '../clients.js';
import { describeAwsFailure, isDenied } from '../failures.js';
import { trailPlaceOf, type TrailSettings } from '../settings.js';
import { damagedFile, LARGEST_FILE, readTrailFile } from './trail-file.js';

/** Digests and Insights events have other names, and folders of their own. */
const FILE_NAME = /\/\d{12}_CloudTrail_[a-z\d-]+_(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)Z_[^/]+$/;
const LONGEST_DOWNLOAD = 2 * MINUTE;

/** A trail's files in S3. Call `close` when it has been read. */
export class TrailBucket implements LogSource {
  readonly id: string;
  readonly name = 'the trail';
  /** CloudTrail delivers about every five minutes, while there are events. */
  readonly longestSilence = 15 * MINUTE;
  readonly url: string;
  private readonly place: ReturnType<typeof trailPlaceOf>;
  private readonly client: S3Client;

  /** `reader` has the identity that may read the bucket. */
  constructor(
    reader: AwsClients,
    private readonly settings: TrailSettings,
  ) {
    const client = reader.settingsFor('S3', settings.region ?? reader.regions[0] ?? reader.globalRegion);
    this.place = trailPlaceOf(settings.url);
    this.url = `s3://${this.place.bucket}/${this.place.root}`;
    this.id = [this.url, client.endpoint].join(' ');
    // Gzip has a checksum of its own.
    this.client = new S3Client({ ...client, followRegionRedirects: true, responseChecksumValidation: 'WHEN_REQUIRED' });
  }

  async list(feed: string, day: string, abortSignal?: AbortSignal): Promise<LogFile[]> {
    const [, account = '', region = ''] = feed.split('.');
    const { bucket: Bucket, root } = this.place;
    const Prefix = `${root}${account}/CloudTrail/${region}/${day.replaceAll('-', '/')}/`;
    const files: LogFile[] = [];
    try {
      for await (const page of paginateListObjectsV2({ client: this.client }, { Bucket, Prefix }, { abortSignal })) {
        for (const { Key = '', Size = 0, ETag = '', LastModified = new Date() } of page.Contents ?? []) {
          const [, year, month = 0, date, hour, minute] = FILE_NAME.exec(Key)?.map(Number) ?? [];
          if (!year) continue;
          const time = instant(Date.UTC(year, month - 1, date, hour, minute));
          const running = { from: time, to: time };
          files.push({ name: Key, size: Size, version: ETag, writtenAt: instant(LastModified), running });
        }
      }
    } catch (error) {
      throw this.explain(error, 's3:ListBucket');
    }
    return files;
  }

  async read({ name: Key, size }: LogFile, _offset: number, signal?: AbortSignal): Promise<FileContent> {
    if (size > LARGEST_FILE) return damagedFile('it is larger than any that CloudTrail writes');
    const abortSignal = AbortSignal.any([AbortSignal.timeout(LONGEST_DOWNLOAD), ...(signal ? [signal] : [])]);
    const bytes = await this.client
      .send(new GetObjectCommand({ Bucket: this.place.bucket, Key }), { abortSignal })
      .then(({ Body }) => Body?.transformToByteArray() ?? new Uint8Array())
      .catch((error: unknown) => {
        throw this.explain(error, 's3:GetObject');
      });
    return readTrailFile(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  }

  /** The URL of an organisation's trail that lies below this one, if there is one and it may be listed. */
  async findOrganisation(): Promise<string | undefined> {
    const { bucket: Bucket, root } = this.place;
    // Control Tower makes the organisation's id the trail's prefix too.
    for (const Prefix of [`${root}o-`, root.replace(/AWSLogs\/$/, 'o-')]) {
      const command = new ListObjectsV2Command({ Bucket, Prefix, Delimiter: '/', MaxKeys: 1 });
      const folder = (await this.client.send(command).catch(() => undefined))?.CommonPrefixes?.[0]?.Prefix ?? '';
      const id = /(?:^|\/)(o-[a-z\d]+)\/$/.exec(folder)?.[1];
      if (id) return `s3://${Bucket}/${folder}${folder.startsWith(root) ? '' : `AWSLogs/${id}`}`.replace(/\/$/, '');
    }
    return undefined;
  }

  close(): void {
    this.client.destroy();
  }

  private explain(error: unknown, permission: string): UserError {
    const { name } = error as Error;
    const message = messageOf(error);
    const { roleArn } = this.settings;
    if (name === 'NoSuchBucket') return new UserError(`the trail's bucket ${this.place.bucket} does not exist`);
    if (name === 'InvalidObjectState') return new UserError('some files of the trail are archived, and cannot be read');
    if (roleArn && isDenied(error) && message.includes('sts:AssumeRole'))
      return new UserError(
        `${roleArn} could not be assumed to read the trail; allow sts:AssumeRole, and have it trust the plan's role`,
      );
    // S3 passes on the refusal of KMS, which does not name the key to a caller in another account.
    if (name.startsWith('KMS.') || (isDenied(error) && /kms:Decrypt|master key|KMS key/i.test(message))) {
      const key = /arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+/.exec(message)?.[0] ?? 'a KMS key';
      return new UserError(
        `the trail's files are encrypted with ${key}, which could not be used; the key must be enabled, and both its policy and the reader's must allow kms:Decrypt`,
      );
    }
    return new UserError(describeAwsFailure(error, `the trail in ${this.url}`, permission));
  }
}

import { createHash } from 'node:crypto';
import { BLANK_GROUP, BLANK_RECORD, type ChannelRecord, type GroupRecord } from '../../domain/notify/channel.js';
import type { Notice } from '../../domain/notify/notice.js';
import type { SharedMemo } from '../../ports/notifier.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { skipDamaged } from './parse.js';

export interface Pending {
  channel: string;
  /** The notice's number. */
  number: number;
  /** Orders the notices that share a number. */
  part?: string;
}

const folderOf = (environment: string): string => `environments/${environment}/outbox`;
const keyOf = (environment: string, { channel, number, part }: Pending): string =>
  `${folderOf(environment)}/${String(number).padStart(10, '0')}${part ? `-${part}` : ''}.${channel}.json`;
const recordKey = (environment: string, channel: string): string =>
  `environments/${environment}/channels/${channel}.json`;

/** The notices that each channel has yet to take, and what it has been told. */
export class Outbox {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  add(channel: string, notice: Notice, part?: string): Promise<void> {
    return this.documents.write(keyOf(notice.environment, { channel, number: notice.number, part }), { notice });
  }

  /** Oldest first. */
  async pending(environment: string): Promise<Pending[]> {
    return (await this.blobs.list(folderOf(environment))).flatMap((name) => {
      const [, number, part, channel] = /^(\d+)(?:-([\d-]+))?\.([\w.-]+)\.json$/.exec(name) ?? [];
      return channel ? [{ channel, number: Number(number), part }] : [];
    });
  }

  async notice(environment: string, pending: Pending): Promise<Notice | undefined> {
    return (await this.documents.read<{ notice: Notice }>(keyOf(environment, pending)))?.notice;
  }

  remove(environment: string, pending: Pending): Promise<void> {
    return this.blobs.remove(keyOf(environment, pending));
  }

  /** A damaged record reads as blank, since sending a notice twice does less harm than never sending it. */
  async record(environment: string, channel: string): Promise<ChannelRecord> {
    return (
      (await this.documents.read<ChannelRecord>(recordKey(environment, channel)).catch(skipDamaged)) ?? BLANK_RECORD
    );
  }

  async saveRecord(environment: string, channel: string, record: ChannelRecord): Promise<void> {
    await this.documents.write(recordKey(environment, channel), record);
    const mark = `failing-channels/${channel}.${environment}`;
    await (record.failure ? this.blobs.write(mark, '') : this.blobs.remove(mark));
  }

  /** Each is `CHANNEL.ENVIRONMENT`. It costs one listing and no reads. */
  async failingChannels(): Promise<Set<string>> {
    return new Set(await this.blobs.list('failing-channels'));
  }

  /** `group` names the notices that are sent together. A damaged record reads as blank. */
  async group(group: string): Promise<GroupRecord> {
    return (await this.sharedBy(group).read<GroupRecord>()) ?? BLANK_GROUP;
  }

  updateGroup(group: string, change: (current: GroupRecord) => GroupRecord | undefined): Promise<void> {
    return this.sharedBy(group).update<GroupRecord>((current) => change(current ?? BLANK_GROUP));
  }

  sharedBy(destination: string): SharedMemo {
    const key = `destinations/${createHash('sha256').update(destination).digest('hex').slice(0, 24)}.json`;
    return {
      read: <T>() => this.documents.read<T>(key).catch(skipDamaged),
      update: (change) => this.documents.updateOrReplace(key, change),
    };
  }
}

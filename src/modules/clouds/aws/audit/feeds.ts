import type { LogWindow } from '../../../../domain/attribution/audit-log.js';
import { UserError } from '../../../../domain/errors.js';
import type { Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { cloudOfFeed, type LogFeeds, type Presence, type Probed } from '../../../../domain/watch/feed.js';
import type { Scope } from '../../../../domain/watch/scope.js';
import type { AwsClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { feedOf } from '../inventory/names.js';
import { awsScope } from '../settings.js';
import type { CloudTrailLog } from './cloudtrail-log.js';

import { globalRegion } from './resource-match.js';
import type { TrailLog } from './trail-log.js';
import { toWatchedWrite } from './watched-write.js';

export class AwsFeeds implements LogFeeds {
  constructor(
    private readonly clients: AwsClients,
    private readonly log: CloudTrailLog | TrailLog,
  ) {}

  feedsFor(indexed: string[], scope: Scope): string[] {
    const own = indexed.filter((feed) => cloudOfFeed(feed) === 'aws');
    const ofRole = this.clients.env.AWS_ROLE_ARN?.split(':')[4];
    const accounts = own.length ? own.map((feed) => feed.split('.')[1] ?? '') : ofRole ? [ofRole] : [];
    const known = [...own.map((feed) => feed.split('.')[2] ?? ''), ...this.clients.regions];
    const regions = awsScope
      .read(scope)
      .regions.map((region) =>
        region === 'global' ? globalRegion(known, this.clients.env.AWS_ROLE_ARN?.split(':')[1]) : region,
      );
    return unique([...own, ...accounts.flatMap((account) => regions.map((region) => feedOf(account, region)))]);
  }

  async read(feed: string, window: LogWindow, signal?: AbortSignal): ReturnType<LogFeeds['read']> {
    const [, wanted = '', region = ''] = feed.split('.');
    try {
      const { account } = await this.clients.caller(signal, region);
      if (account !== wanted)
        throw new UserError(`the worker reads the log of ${account}, not ${wanted}; set aws.roleArn`);
      const { events, complete } = await this.log.sweep(region, window, signal);
      return { writes: events.filter(({ successfulWrite }) => successfulWrite).map(toWatchedWrite), complete };
    } catch (error) {
      throw error instanceof UserError ? error : new UserError(describeLogFailure(error));
    }
  }

  async probe(resource: Probed, signal?: AbortSignal): Promise<Presence> {
    const region = await this.regionToAsk(resource, signal);
    const { probePresence: presenceOf } = await import('../inventory/presence.js');
    return region === undefined ? 'unknown' : presenceOf(this.clients, resource, region, signal);
  }

  async describe(resource: Probed, signal?: AbortSignal): Promise<Json | undefined> {
    const region = await this.regionToAsk(resource, signal);
    const { readLiveValues: liveValuesOf } = await import('./live-values.js');
    return region === undefined ? undefined : liveValuesOf(this.clients, resource, region, signal);
  }

  /** Undefined for a resource of another account, because any lookup from this account would report it as gone. */
  private async regionToAsk({ feed }: Probed, signal?: AbortSignal): Promise<string | undefined> {
    const [, account, region = ''] = feed.split('.');
    const caller = await this.clients.caller(signal, region).catch(() => undefined);
    return caller?.account === account ? region : undefined;
  }
}

// Lists a region through Resource Explorer where that can show all of it, and otherwise through the tagging API.
import {
  GetDefaultViewCommand,
  GetIndexCommand,
  GetViewCommand,
  paginateListIndexes,
  paginateListResources,
  ResourceExplorer2Client,
  type Index,
} from '@aws-sdk/client-resource-explorer-2';
import { paginateGetResources, ResourceGroupsTaggingAPIClient } from '@aws-sdk/client-resource-groups-tagging-api';
import { UserError } from '../../../../domain/errors.js';
import type { PlaceInventory, PlaceListing } from '../../../../domain/estate/scope-listing.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { cloudOfFeed } from '../../../../domain/watch/feed.js';
import type { Scope } from '../../../../domain/watch/scope.js';
import { globalRegion, isGlobalService } from '../audit/resource-match.js';
import { withClient, type AwsClients } from '../clients.js';
import { describeAwsFailure, isDenied } from '../failures.js';
import { awsScope } from '../settings.js';
import { fromArn, type ListedArn } from './listed-arns.js';
import { noteLiveFacts } from './live-facts.js';
import { feedOf } from './names.js';

const GLOBAL = 'global';
/** With a page of 1,000, which is the most, Resource Explorer gives no token for the next page. */
const EXPLORER_PAGE = 999;
const TAGGING_PAGE = 100;
const EXPLORER_RIGHTS = 'resource-explorer-2:ListIndexes, GetIndex, GetDefaultView, GetView and Search';

interface Place {
  account: string;
  /** A region, or `global`. */
  name: string;
  /** The region that answers for it. */
  region: string;
}

interface Entries {
  entries: ListedArn[];
  isCut: boolean;
}

class PlaceReader {
  private readonly options: { abortSignal?: AbortSignal };

  constructor(
    private readonly clients: AwsClients,
    private readonly place: Place,
    private readonly most: number,
    private readonly signal?: AbortSignal,
  ) {
    this.options = { abortSignal: signal };
  }

  async list(): Promise<PlaceListing> {
    const { clients, place, signal } = this;
    const explored = await this.fromExplorer().catch((error: unknown) => {
      signal?.throwIfAborted();
      const why = describeAwsFailure(error, 'Resource Explorer', EXPLORER_RIGHTS);
      if (isDenied(error)) return why;
      throw new UserError(why);
    });
    const isTagged = typeof explored === 'string';
    const { entries, isCut } = isTagged ? await this.fromTags() : explored;
    // Either inventory may give a resource twice while it changes.
    const distinct = [...new Map(entries.map((entry) => [entry.arn, entry])).values()];
    const resources = distinct.map((entry) => ({
      ...fromArn(entry, place.name),
      ...(isTagged && entry.tagKeys.length === 0 && { note: 'it has no tags left, as a deleted resource has none' }),
    }));
    const problems = await noteLiveFacts(resources, clients, place.region, signal);
    const unseen = place.name === GLOBAL ? ', nor any IAM user or role' : '';
    return {
      source: isTagged ? 'the tagging API' : 'Resource Explorer',
      resources: resources.map((resource) => ({ ...resource, kind: undefined })),
      gaps: isTagged
        ? [`The tagging API cannot see a resource that was never tagged${unseen}. It was used because ${explored}.`]
        : ['Resource Explorer lists only the types that it supports, and learns of each change with a delay.'],
      problems: unique(problems),
      isCut,
    };
  }

  /** Gives the reason instead, if Resource Explorer would show only a part of the place. */
  private async fromExplorer(): Promise<Entries | string> {
    const { name, region } = this.place;
    const indexes = await this.withExplorer(region, async (client) => {
      const found: Index[] = [];
      for await (const page of paginateListIndexes({ client }, {}, this.options)) found.push(...(page.Indexes ?? []));
      return found;
    }).catch((error: unknown) => {
      // Not every region and partition has the service.
      this.signal?.throwIfAborted();
      return describeAwsFailure(error, 'Resource Explorer', EXPLORER_RIGHTS);
    });
    if (typeof indexes === 'string') return indexes;
    // An aggregator has only what the other regions' indexes send it.
    if (!indexes.some(({ Region }) => Region === region)) return `Resource Explorer has no index in ${region}`;
    const { State } = await this.withExplorer(region, (client) => client.send(new GetIndexCommand({}), this.options));
    if (State !== 'ACTIVE') return `Resource Explorer's index in ${region} is not ready`;

    const aggregator = indexes.find(({ Type }) => Type === 'AGGREGATOR')?.Region;
    for (const asked of unique([region, aggregator ?? region])) {
      const listed = await this.withExplorer(asked, (client) => this.fromDefaultView(client));
      // The reader's own role is always there to be found.
      if (listed && (name !== GLOBAL || listed.entries.length)) return listed;
    }
    return `no default view of Resource Explorer shows all of ${name} with its tags`;
  }

  /** Undefined if the view has a filter, or lacks the tags that tell what a service made. */
  private async fromDefaultView(client: ResourceExplorer2Client): Promise<Entries | undefined> {
    const { account, name } = this.place;
    const { ViewArn } = await client.send(new GetDefaultViewCommand({}), this.options).catch((error: unknown) => {
      if ((error as Error).name === 'ResourceNotFoundException') return { ViewArn: undefined };
      throw error;
    });
    if (!ViewArn) return undefined;
    const { View } = await client.send(new GetViewCommand({ ViewArn }), this.options);
    if (View?.Filters?.FilterString || !View?.IncludedProperties?.some(({ Name }) => Name === 'tags')) return undefined;

    // A view may be of a whole organisation.
    const request = { ViewArn, Filters: { FilterString: `region:${name} accountid:${account}` } };
    const entries: ListedArn[] = [];
    for await (const page of paginateListResources({ client, pageSize: EXPLORER_PAGE }, request, this.options)) {
      for (const { Arn: arn, Properties = [] } of page.Resources ?? []) {
        const tags = [(Properties.find(({ Name }) => Name === 'tags')?.Data ?? []) as Json].flat();
        if (arn) entries.push({ arn, tagKeys: tags.map((tag) => textOf(tag, 'Key')) });
      }
      if (page.NextToken && entries.length >= this.most) return { entries, isCut: true };
    }
    return { entries, isCut: false };
  }

  private async fromTags(): Promise<Entries> {
    const { name, region } = this.place;
    const settings = this.clients.settingsFor('RESOURCE_GROUPS_TAGGING_API', region);
    const read = async (client: ResourceGroupsTaggingAPIClient): Promise<Entries> => {
      const entries: ListedArn[] = [];
      let seen = 0;
      for await (const page of paginateGetResources({ client, pageSize: TAGGING_PAGE }, {}, this.options)) {
        for (const { ResourceARN: arn = '', Tags = [] } of page.ResourceTagMappingList ?? []) {
          seen += 1;
          if (isGlobalService(arn.split(':')[2] ?? '') === (name === GLOBAL))
            entries.push({ arn, tagKeys: Tags.map(({ Key = '' }) => Key) });
        }
        if (page.PaginationToken && seen >= this.most) return { entries, isCut: true };
      }
      return { entries, isCut: false };
    };
    return withClient(new ResourceGroupsTaggingAPIClient(settings), read).catch((error: unknown) => {
      this.signal?.throwIfAborted();
      throw new UserError(describeAwsFailure(error, 'the tagging API', 'tag:GetResources'));
    });
  }

  private withExplorer<T>(region: string, work: (client: ResourceExplorer2Client) => Promise<T>): Promise<T> {
    return withClient(new ResourceExplorer2Client(this.clients.settingsFor('RESOURCE_EXPLORER_2', region)), work);
  }
}

/** One inventory for each of the scope's regions, in each account in which the state has resources. */
export async function awsInventories(
  clients: AwsClients,
  scope: Scope,
  indexed: string[],
  signal?: AbortSignal,
): Promise<PlaceInventory[]> {
  const names = unique(awsScope.read(scope).regions);
  const caller = await clients
    .caller(
      signal,
      names.find((name) => name !== GLOBAL),
    )
    .catch((error: unknown) => {
      signal?.throwIfAborted();
      throw new UserError(describeAwsFailure(error, 'AWS', 'sts:GetCallerIdentity'));
    });
  const ofState = indexed.flatMap((feed) => (cloudOfFeed(feed) === 'aws' ? (feed.split('.')[1] ?? []) : []));
  const accounts = ofState.length ? unique(ofState) : [caller.account];
  return accounts.flatMap((account) =>
    names.map((name): PlaceInventory => {
      const region = name === GLOBAL ? globalRegion([], caller.arn.split(':')[1]) : name;
      return {
        label: `${name === GLOBAL ? 'the global services' : name} of account ${account}`,
        feed: feedOf(account, region),
        scopeList: 'regions',
        reader: caller.arn.replace(/(:assumed-role\/[^/]+)\/.*/, '$1'),
        list: (most, listSignal) =>
          account === caller.account
            ? new PlaceReader(clients, { account, name, region }, most, listSignal).list()
            : Promise.reject(new UserError(`the worker reads account ${caller.account}; set aws.roleArn`)),
      };
    }),
  );
}

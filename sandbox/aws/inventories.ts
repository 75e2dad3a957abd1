// Resource Explorer and the tagging API, as their API references describe them. moto has no Resource Explorer, and its
// tagging API forgets a resource when it is deleted, which AWS's does not.
import * as ec2 from '@aws-sdk/client-ec2';
import * as iam from '@aws-sdk/client-iam';
import {
  CloudWatchLogsClient,
  DescribeLogGroupsCommand,
  ListTagsForResourceCommand,
} from '@aws-sdk/client-cloudwatch-logs';
import { GetBucketTaggingCommand, ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import { ListQueuesCommand, ListQueueTagsCommand, SQSClient } from '@aws-sdk/client-sqs';
import { textOf } from '../../src/domain/estate/tracked.js';
import { field, type Json, type JsonObject } from '../../src/domain/json.js';
import type { ApiCall } from './calls.js';
import { ACCOUNT, type credentialsOf } from './identities.js';

export interface Entry {
  arn: string;
  /** `global` for IAM. */
  region: string;
  tags: Record<string, string>;
}

type Answer = [status: number, body: object];
type Tags = { Key?: string; Value?: string }[];

interface Settings {
  endpoint: string;
  region: string;
  credentials: ReturnType<typeof credentialsOf>;
}

const GLOBAL_REGION = 'us-east-1';
const LARGEST_EXPLORER_PAGE = 1000;
const LARGEST_TAGGING_PAGE = 100;

const tagsOf = (tags: Tags = []): Entry['tags'] =>
  Object.fromEntries(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
const asPairs = ({ tags }: Entry): Tags => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
const failure = (status: number, type: string): Answer => [status, { __type: type, Message: type }];

async function ec2Entries(settings: Settings): Promise<Entry[]> {
  const client = new ec2.EC2Client(settings);
  const { region } = settings;
  const of = <T extends { Tags?: Tags; TagSet?: Tags }>(kind: string, id: keyof T, items: T[] = []): Entry[] =>
    items.map((item) => ({
      arn: `arn:aws:ec2:${region}:${ACCOUNT}:${kind}/${String(item[id])}`,
      region,
      tags: tagsOf(item.Tags ?? item.TagSet),
    }));
  const { Reservations = [] } = await client.send(new ec2.DescribeInstancesCommand());
  return [
    ...of('vpc', 'VpcId', (await client.send(new ec2.DescribeVpcsCommand())).Vpcs),
    ...of('subnet', 'SubnetId', (await client.send(new ec2.DescribeSubnetsCommand())).Subnets),
    ...of('security-group', 'GroupId', (await client.send(new ec2.DescribeSecurityGroupsCommand())).SecurityGroups),
    ...of(
      'security-group-rule',
      'SecurityGroupRuleId',
      (await client.send(new ec2.DescribeSecurityGroupRulesCommand())).SecurityGroupRules,
    ),
    ...of('route-table', 'RouteTableId', (await client.send(new ec2.DescribeRouteTablesCommand())).RouteTables),
    ...of('network-acl', 'NetworkAclId', (await client.send(new ec2.DescribeNetworkAclsCommand())).NetworkAcls),
    ...of(
      'internet-gateway',
      'InternetGatewayId',
      (await client.send(new ec2.DescribeInternetGatewaysCommand())).InternetGateways,
    ),
    ...of('natgateway', 'NatGatewayId', (await client.send(new ec2.DescribeNatGatewaysCommand())).NatGateways),
    ...of('elastic-ip', 'AllocationId', (await client.send(new ec2.DescribeAddressesCommand())).Addresses),
    ...of(
      'network-interface',
      'NetworkInterfaceId',
      (await client.send(new ec2.DescribeNetworkInterfacesCommand())).NetworkInterfaces,
    ),
    ...of('volume', 'VolumeId', (await client.send(new ec2.DescribeVolumesCommand())).Volumes),
    ...of('dhcp-options', 'DhcpOptionsId', (await client.send(new ec2.DescribeDhcpOptionsCommand())).DhcpOptions),
    ...of('vpc-flow-log', 'FlowLogId', (await client.send(new ec2.DescribeFlowLogsCommand())).FlowLogs),
    ...of(
      'instance',
      'InstanceId',
      Reservations.flatMap(({ Instances = [] }) => Instances),
    ),
  ];
}

async function namedEntries(settings: Settings): Promise<Entry[]> {
  const { region } = settings;
  const entries: Entry[] = [];
  const s3 = new S3Client({ ...settings, forcePathStyle: true });
  for (const { Name: Bucket } of region === GLOBAL_REGION
    ? ((await s3.send(new ListBucketsCommand())).Buckets ?? [])
    : []) {
    const tagging = await s3.send(new GetBucketTaggingCommand({ Bucket })).catch(() => undefined);
    entries.push({ arn: `arn:aws:s3:::${Bucket ?? ''}`, region, tags: tagsOf(tagging?.TagSet) });
  }
  const sqs = new SQSClient({ ...settings, useQueueUrlAsEndpoint: false });
  for (const QueueUrl of (await sqs.send(new ListQueuesCommand())).QueueUrls ?? []) {
    const { Tags: tags = {} } = await sqs.send(new ListQueueTagsCommand({ QueueUrl }));
    entries.push({ arn: `arn:aws:sqs:${region}:${ACCOUNT}:${QueueUrl.replace(/.*\//, '')}`, region, tags });
  }
  const logs = new CloudWatchLogsClient(settings);
  for (const { logGroupName = '' } of (await logs.send(new DescribeLogGroupsCommand())).logGroups ?? []) {
    const arn = `arn:aws:logs:${region}:${ACCOUNT}:log-group:${logGroupName}`;
    const { tags = {} } = await logs.send(new ListTagsForResourceCommand({ resourceArn: arn }));
    entries.push({ arn, region, tags });
  }
  return entries;
}

async function iamEntries(settings: Settings): Promise<Entry[]> {
  const client = new iam.IAMClient(settings);
  const all: { Arn?: string; Tags?: Tags }[] = [
    ...((await client.send(new iam.ListRolesCommand())).Roles ?? []),
    ...((await client.send(new iam.ListUsersCommand())).Users ?? []),
    ...((await client.send(new iam.ListGroupsCommand())).Groups ?? []),
    ...((await client.send(new iam.ListPoliciesCommand({ Scope: 'Local' }))).Policies ?? []),
    ...((await client.send(new iam.ListInstanceProfilesCommand())).InstanceProfiles ?? []),
  ];
  return all.map(({ Arn = '', Tags: tags }) => ({ arn: Arn, region: 'global', tags: tagsOf(tags) }));
}

/** Both inventories of one account. They show what was there when `crawl` last ran, and so they lag as AWS's do. */
export class Inventories {
  entries: Entry[] = [];
  /** Resource Explorer's indexes, by region. */
  readonly indexes = new Map<string, { Type: 'LOCAL' | 'AGGREGATOR'; State: string }>();
  /** The default views, by region. */
  readonly views = new Map<string, { filter?: string; hasTags: boolean }>();
  /** After this many more pages, each request for one is throttled. */
  pagesLeft = Infinity;

  /** `settingsFor` reaches moto itself, so that a crawl leaves nothing in the trail. */
  constructor(private readonly settingsFor: (region: string) => Settings) {}

  /** As Resource Explorer's quick set-up does. */
  turnOnExplorer(region = GLOBAL_REGION): void {
    this.indexes.set(region, { Type: 'AGGREGATOR', State: 'ACTIVE' });
    this.views.set(region, { hasTags: true });
  }

  async crawl(region = GLOBAL_REGION): Promise<void> {
    const settings = this.settingsFor(region);
    const found = [...(await ec2Entries(settings)), ...(await namedEntries(settings)), ...(await iamEntries(settings))];
    this.entries = [...this.entries.filter((entry) => ![region, 'global'].includes(entry.region)), ...found];
  }

  /** Undefined for a call of another service. */
  answer({ service, name, region, parameters }: ApiCall): Answer | undefined {
    if (service === 'tagging' && name === 'GetResources') return this.getResources(region, parameters);
    if (service !== 'resource-explorer-2') return undefined;
    if (name === 'ListIndexes')
      return [200, { Indexes: [...this.indexes].map(([Region, { Type }]) => ({ Region, Type })) }];
    const index = this.indexes.get(region);
    const view = this.views.get(region);
    const ViewArn = `arn:aws:resource-explorer-2:${region}:${ACCOUNT}:view/all-resources/0`;
    if (!index) return failure(404, 'ResourceNotFoundException');
    if (name === 'GetIndex') return [200, index];
    if (name === 'GetDefaultView') return [200, view ? { ViewArn } : {}];
    if (!view) return failure(401, 'UnauthorizedException');
    if (name === 'ListResources') return this.listResources(region, parameters);
    const IncludedProperties = view.hasTags ? [{ Name: 'tags' }] : [];
    return [200, { View: { ViewArn, IncludedProperties, Filters: { FilterString: view.filter ?? '' } } }];
  }

  private listResources(region: string, request: JsonObject): Answer {
    const filter = textOf(field(request, 'Filters'), 'FilterString');
    const reached = this.indexes.get(region)?.Type === 'AGGREGATOR' ? [...this.indexes.keys()] : [region];
    const isWanted = (entry: Entry): boolean =>
      reached.includes(entry.region === 'global' ? GLOBAL_REGION : entry.region) &&
      filter.split(' ').every((term) => ['', `region:${entry.region}`, `accountid:${ACCOUNT}`].includes(term));
    const size = Number(request.MaxResults ?? LARGEST_TAGGING_PAGE);
    if (size > LARGEST_EXPLORER_PAGE) return failure(400, 'ValidationException');
    return this.page(this.entries.filter(isWanted), request.NextToken, size, (entries, next) => ({
      Resources: entries.map((entry) => ({
        Arn: entry.arn,
        OwningAccountId: ACCOUNT,
        Region: entry.region,
        Properties: asPairs(entry).length ? [{ Name: 'tags', Data: asPairs(entry) }] : [],
      })),
      // The reference says so in a note on `NextToken`.
      ...(next && size < LARGEST_EXPLORER_PAGE && { NextToken: next }),
    }));
  }

  private getResources(region: string, request: JsonObject): Answer {
    const isListed = (entry: Entry): boolean =>
      (entry.region === 'global' ? GLOBAL_REGION : entry.region) === region &&
      asPairs(entry).length > 0 &&
      !/:iam::\d+:(?:role|user)\//.test(entry.arn);
    const size = Number(request.resourcesPerPage ?? LARGEST_TAGGING_PAGE);
    if (size > LARGEST_TAGGING_PAGE) return failure(400, 'InvalidParameterException');
    return this.page(this.entries.filter(isListed), request.paginationToken, size, (entries, next) => ({
      ResourceTagMappingList: entries.map((entry) => ({ ResourceARN: entry.arn, Tags: asPairs(entry) })),
      PaginationToken: next,
    }));
  }

  private page(
    all: Entry[],
    token: Json | undefined,
    size: number,
    write: (entries: Entry[], next: string) => object,
  ): Answer {
    if (this.pagesLeft-- <= 0) return failure(429, 'ThrottlingException');
    const start = Number(token ?? 0);
    return [200, write(all.slice(start, start + size), start + size < all.length ? String(start + size) : '')];
  }
}

// An inventory does not say which resources are defaults, parts of others or already deleted. EC2 and S3 do.
import {
  DescribeAddressesCommand,
  EC2Client,
  paginateDescribeInstances,
  paginateDescribeInternetGateways,
  paginateDescribeNatGateways,
  paginateDescribeNetworkAcls,
  paginateDescribeNetworkInterfaces,
  paginateDescribeRouteTables,
  paginateDescribeSecurityGroupRules,
  paginateDescribeSecurityGroups,
  paginateDescribeSubnets,
  paginateDescribeVolumes,
  paginateDescribeVpcEndpoints,
  paginateDescribeVpcs,
  type Vpc,
} from '@aws-sdk/client-ec2';
import pLimit from 'p-limit';
import type { Inventoried, SetApart } from '../../../../domain/estate/scope-listing.js';
import { groupBy } from '../../../../domain/lists.js';
import { allOf, withClient, type AwsClients } from '../clients.js';
import { describeAwsFailure } from '../failures.js';
import type { AwsInventoried } from './listed-arns.js';
import { probePresence } from './presence.js';

const PAGE_SIZE = 100;
const LARGE_PAGE_SIZE = 500;
const PARALLEL_PROBES = 8;

const DELETED: SetApart = { as: 'deleted', why: 'it has been deleted, and the inventory still lists it' };

/** `parts` are the ids of what it made for itself, and that does not say so. */
type Facts = Partial<Pick<Inventoried, 'name' | 'partOf' | 'apart'>> & { parts?: (string | undefined)[] };
type Described = [id: string | undefined, facts: Facts];

interface Asking {
  client: EC2Client;
  options: { abortSignal?: AbortSignal };
  vpcs: () => Promise<Vpc[]>;
}

const madeByAws = (isMade: unknown, why: string): Facts => (isMade ? { apart: { as: 'made-by-cloud', why } } : {});
const ofDefaultVpc = (isOf: unknown): Facts => madeByAws(isOf, 'it is the default VPC, or came with it');
const partOf = (whole: string | false | undefined): Facts => (whole ? { partOf: whole } : {});
const unlessEnded = (state: string | undefined, facts: Facts = {}): Facts =>
  /^(?:terminated|shutting-down|delet(?:ed|ing)|failed)$/i.test(state ?? '') ? { apart: DELETED } : facts;

const paged = (client: EC2Client, pageSize = LARGE_PAGE_SIZE): { client: EC2Client; pageSize: number } => ({
  client,
  pageSize,
});

/** Each describes all of a region's resources of one kind, so that one which is missing has been deleted. */
const DESCRIBERS: Record<string, { call: string; describe: (asking: Asking) => Promise<Described[]> }> = {
  'ec2:vpc': {
    call: 'DescribeVpcs',
    describe: async ({ vpcs }) => (await vpcs()).map((vpc) => [vpc.VpcId, ofDefaultVpc(vpc.IsDefault)]),
  },
  'ec2:subnet': {
    call: 'DescribeSubnets',
    describe: ({ client, options }) =>
      allOf(paginateDescribeSubnets(paged(client), {}, options), (page) =>
        page.Subnets?.map((subnet) => [subnet.SubnetId, ofDefaultVpc(subnet.DefaultForAz)]),
      ),
  },
  'ec2:internet-gateway': {
    call: 'DescribeInternetGateways',
    async describe({ client, options, vpcs }) {
      const usual = (await vpcs()).find(({ IsDefault }) => IsDefault)?.VpcId;
      return allOf(paginateDescribeInternetGateways(paged(client), {}, options), (page) =>
        page.InternetGateways?.map(({ InternetGatewayId, Attachments = [] }) => [
          InternetGatewayId,
          ofDefaultVpc(usual && Attachments.some(({ VpcId }) => VpcId === usual)),
        ]),
      );
    },
  },
  'ec2:security-group': {
    call: 'DescribeSecurityGroups',
    describe: ({ client, options }) =>
      allOf(paginateDescribeSecurityGroups(paged(client), {}, options), (page) =>
        page.SecurityGroups?.map(({ GroupId, GroupName = '', VpcId }) => [
          GroupId,
          { name: GroupName, ...partOf(GroupName === 'default' && VpcId) },
        ]),
      ),
  },
  'ec2:security-group-rule': {
    call: 'DescribeSecurityGroupRules',
    describe: ({ client, options }) =>
      allOf(paginateDescribeSecurityGroupRules(paged(client), {}, options), (page) =>
        page.SecurityGroupRules?.map((rule) => [rule.SecurityGroupRuleId, partOf(rule.GroupId)]),
      ),
  },
  'ec2:route-table': {
    call: 'DescribeRouteTables',
    describe: ({ client, options }) =>
      allOf(paginateDescribeRouteTables(paged(client, PAGE_SIZE), {}, options), (page) =>
        page.RouteTables?.map(({ RouteTableId, VpcId, Associations = [] }) => [
          RouteTableId,
          partOf(Associations.some(({ Main }) => Main) && VpcId),
        ]),
      ),
  },
  'ec2:network-acl': {
    call: 'DescribeNetworkAcls',
    describe: ({ client, options }) =>
      allOf(paginateDescribeNetworkAcls(paged(client), {}, options), (page) =>
        page.NetworkAcls?.map((acl) => [acl.NetworkAclId, partOf(acl.IsDefault && acl.VpcId)]),
      ),
  },
  'ec2:natgateway': {
    call: 'DescribeNatGateways',
    describe: ({ client, options }) =>
      allOf(paginateDescribeNatGateways(paged(client), {}, options), (page) =>
        page.NatGateways?.map(({ NatGatewayId, State, NatGatewayAddresses = [] }) => [
          NatGatewayId,
          unlessEnded(State, { parts: NatGatewayAddresses.map((address) => address.NetworkInterfaceId) }),
        ]),
      ),
  },
  'ec2:vpc-endpoint': {
    call: 'DescribeVpcEndpoints',
    describe: ({ client, options }) =>
      allOf(paginateDescribeVpcEndpoints(paged(client), {}, options), (page) =>
        page.VpcEndpoints?.map(({ VpcEndpointId, State, RequesterManaged, NetworkInterfaceIds: parts }) => [
          VpcEndpointId,
          unlessEnded(State, { parts, ...madeByAws(RequesterManaged, 'a service made it for its own use') }),
        ]),
      ),
  },
  'ec2:instance': {
    call: 'DescribeInstances',
    describe: ({ client, options }) =>
      allOf(paginateDescribeInstances(paged(client), {}, options), (page) =>
        page.Reservations?.flatMap(({ Instances = [] }) => Instances).map(({ InstanceId, State, Operator }) => [
          InstanceId,
          unlessEnded(State?.Name, madeByAws(Operator?.Managed, 'a service made it for its own use')),
        ]),
      ),
  },
  'ec2:volume': {
    call: 'DescribeVolumes',
    describe: ({ client, options }) =>
      allOf(paginateDescribeVolumes(paged(client), {}, options), (page) =>
        page.Volumes?.map(({ VolumeId, State, Attachments = [] }) => [
          VolumeId,
          unlessEnded(State, partOf(Attachments.find((attachment) => attachment.DeleteOnTermination)?.InstanceId)),
        ]),
      ),
  },
  'ec2:network-interface': {
    call: 'DescribeNetworkInterfaces',
    describe: ({ client, options }) =>
      allOf(paginateDescribeNetworkInterfaces(paged(client), {}, options), (page) =>
        page.NetworkInterfaces?.map(
          ({ NetworkInterfaceId, Attachment = {}, RequesterManaged, InterfaceType = 'interface' }) => [
            NetworkInterfaceId,
            {
              ...partOf(
                (Attachment.DeleteOnTermination === true || Attachment.DeviceIndex === 0) && Attachment.InstanceId,
              ),
              ...madeByAws(
                RequesterManaged === true || !/^(?:interface|efa)/.test(InterfaceType),
                'a service made it for its own use',
              ),
            },
          ],
        ),
      ),
  },
  'ec2:elastic-ip': {
    call: 'DescribeAddresses',
    async describe({ client, options }) {
      const { Addresses = [] } = await client.send(new DescribeAddressesCommand({}), options);
      return Addresses.map((address) => [
        address.AllocationId,
        madeByAws(address.ServiceManaged, 'a service made it for its own use'),
      ]);
    },
  },
};

/** Every region has one set of DHCP options that AWS made, and a new VPC gets it. Only the default VPC shows which. */
async function noteDefaultOptions(sets: AwsInventoried[], { vpcs }: Asking): Promise<void> {
  const all = await vpcs();
  const usual = all.find(({ IsDefault }) => IsDefault)?.DhcpOptionsId;
  for (const set of sets) {
    if (usual !== undefined) Object.assign(set, ofDefaultVpc(set.id === usual));
    else set.apart ??= { as: 'not-checked', why: "it may be the region's default set of DHCP options" };
  }
}

async function noteEc2Facts(byKind: Map<string, AwsInventoried[]>, asking: Asking): Promise<string[]> {
  const problems: string[] = [];
  const wholes = new Map<string | undefined, string>();
  for (const [kind, resources] of byKind) {
    const describer = Object.hasOwn(DESCRIBERS, kind) ? DESCRIBERS[kind] : undefined;
    try {
      if (kind === 'ec2:dhcp-options') await noteDefaultOptions(resources, asking);
      if (!describer) continue;
      const described = new Map(await describer.describe(asking));
      for (const resource of resources) {
        const { parts = [], ...facts } = described.get(resource.id) ?? { apart: DELETED };
        Object.assign(resource, facts);
        for (const part of parts) wholes.set(part, resource.id);
      }
    } catch (error) {
      asking.options.abortSignal?.throwIfAborted();
      problems.push(describeAwsFailure(error, 'EC2', `ec2:${describer?.call ?? 'DescribeVpcs'}`));
      for (const resource of resources)
        resource.apart ??= { as: 'not-checked', why: 'EC2 did not say whether it is a default, a part or deleted' };
    }
  }
  for (const part of byKind.get('ec2:network-interface') ?? []) part.partOf ??= wholes.get(part.id);
  return problems;
}

/** Adds the facts to the resources themselves, and returns what could not be asked. */
export async function noteLiveFacts(
  resources: AwsInventoried[],
  clients: AwsClients,
  region: string,
  abortSignal?: AbortSignal,
): Promise<string[]> {
  const byKind = groupBy(resources, ({ kind }) => kind);
  const inTurn = pLimit(PARALLEL_PROBES);
  // This needs no right: S3 says that a bucket is gone to anybody who asks.
  const probe = async (bucket: AwsInventoried): Promise<void> => {
    if ((await probePresence(clients, { ...bucket, feed: '' }, region, abortSignal)) === 'gone') bucket.apart = DELETED;
  };
  await Promise.all((byKind.get('s3:') ?? []).map((bucket) => inTurn(probe, bucket)));
  return withClient(new EC2Client(clients.settingsFor('EC2', region)), (client) => {
    const options = { abortSignal };
    let vpcs: Promise<Vpc[]> | undefined;
    const describeVpcs = (): Promise<Vpc[]> =>
      allOf(paginateDescribeVpcs(paged(client), {}, options), (page) => page.Vpcs);
    return noteEc2Facts(byKind, { client, options, vpcs: () => (vpcs ??= describeVpcs()) });
  });
}

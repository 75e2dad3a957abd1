import {
  paginateDescribeInstances,
  paginateDescribeInternetGateways,
  paginateDescribeNatGateways,
  paginateDescribeNetworkAcls,
  paginateDescribeNetworkInterfaces,
  paginateDescribeRouteTables,
  paginateDescribeSecurityGroups,
  paginateDescribeSubnets,
  paginateDescribeVpcEndpoints,
  type EC2Client,
  type NetworkInterface,
  type Tag,
} from '@aws-sdk/client-ec2';
import type { ListedResource } from '../../../../domain/estate/contents.js';
import { ownerKey } from './names.js';

/** The container to list: the name of its EC2 filter, and its id. */
export interface Within {
  client: EC2Client;
  name: 'vpc-id' | 'subnet-id' | 'group-id';
  id: string;
  abortSignal: AbortSignal | undefined;
}

const tag = (tags: Tag[] = [], key: string): string => tags.find(({ Key }) => Key === key)?.Value ?? '';

/** EC2 refuses to delete a container that is in use, so everything in it blocks the destroy. */
function blockingResource(type: string, id = '', tags: Tag[] = [], owners: string[] = []): ListedResource {
  const managers = [
    ownerKey('asg', tag(tags, 'aws:autoscaling:groupName')),
    ownerKey('eks', tag(tags, 'aws:eks:cluster-name')),
  ];
  const name = tag(tags, 'Name') || undefined;
  return {
    id,
    key: id,
    type,
    name,
    effect: 'blocks',
    holdsData: type === 'aws_instance',
    owners: [...owners, ...managers],
  };
}

async function all<Page>(
  pages: AsyncIterable<Page>,
  thingsIn: (page: Page) => ListedResource[],
): Promise<ListedResource[]> {
  const things: ListedResource[] = [];
  for await (const page of pages) things.push(...thingsIn(page));
  return things;
}

/** A network interface names its owner only in its description. */
const DESCRIBED_OWNERS: [RegExp, (name: string) => string][] = [
  [/\b((?:nat|vpce|fsmt|tgw-attach)-[0-9a-f]{8,17})\b/, String],
  [/^ELB (\S+)$/, (name) => ownerKey('elb', name)],
  [/^AWS Lambda VPC ENI-(.+?)(?:-[0-9a-f]{8}-[0-9a-f-]{27})?$/, (name) => ownerKey('lambda', name)],
  [/^Amazon EKS (\S+)$/, (name) => ownerKey('eks', name)],
  [/^ElastiCache (\S+)$/, (name) => ownerKey('elasticache', name)],
];

function interfaceThing({
  NetworkInterfaceId,
  Description = '',
  Attachment,
  TagSet,
}: NetworkInterface): ListedResource {
  const described = DESCRIBED_OWNERS.flatMap(
    ([pattern, keyOf]) => pattern.exec(Description)?.slice(1).map(keyOf) ?? [],
  );
  const found = blockingResource('aws_network_interface', NetworkInterfaceId, TagSet, [
    Attachment?.InstanceId ?? '',
    ...described,
  ]);
  return { ...found, note: Description || undefined };
}

function inUse({ client, name, id, abortSignal }: Within): Promise<ListedResource[]>[] {
  const filter = (Name: string): { Filters: { Name: string; Values: string[] }[] } => ({
    Filters: [{ Name, Values: [id] }],
  });
  const interfaces = all(paginateDescribeNetworkInterfaces({ client }, filter(name), { abortSignal }), (page) =>
    (page.NetworkInterfaces ?? []).map(interfaceThing),
  );
  const instances = all(
    paginateDescribeInstances({ client }, filter(name === 'group-id' ? 'instance.group-id' : name), { abortSignal }),
    ({ Reservations = [] }) =>
      Reservations.flatMap(({ Instances = [] }) => Instances)
        .filter(({ State }) => State?.Name !== 'terminated')
        .map(({ InstanceId, Tags }) => blockingResource('aws_instance', InstanceId, Tags)),
  );
  if (name === 'group-id') return [instances, interfaces];
  const gateways = all(
    paginateDescribeNatGateways({ client }, { Filter: filter(name).Filters }, { abortSignal }),
    ({ NatGateways = [] }) =>
      NatGateways.filter(({ State }) => State !== 'deleted' && State !== 'failed').map(({ NatGatewayId, Tags }) =>
        blockingResource('aws_nat_gateway', NatGatewayId, Tags),
      ),
  );
  return [instances, gateways, interfaces];
}

/** Lists a VPC's parts, except the default group, route table and ACL, which are created and deleted with it. */
function partsOfVpc({ client, id, abortSignal }: Within): Promise<ListedResource[]>[] {
  const query = (Name = 'vpc-id'): { Filters: { Name: string; Values: string[] }[] } => ({
    Filters: [{ Name, Values: [id] }],
  });
  const options = { abortSignal };
  return [
    all(paginateDescribeSubnets({ client }, query(), options), ({ Subnets = [] }) =>
      Subnets.map(({ SubnetId, Tags }) => blockingResource('aws_subnet', SubnetId, Tags)),
    ),
    all(paginateDescribeSecurityGroups({ client }, query(), options), ({ SecurityGroups = [] }) =>
      SecurityGroups.filter(({ GroupName }) => GroupName !== 'default').map(({ GroupId, GroupName, Tags }) => ({
        ...blockingResource('aws_security_group', GroupId, Tags),
        name: GroupName,
      })),
    ),
    all(paginateDescribeRouteTables({ client }, query(), options), ({ RouteTables = [] }) =>
      RouteTables.filter(({ Associations = [] }) => !Associations.some(({ Main }) => Main)).map(
        ({ RouteTableId, Tags }) => blockingResource('aws_route_table', RouteTableId, Tags),
      ),
    ),
    all(paginateDescribeNetworkAcls({ client }, query(), options), ({ NetworkAcls = [] }) =>
      NetworkAcls.filter(({ IsDefault }) => !IsDefault).map(({ NetworkAclId, Tags }) =>
        blockingResource('aws_network_acl', NetworkAclId, Tags),
      ),
    ),
    all(
      paginateDescribeInternetGateways({ client }, query('attachment.vpc-id'), options),
      ({ InternetGateways = [] }) =>
        InternetGateways.map(({ InternetGatewayId, Tags }) =>
          blockingResource('aws_internet_gateway', InternetGatewayId, Tags),
        ),
    ),
    all(paginateDescribeVpcEndpoints({ client }, query(), options), ({ VpcEndpoints = [] }) =>
      VpcEndpoints.filter(({ State = '' }) => State.toLowerCase() !== 'deleted').map(({ VpcEndpointId, Tags }) =>
        blockingResource('aws_vpc_endpoint', VpcEndpointId, Tags),
      ),
    ),
  ];
}

export async function networkContents(within: Within): Promise<ListedResource[]> {
  const things = (
    await Promise.all([...inUse(within), ...(within.name === 'vpc-id' ? partsOfVpc(within) : [])])
  ).flat();
  const listed = new Set(things.map(({ key }) => key));
  // An instance's network interfaces are not listed again beside the instance.
  return things.filter(({ owners = [] }) => !owners.some((owner) => listed.has(owner)));
}

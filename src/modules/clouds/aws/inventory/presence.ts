import {
  DescribeAddressesCommand,
  DescribeInstancesCommand,
  DescribeInternetGatewaysCommand,
  DescribeNatGatewaysCommand,
  DescribeRouteTablesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  DescribeVolumesCommand,
  DescribeVpcsCommand,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { HeadBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { leavesOf, type Json } from '../../../../domain/json.js';
import type { Presence, Probed } from '../../../../domain/watch/feed.js';
import { isControllerTag } from '../audit/creation-table.js';
import { withClient, type AwsClients } from '../clients.js';

type Describe = (
  client: EC2Client,
  ids: string[],
  options: { abortSignal?: AbortSignal },
) => Promise<unknown[] | undefined>;

const DESCRIBE = new Map<string, Describe>(
  Object.entries({
    aws_vpc: async (ec2, VpcIds, options) => (await ec2.send(new DescribeVpcsCommand({ VpcIds }), options)).Vpcs,
    aws_subnet: async (ec2, SubnetIds, options) =>
      (await ec2.send(new DescribeSubnetsCommand({ SubnetIds }), options)).Subnets,
    aws_security_group: async (ec2, GroupIds, options) =>
      (await ec2.send(new DescribeSecurityGroupsCommand({ GroupIds }), options)).SecurityGroups,
    aws_route_table: async (ec2, RouteTableIds, options) =>
      (await ec2.send(new DescribeRouteTablesCommand({ RouteTableIds }), options)).RouteTables,
    aws_internet_gateway: async (ec2, InternetGatewayIds, options) =>
      (await ec2.send(new DescribeInternetGatewaysCommand({ InternetGatewayIds }), options)).InternetGateways,
    aws_nat_gateway: async (ec2, NatGatewayIds, options) =>
      (await ec2.send(new DescribeNatGatewaysCommand({ NatGatewayIds }), options)).NatGateways,
    aws_ebs_volume: async (ec2, VolumeIds, options) =>
      (await ec2.send(new DescribeVolumesCommand({ VolumeIds }), options)).Volumes,
    aws_eip: async (ec2, AllocationIds, options) =>
      (await ec2.send(new DescribeAddressesCommand({ AllocationIds }), options)).Addresses,
    aws_instance: async (ec2, InstanceIds, options) =>
      (await ec2.send(new DescribeInstancesCommand({ InstanceIds }), options)).Reservations,
  } satisfies Record<string, Describe>),
);

function presenceIn(described: Json[]): Presence {
  const leaves = leavesOf(described);
  const has = (path: RegExp, value: RegExp): boolean =>
    leaves.some((leaf) => path.test(leaf.keys.join('.')) && value.test(String(leaf.value)));
  if (
    leaves.length === 0 ||
    has(/^(?:State|Instances\.State\.Name)$/, /^(?:terminated|shutting-down|delet(?:ed|ing)|failed)$/)
  )
    return 'gone';
  const isControlled = leaves.some(({ keys, value }) => keys.at(-1) === 'Key' && isControllerTag(String(value)));
  return isControlled ? 'service-made' : 'exists';
}

/** Describes a resource through EC2's API. The result is undefined for another service's type. */
export async function describedByEc2(
  clients: AwsClients,
  { type, id }: Probed,
  region: string,
  abortSignal?: AbortSignal,
): Promise<Json[] | undefined> {
  const describe = DESCRIBE.get(type);
  if (!describe) return undefined;
  const client = new EC2Client(clients.settingsFor('EC2', region));
  const described = await withClient(client, (ec2) => describe(ec2, [id.replace(/^arn:.*\//, '')], { abortSignal }));
  return JSON.parse(JSON.stringify(described ?? [])) as Json[];
}

/**
 * Asks EC2 whether a resource exists, because some, such as spot instances, end with no call in the log. Other
 * services' resources are judged from the log.
 */
export async function probePresence(
  clients: AwsClients,
  resource: Probed,
  region: string,
  abortSignal?: AbortSignal,
): Promise<Presence> {
  const { type, name } = resource;
  try {
    const described = await describedByEc2(clients, resource, region, abortSignal);
    if (described) return presenceIn(described);
    if (type !== 'aws_s3_bucket') return 'unknown';
    const settings = clients.settingsFor('S3', region);
    await withClient(new S3Client({ ...settings, forcePathStyle: settings.endpoint !== undefined }), (s3) =>
      s3.send(new HeadBucketCommand({ Bucket: name }), { abortSignal }),
    );
    return 'exists';
  } catch (error) {
    abortSignal?.throwIfAborted();
    return /NotFound$/.test((error as Error).name) ? 'gone' : 'unknown';
  }
}

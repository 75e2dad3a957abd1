import { textOf, type NamedResource, type Tracked } from '../../../../domain/estate/tracked.js';
import { field, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { ResourceMatch } from '../audit/resource-match.js';
import type { AwsClients } from '../clients.js';

const EC2_ID = /^[a-z]+(?:-[a-z]+)?-[0-9a-f]{8,17}$/;

export function isAwsResource({ type }: { type: string }): boolean {
  return type.startsWith('aws_');
}

export const feedOf = (account: string, region: string): string => `aws.${account}.${region}`;

/** Qualifies a name by its service, because services reuse names such as "app". An empty service matches any. */
export const mentionKey = (service: string, name: string): string => `${service} ${name}`;

export const objectKey = (bucket: string, key: string): string => `s3://${bucket}/${key.replace(/^\/+/, '')}`;

export function recordKey(zone: string, name: string, type: string, set = ''): string {
  const plain = name.toLowerCase().replace(/\.$/, '').replace('\\052', '*');
  return [zone, plain, type, set].filter(Boolean).join('_');
}

/** The key of a resource's manager, for listings that give neither an id nor an ARN for it. */
export const ownerKey = (kind: 'asg' | 'eks' | 'elb' | 'lambda' | 'elasticache', name: string): string =>
  `${kind}:${name}`;

const OTHER_KEYS = new Map<string, (of: (key: string) => string) => string>(
  Object.entries({
    aws_s3_object: (of) => objectKey(of('bucket'), of('key')),
    aws_s3_bucket_object: (of) => objectKey(of('bucket'), of('key')),
    aws_route53_record: (of) => recordKey(of('zone_id'), of('fqdn') || of('name'), of('type'), of('set_identifier')),
    aws_autoscaling_group: (of) => ownerKey('asg', of('name')),
    aws_eks_cluster: (of) => ownerKey('eks', of('name')),
    aws_lb: (of) => ownerKey('elb', of('arn_suffix')),
    aws_alb: (of) => ownerKey('elb', of('arn_suffix')),
    aws_elb: (of) => ownerKey('elb', of('name')),
    aws_lambda_function: (of) => ownerKey('lambda', of('function_name')),
    aws_elasticache_cluster: (of) => ownerKey('elasticache', of('cluster_id')),
  } satisfies Record<string, (of: (key: string) => string) => string>),
);

/** These types are settings of another resource, and their `arn` is that resource's. */
const IS_A_SETTING = /^aws_(?:sns_topic|secretsmanager_secret)_(?:policy|version|rotation|data_protection_policy)$/;

/** These services take a name in any letter case, and do not always give it back as it was written. */
const CASELESS = ['iam', 'rds', 'elasticache', 'redshift'];

/** One spelling for all the ARNs by which a state and an inventory may know a resource. Any other text stays as it is. */
export function inventoryKey(arn: string): string {
  const [start, , service = ''] = arn.split(':');
  if (start !== 'arn') return arn;
  // EC2's ARNs differ in whether they have an account, and in their word for the kind.
  if (service === 'ec2') return /\/([a-z]+(?:-[a-z]+)*-[\da-f]{8,})$/.exec(arn)?.[1] ?? arn;
  // API Gateway's have no account, but some of the provider's do.
  const plain = arn.replace(/:\*$/, '').replace(/(:apigateway:[^:]*:)\d+/, '$1');
  return CASELESS.includes(service) ? plain.toLowerCase() : plain;
}

/** The attributes that name what a resource makes besides itself, and that no block of its own has. */
const MADE_WITH = new Map(
  Object.entries({
    aws_instance: /^root_block_device\.volume_id$/,
    aws_spot_instance_request: /^(?:spot_instance_id|root_block_device\.volume_id)$/,
    aws_ami_copy: /^ebs_block_device\.snapshot_id$/,
    aws_ami_from_instance: /^ebs_block_device\.snapshot_id$/,
    aws_dynamodb_table: /^replica\.arn$/,
    aws_ec2_fleet: /^fleet_instance_set\.instance_ids$/,
    aws_ec2_transit_gateway: /_default_route_table_id$/,
    aws_vpc_ipam: /_default_scope_id$|^default_resource_discovery_/,
    aws_vpn_connection: /^transit_gateway_attachment_id$/,
    aws_eks_cluster: /^vpc_config\.cluster_security_group_id$/,
    aws_directory_service_directory: /^security_group_id$/,
  }),
);

/** An instance shows every attached volume as a block, so only code that has such blocks has made them. */
const INLINE_VOLUMES = /^ebs_block_device\.volume_id$/;

/** The ARN of a type that has no `arn`. An `id` that repeats an argument is the ARN of what the resource configures. */
function otherArnOf({ type, values }: Tracked): string {
  const named = keysOf(values).find((key) => key.endsWith('_arn') && type.endsWith(`_${key.slice(0, -'_arn'.length)}`));
  if (named) return textOf(values, named);
  const id = textOf(values, 'id');
  const isOwn = id.startsWith('arn:') && !keysOf(values).some((key) => key !== 'id' && textOf(values, key) === id);
  return isOwn ? id : '';
}

function inventoryKeysOf(resource: Tracked): string[] {
  const { type, values } = resource;
  if (IS_A_SETTING.test(type)) return [];
  const arn = textOf(values, 'arn') || otherArnOf(resource);
  const patterns = [MADE_WITH.get(type), resource.arguments?.includes('ebs_block_device') ? INLINE_VOLUMES : undefined];
  const made = patterns.some(Boolean)
    ? leavesOf(values).filter(({ keys }) => patterns.some((pattern) => pattern?.test(keys.join('.'))))
    : [];
  const members = leavesOf(field(values, 'member_clusters')).map(({ value }) =>
    arn.replace(/:replicationgroup:.*/, () => `:cluster:${String(value)}`),
  );
  // Each deploy leaves the earlier revisions behind.
  const family = /^(.*(?:-definition\/|:layer:)[^:]+):\d+$/.exec(arn)?.[1] ?? '';
  return [arn, family, ...members, ...made.map(({ value }) => String(value))].filter(Boolean).map(inventoryKey);
}

const PARENT = /_(?:name|id|arn|url)$|^(?:bucket|role|user|group|rule|cluster|repository|qualifier)$/;

function identityOf(values: Json): Record<string, string> {
  return Object.fromEntries(keysOf(values).flatMap((key) => (textOf(values, key) ? [[key, textOf(values, key)]] : [])));
}

/** `account` and `regions` stand in where a resource does not name its own. */
export function nameAwsResources(state: Tracked[], account: string | undefined, regions: string[]): NamedResource[] {
  const matched = state.filter(isAwsResource).map((resource) => ({
    resource,
    match: new ResourceMatch({ type: resource.type, identity: identityOf(resource.values), attributes: [] }),
  }));
  const accounts = unique(
    matched.flatMap(({ match }) => (/^\d{12}$/.test(match.account ?? '') ? match.account : []) ?? []),
  );
  const usual = accounts.length === 1 ? accounts[0] : account;
  return matched.map(({ resource, match }) => {
    const of = (key: string): string => textOf(resource.values, key);
    const owner = /^\d{12}$/.test(match.account ?? '') ? match.account : usual;
    const own = IS_A_SETTING.test(resource.type) ? [] : [of('arn'), EC2_ID.test(of('id')) ? of('id') : ''];
    const place = match.regions(regions);
    // A permission's or a filter's id is unique only under what it belongs to.
    const parents = keysOf(resource.values)
      .filter((key) => PARENT.test(key))
      .map(of);
    const names = {
      id: of('arn') || of('id'),
      claim: `${resource.type.replace(/^aws_(?:default_)?/, '').replace(/^alb/, 'lb')} ${own.find(Boolean) ?? [owner, place, of('id'), ...parents].join(' ')}`,
      keys: [...own, OTHER_KEYS.get(resource.type)?.(of) ?? ''].filter(Boolean),
      listed: inventoryKeysOf(resource),
      mentions: match.names.map((name) => mentionKey(match.service, name)),
      feeds: owner ? place.map((region) => feedOf(owner, region)) : [],
    };
    return { ...resource, names, account: owner };
  });
}

/** The region in which to ask about a resource. In another account or region, a listing succeeds and finds nothing. */
export async function placeToRead(
  clients: AwsClients,
  { names }: NamedResource,
  signal?: AbortSignal,
): Promise<{ region: string } | { notChecked: string }> {
  const [, owner, region] = names.feeds[0]?.split('.') ?? [];
  if (!region || names.feeds.length > 1) return { notChecked: 'its account or region is not known; set aws.regions' };
  const { account } = await clients.caller(signal, region);
  if (account === owner) return { region };
  return { notChecked: `it is in account ${owner ?? ''}, and the worker reads ${account}; set aws.roleArn` };
}

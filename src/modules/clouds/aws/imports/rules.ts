import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { unique } from '../../../../domain/lists.js';
import {
  isTerraformType,
  TAKES_AN_ID,
  type ImportRules,
  type Placement,
  type PlacementRequest,
} from '../../../../domain/provider-code.js';
import { awsScope, awsSettings } from '../settings.js';
import { arnOf, awsImportId, isEc2Id, isGlobalType } from './ids.js';
import { importIdInState } from './state-ids.js';

/** A feed is `aws.ACCOUNT.REGION`. */
const regionOfFeed = (feed: string): string | undefined => feed.split('.')[2];

/** These types configure another resource and have that resource's id or ARN, so nothing should refer to them. */
const IS_A_SETTING = /^aws_(?!iam_policy$).*_(?:policy|association|attachment|version|rotation)$/;

/** `reachable` are the regions that the default provider may reach through a resource's `region` argument. */
function listPlacements<Provider extends { place?: string }>(
  region: string | undefined,
  providers: Provider[],
  reachable: string[],
): Placement<Provider>[] {
  const all = providers.map((provider) => ({ provider }));
  const byArgument = (regions: string[]): Placement<Provider>[] =>
    providers.slice(0, 1).flatMap((provider) => regions.map((other) => ({ provider, region: other })));
  if (!region)
    return [...all, ...byArgument(reachable.filter((other) => !providers.some(({ place }) => place === other)))];
  return [
    ...all.filter(({ provider }) => provider.place === region),
    ...byArgument(reachable.filter((other) => other !== providers[0]?.place)),
    ...all.filter(({ provider }) => !provider.place),
  ];
}

function place<Provider extends { place?: string }>(
  request: PlacementRequest<Provider>,
): Placement<Provider>[] | string | undefined {
  const { target, type, providers, lockedVersion, environment } = request;
  if (!type.startsWith('aws_')) return undefined;
  const region = arnOf(target.id)?.region || regionOfFeed(target.feed ?? '');
  const configured = [...awsScope.read(environment.scope).regions, ...awsSettings.read(environment).aws.regions];
  const wanted = region ? [region] : unique(configured).filter((known) => known !== 'global');
  // From 6.0, the provider reaches any region. A root without a lock file gets the newest version.
  const reachesAnyRegion = lockedVersion === undefined || parseInt(lockedVersion) >= 6;
  const found = isGlobalType(type)
    ? providers.map((provider) => ({ provider }))
    : listPlacements(region, providers, reachesAnyRegion ? wanted : []);
  return found.length ? found : `it is in ${region ?? ''}, and the root has no aws provider for that region`;
}

const IMPORTS: ImportRules = {
  provider: 'aws',
  placeArgument: 'region',
  takesBlocks: true,
  separateParts: {
    aws_s3_bucket: 'policy, versioning, encryption and lifecycle rules',
    aws_iam_role: 'policies',
    aws_iam_user: 'policies, groups and keys',
    aws_route53_zone: 'records',
    aws_lb: 'listeners and target groups',
  },
  inlineChildren: [
    {
      parent: 'aws_security_group',
      blocks: ['ingress', 'egress'],
      child: /^aws_(?:vpc_)?security_group_(?:\w+_)?rule$/,
    },
    { parent: 'aws_network_acl', blocks: ['ingress', 'egress'], child: /^aws_network_acl_rule$/ },
    { parent: 'aws_route_table', blocks: ['route'], child: /^aws_route$/ },
  ],

  identify: ({ type, id }) =>
    type.startsWith('aws_') && isTerraformType(type) ? { types: [type], id: awsImportId(type, id) } : undefined,
  place,
  placeOfResource: (values) =>
    textOf(values, 'arn') ? (textOf(values, 'arn').split(':')[3] ?? '') : textOf(values, 'region'),
  importIdInState,
  isSame({ targetId }, { values }) {
    const arn = textOf(values, 'arn');
    return arnOf(targetId) && arn ? arn === targetId : undefined;
  },
  isNamesake(targetId, values) {
    const wanted = arnOf(targetId);
    const found = arnOf(textOf(values, 'arn'));
    if (!wanted || !found) return undefined;
    return (['region', 'account'] as const).some((part) => wanted[part] && found[part] && wanted[part] !== found[part]);
  },
  otherRegion(values) {
    const own = textOf(values, 'bucket_region');
    return own && own !== textOf(values, 'region') ? own : undefined;
  },
  attributeGiving(text, argument, { type, id, values, targetId }) {
    if (!TAKES_AN_ID.test(argument) || IS_A_SETTING.test(type)) return undefined;
    if (text === id && (isEc2Id(id) || type === 'aws_route53_zone')) return 'id';
    // A log group's ARN is given with a suffix or without.
    const arn = targetId?.replace(/^.*:\*$/, '') ?? textOf(values, 'arn');
    return text === arn && arnOf(arn) ? 'arn' : undefined;
  },
};

export const AWS_CODE: ProviderRules = {
  imports: [IMPORTS],
  notImportableTypes: [
    /^aws_(?:acm_certificate_validation|ami_copy|ami_from_instance|lambda_invocation|main_route_table_association)$/,
    /^aws_iam_(?:access_key|group_membership|policy_attachment)$/,
    /^aws_(?:autoscaling|elb|a?lb_target_group|vpn_gateway)_attachment$/,
  ],
  contentTypes: [/^(?:aws_s3_object|image)$/],
  derivedArguments: [/^arn$|(?:^|\.)tags_all$/],
  parentArguments: [/^(?:security_group|network_acl|route_table)_id$/],
  unmanagedWhenAbsent: ['ingress', 'egress', 'route'],
  orderedBlocks: [/^ordered_|^(?:stage|action|default_action)$/],
  meaningfulZeroes: [
    /^(?:(?:from|to)_port|rule_no|device_index|delete_on_termination|propagate_at_launch|evaluate_target_health|query_string)$|^icmp_/,
  ],
  readOnlyArguments: [
    ['ebs_block_device', ['volume_id', 'tags_all']],
    ['root_block_device', ['volume_id', 'device_name', 'tags_all']],
    ['replica', ['arn', 'stream_arn', 'stream_label']],
    ['vpc_config', ['vpc_id', 'cluster_security_group_id']],
  ],
  documentArguments: [/dashboard_body$/],
  textArguments: [/^(?:insecure_value|tags_all)$/],
};

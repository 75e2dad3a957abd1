import {
  added,
  becomes,
  either,
  falls,
  includes,
  leaves,
  removed,
  turnedOff,
  turnedOn,
  type Setting,
} from '../../../../domain/risk/setting.js';

/** Settings that open a resource, after the Security Hub controls that each comment names. */
export const AWS_EXPOSURES: Setting[] = [
  // RDS.2, Redshift.1, DMS.1
  { names: 'publicly_accessible', when: turnedOn },
  // EC2.9, EC2.15, EC2.25, AutoScaling.5, ECS.2
  { names: 'associate_public_ip_address map_public_ip_on_launch assign_public_ip', when: turnedOn, isUsual: true },
  { names: 'public_ip', when: added, types: /^aws_instance$/, isUsual: true },
  { names: 'endpoint_public_access', when: turnedOn, isUsual: true },
  { names: 'internal', when: leaves(true), types: /^aws_(?:a|e)?lb$/ },
  { names: 'scheme', when: becomes('internet-facing'), types: /^aws_(?:a|e)?lb$/, isUsual: true },
  { names: 'public_access.type', when: becomes('SERVICE_PROVIDED_EIPS'), types: /^aws_msk_/ },
  { names: 'is_publicly_accessible', when: turnedOn, isUsual: true },
  { names: 'endpoint_configuration.types', when: includes('EDGE', 'REGIONAL'), types: /rest_api$/, isUsual: true },
  // S3.1, S3.2, S3.3, S3.8
  {
    names: 'block_public_acls block_public_policy ignore_public_acls restrict_public_buckets',
    when: either(becomes(false), turnedOff),
  },
  { names: 'acl x-amz-acl', when: includes('public-read', 'public-read-write', 'authenticated-read') },
  // EC2.1, RDS.1, SSM.4
  { names: 'shared_accounts permissions.account_ids', when: includes('all') },
  { names: 'group', when: becomes('all'), types: /^aws_ami_launch_permission$/ },
  { names: 'public', when: turnedOn, types: /^aws_ami/ },
  { names: 'state', when: becomes('unblocked'), types: /^aws_\w+_block_public_access$/ },
  { names: 'internet_gateway_block_mode', when: falls('block-bidirectional', 'block-ingress', 'off') },
  // EMR.1
  { names: 'block_public_security_group_rules', when: turnedOff },
  // APIGateway.8, Opensearch.2, ES.2, SageMaker.1
  { names: 'authorization_type', when: becomes('NONE') },
  { names: 'authorization', when: becomes('NONE'), types: /^aws_api_gateway_method$/, isUsual: true },
  { names: 'allow_unauthenticated_identities anonymous_auth_enabled', when: turnedOn },
  { names: 'vpc_options', when: removed, types: /^aws_(?:opensearch|elasticsearch)_domain$/ },
  { names: 'direct_internet_access', when: turnedOn, isUsual: true },
  // NetworkFirewall.4, NetworkFirewall.5, WAF.10
  { names: 'stateless_default_actions stateless_fragment_default_actions', when: includes('aws:pass') },
  {
    names: 'default_action.allow',
    when: (from, to) => (Array.isArray(from) && !from.length && Array.isArray(to) && to.length ? 'is set' : undefined),
    types: /^aws_wafv2_web_acl$/,
  },
  { names: 'default_action.type', when: becomes('ALLOW'), types: /^aws_waf/, isUsual: true },
];

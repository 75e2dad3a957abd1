import {
  growth,
  isGreater,
  isNewer,
  numberIn,
  upgrade,
  type SizeScale,
} from '../../../../domain/advice/known-changes.js';
import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import type { Json } from '../../../../domain/json.js';

const SIZES = ['nano', 'micro', 'small', 'medium', 'large', 'xlarge'];

/** Reads `t3.large`, `db.r6g.2xlarge` and `m5.large.search`. */
const instanceSize: SizeScale = (name) => {
  const [, service = '', times = '', size = ''] = /^(\w+\.)?[\w-]+\.(\d*)([a-z]+)(?:\.\w*search)?$/.exec(name) ?? [];
  return SIZES.includes(size) ? [`aws ${service}`, SIZES.indexOf(size) + Number(times)] : undefined;
};

/** OpenSearch 1.0 follows Elasticsearch 7.10. */
const inReleaseOrder = (version: Json | undefined): Json | undefined =>
  typeof version === 'string'
    ? version.replace(/^OpenSearch_(\d+)/, (_, major: string) => String(Number(major) + 100))
    : version;

export const AWS_CHANGES: ProviderRules = {
  oneWayChanges: [
    upgrade(
      /^aws_(?:db_instance|(?:rds|docdb|neptune)_(?:global_)?cluster(?:_instance)?|elasticache_\w+|memorydb_\w*cluster|mq_broker|dms_replication_instance|msk_cluster)$/,
      /^(?:engine|kafka)_version$/,
    ),
    {
      ...upgrade(/^aws_(?:opensearch|elasticsearch)_domain$/, /^(?:engine|elasticsearch)_version$/),
      holds: (live, code) => isNewer(inReleaseOrder(live), inReleaseOrder(code)),
    },
    upgrade(/^aws_eks_(?:cluster|node_group)$/, /^version$/),
    growth(/^aws_(?:db_instance|rds_cluster|dms_replication_instance)$/, /^allocated_storage$/),
    growth(/^aws_ebs_volume$/, /^size$/),
    growth(/^aws_instance$/, /^(?:root|ebs)_block_device\.volume_size$/),
    growth(/^aws_fsx_\w+_file_system$/, /^storage_capacity$/),
    growth(/^aws_msk_cluster$/, /\.ebs_storage_info\.volume_size$/),
  ],
  harmlessChanges: [
    {
      // Here 0 means for ever.
      types: /^aws_cloudwatch_log_group$/,
      place: /^retention_in_days$/,
      holds: (live, code) => live === 0 && (numberIn(code) ?? 0) > 0,
      what: 'a longer retention',
      isRetention: true,
    },
    {
      place: /(?:^|\.)(?:backup_retention_period|snapshot_retention_limit)$/,
      holds: isGreater,
      what: 'a longer retention',
      isRetention: true,
    },
  ],
  scaledCounts: [
    [/^aws_autoscaling_group$/, /^desired_capacity$/],
    [/^aws_ecs_service$/, /^desired_count$/],
    [/^aws_eks_node_group$/, /^scaling_config\.desired_size$/],
    [/^aws_batch_compute_environment$/, /^compute_resources\.desired_vcpus$/],
    [/^aws_(?:spot_fleet_request|ec2_fleet)$/, /(?:^|\.total_)target_capacity$/],
    [/^aws_dynamodb_table$/, /^(?:global_secondary_index\.)?(?:read|write)_capacity$/],
    [/^aws_lambda_provisioned_concurrency_config$/, /^provisioned_concurrent_executions$/],
  ],
  secretHolders: [[/^aws_ssm_parameter$/, /^value$/]],
  sizeScales: [instanceSize],
  tagPlaces: [/^tags_all(?:\.|$)/],
  descriptionPlaces: [/(?:^|\.)alarm_description$/],
  reservedTags: [/^(?:aws:|AmazonECSManaged$)/i],
  controllerTags: [
    /^(?:eks:|karpenter\.k8s\.aws\/|(?:elbv2|ingress|service)\.k8s\.aws\/|elasticbeanstalk:|GuardDutyManaged$|FMManaged$)/,
  ],
};

export interface Arn {
  partition: string;
  region: string;
  account: string;
  resource: string;
}

export function arnOf(id: string): Arn | undefined {
  const [start, partition = '', , region = '', account = '', ...rest] = id.split(':');
  return start === 'arn' && rest.length ? { partition, region, account, resource: rest.join(':') } : undefined;
}

export function isEc2Id(text: string): boolean {
  return /^[a-z]+(?:-[a-z]+)?-[0-9a-f]{8,17}$/.test(text);
}

/** Whether a type's resources belong to no region, and take no `region` argument. */
export function isGlobalType(type: string): boolean {
  return /^aws_(?:iam|route53(?!_resolver)|cloudfront|organizations|globalaccelerator|shield|waf|budgets)_/.test(type);
}

const withoutKind = ({ resource }: Arn): string => resource.replace(/^[^:/]+[:/]/, '');
const withoutPath = ({ resource }: Arn): string => resource.replace(/^.*\//, '');

/** The types that are not imported by their ARN. */
const FROM_ARN = new Map<string, (arn: Arn) => string>(
  Object.entries({
    aws_autoscaling_group: withoutPath,
    aws_cloudfront_distribution: withoutKind,
    aws_cloudwatch_event_rule: withoutKind,
    aws_cloudwatch_metric_alarm: withoutKind,
    aws_cognito_user_pool: withoutKind,
    aws_db_parameter_group: withoutKind,
    aws_db_subnet_group: withoutKind,
    aws_ecs_cluster: withoutKind,
    aws_ecs_service: withoutKind,
    aws_efs_file_system: withoutKind,
    aws_elb: withoutKind,
    aws_iam_group: withoutPath,
    aws_iam_instance_profile: withoutPath,
    aws_kinesis_stream: withoutKind,
    aws_kms_key: withoutKind,
    aws_cloudwatch_log_group: (arn) => withoutKind(arn).replace(/:\*$/, ''),
    aws_db_instance: withoutKind,
    aws_dynamodb_table: withoutKind,
    aws_ecr_repository: withoutKind,
    aws_eks_cluster: withoutKind,
    aws_iam_role: withoutPath,
    aws_iam_user: withoutPath,
    aws_lambda_function: withoutKind,
    aws_rds_cluster: withoutKind,
    aws_route53_zone: withoutKind,
    aws_s3_bucket: ({ resource }) => resource,
    aws_sqs_queue: ({ partition, region, account, resource }) =>
      `https://sqs.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}/${account}/${resource}`,
    aws_ssm_parameter: (arn) => withoutKind(arn).replace(/^(?=.*\/)/, '/'),
  } satisfies Record<string, (arn: Arn) => string>),
);

/** Makes the import id from the ARN or id by which the audit log or a listing knows a resource. */
export function awsImportId(type: string, id: string): string {
  const arn = arnOf(id);
  if (!arn) return id;
  return FROM_ARN.get(type)?.(arn) ?? (isEc2Id(withoutKind(arn)) ? withoutKind(arn) : id);
}

import { field, leavesOf, type Json } from '../../../../domain/json.js';

/**
 * The types whose import id is not their `id`. `{a|b}` is the first of those attributes that is set, and a part
 * in square brackets is left out when its attribute is not set.
 */
const FORMS = new Map(
  Object.entries({
    aws_api_gateway_deployment: '{rest_api_id}/{id}',
    aws_api_gateway_integration: '{rest_api_id}/{resource_id}/{http_method}',
    aws_api_gateway_method: '{rest_api_id}/{resource_id}/{http_method}',
    aws_api_gateway_resource: '{rest_api_id}/{id}',
    aws_api_gateway_stage: '{rest_api_id}/{stage_name}',
    aws_apigatewayv2_integration: '{api_id}/{id}',
    aws_apigatewayv2_route: '{api_id}/{id}',
    aws_apigatewayv2_stage: '{api_id}/{name}',
    aws_appautoscaling_policy: '{service_namespace}/{resource_id}/{scalable_dimension}/{name}',
    aws_appautoscaling_target: '{service_namespace}/{resource_id}/{scalable_dimension}',
    aws_autoscaling_policy: '{autoscaling_group_name}/{name}',
    aws_cloudwatch_event_target: '[{event_bus_name}/]{rule}/{target_id}',
    aws_cloudwatch_log_metric_filter: '{log_group_name}:{name}',
    aws_cloudwatch_log_stream: '{log_group_name}:{name}',
    aws_cloudwatch_log_subscription_filter: '{log_group_name}|{name}',
    aws_cognito_user_pool_client: '{user_pool_id}/{id}',
    aws_db_instance: '{identifier}',
    aws_ecs_cluster: '{name}',
    aws_ecs_service: '{cluster}/{name}',
    aws_ecs_task_definition: '{arn}',
    aws_iam_group_policy_attachment: '{group}/{policy_arn}',
    aws_iam_role_policy_attachment: '{role}/{policy_arn}',
    aws_iam_user_group_membership: '{user}/{groups}',
    aws_iam_user_policy_attachment: '{user}/{policy_arn}',
    aws_kinesis_stream: '{name}',
    aws_lambda_alias: '{function_name}/{name}',
    aws_lambda_permission: '{function_name}[:{qualifier}]/{statement_id}',
    aws_network_acl_rule: '{network_acl_id}:{rule_number}:{protocol}:{egress}',
    aws_route: '{route_table_id}_{destination_cidr_block|destination_ipv6_cidr_block|destination_prefix_list_id}',
    aws_route_table_association: '{subnet_id|gateway_id}/{route_table_id}',
    aws_s3_object: '{bucket}/{key}',
    aws_volume_attachment: '{device_name}:{volume_id}:{instance_id}',
    aws_vpc_endpoint_route_table_association: '{vpc_endpoint_id}/{route_table_id}',
    aws_wafv2_ip_set: '{id}/{name}/{scope}',
    aws_wafv2_web_acl: '{id}/{name}/{scope}',
  }),
);

/** Some arguments hold either a name or an ARN. The import id takes the name, so this start of an ARN is removed. */
const NAME_OF_ARN = /^arn:.*?:(?:cluster\/|function:|event-bus\/)/;

const textsOf = (values: Json, key: string): string[] =>
  leavesOf(field(values, key))
    .map(({ value }) => String(value))
    .filter(Boolean);

function filled(form: string, values: Json): string | undefined {
  const textFor = (blank: string): string =>
    blank
      .split('|')
      .map((key) => textsOf(values, key).join('/'))
      .find(Boolean)
      ?.replace(/^(?:cluster|function_name|event_bus_name)$/.test(blank) ? NAME_OF_ARN : '', '') ?? '';
  const isComplete = (part: string): boolean => [...part.matchAll(/\{(.+?)\}/g)].every(([, key = '']) => textFor(key));
  const wanted = form.replace(/\[(.*?)\]/g, (_, part: string) => (isComplete(part) ? part : ''));
  return isComplete(wanted) ? wanted.replace(/\{(.+?)\}/g, (_, blank: string) => textFor(blank)) : undefined;
}

function securityGroupRuleId(values: Json): string | undefined {
  const [protocol] = textsOf(values, 'protocol');
  const rule = filled(
    `{security_group_id}_{type}_${protocol === '-1' ? 'all' : '{protocol}'}_{from_port}_{to_port}`,
    values,
  );
  const peers = field(values, 'self') === true ? ['self'] : textsOf(values, 'source_security_group_id');
  const ranges = ['cidr_blocks', 'ipv6_cidr_blocks', 'prefix_list_ids'].flatMap((key) => textsOf(values, key));
  return rule && [rule, ...ranges, ...peers].join('_');
}

/** Undefined for a type that is imported by its `id`. Null if the values lack a part of the import id. */
export function importIdInState(type: string, values: Json): string | null | undefined {
  if (type === 'aws_security_group_rule') return securityGroupRuleId(values) ?? null;
  const form = FORMS.get(type);
  return form === undefined ? undefined : (filled(form, values) ?? null);
}

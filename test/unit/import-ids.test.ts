import { awsImportId } from '../../src/modules/clouds/aws/imports/ids.js';
import { armImportId } from '../../src/modules/clouds/azure/imports/ids.js';
import { importIdOf } from '../../src/modules/engines/terraform/fixes/import/provider-rules.js';

// The forms that the recorded imports do not have.
test.each([
  ['aws_lambda_function', 'arn:aws:lambda:us-east-1:1:function:resize', 'resize'],
  ['aws_db_instance', 'arn:aws:rds:us-east-1:1:db:orders', 'orders'],
  ['aws_eks_cluster', 'arn:aws:eks:us-east-1:1:cluster/main', 'main'],
  ['aws_instance', 'arn:aws:ec2:us-east-1:1:instance/i-0123456789abcdef0', 'i-0123456789abcdef0'],
  ['aws_sqs_queue', 'arn:aws-cn:sqs:cn-north-1:1:jobs', 'https://sqs.cn-north-1.amazonaws.com.cn/1/jobs'],
  ['aws_ssm_parameter', 'arn:aws:ssm:us-east-1:1:parameter/app/flag', '/app/flag'],
  ['aws_ssm_parameter', 'arn:aws:ssm:us-east-1:1:parameter/flag', 'flag'],
])('a %s from %s', (type, arn, id) => {
  expect(awsImportId(type, arn)).toBe(id);
});

test.each([
  ['aws_ecs_service', { cluster: 'arn:aws:ecs:us-east-1:1:cluster/main', name: 'web' }, 'main/web'],
  ['aws_lambda_permission', { function_name: 'f', qualifier: '', statement_id: 's' }, 'f/s'],
  ['aws_lambda_permission', { function_name: 'f', qualifier: 'live', statement_id: 's' }, 'f:live/s'],
  ['aws_volume_attachment', { id: 'vai-1', device_name: '/dev/sdh' }, undefined],
  ['random_password', { id: 'none' }, undefined],
])('a %s from the state %j', (type, values, id) => {
  expect(importIdOf(type, values)).toBe(id);
});

test('a diagnostic setting is named after what it watches', () => {
  const vault = '/subscriptions/1/resourceGroups/rg/providers/Microsoft.KeyVault/vaults/kv';
  const id = `${vault}/providers/microsoft.insights/diagnosticsettings/audit`;
  expect(armImportId(id.toLowerCase(), [])).toBe(`${vault}|audit`);
});

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DeleteRolePolicyCommand, IAMClient, PutRolePolicyCommand } from '@aws-sdk/client-iam';
import { roleArnOf, roleNameOf, webTokenOf } from '../../sandbox/aws/identities.js';
import { journey } from '../support/journey.js';
import { policy } from '../support/plans.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const ESTATE = `
data "aws_caller_identity" "own" {}
module "network" { source = "./network" }
resource "aws_s3_bucket" "files" { bucket = "files" }
resource "aws_cloudwatch_log_group" "app" { name = "app" }
resource "aws_cloudwatch_event_rule" "nightly" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}
resource "aws_ssm_parameter" "level" {
  name  = "level"
  type  = "String"
  value = "info"
}
resource "aws_iam_user" "robot" { name = "robot" }
`;
const NETWORK = `
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_security_group" "web" { vpc_id = aws_vpc.main.id }
`;

const asked = [];
const tokenService = createServer((request, response) => {
  asked.push([request.url, request.headers.authorization]);
  response.end(JSON.stringify({ value: webTokenOf('planner') }));
});
afterAll(() => tokenService.close().closeAllConnections());

let estate;
const stack = useStack(async () => {
  await Promise.all([stack.withAws(), once(tokenService.listen(0, '127.0.0.1'), 'listening')]);
  const files = { 'main.tf': awsProvider + s3Backend('prod'), 'estate.tf': ESTATE, 'network/main.tf': NETWORK };
  estate = stack.repository('prod', files);
  Object.assign(stack.workerEnv, {
    ACTIONS_ID_TOKEN_REQUEST_URL: `http://127.0.0.1:${(tokenService.address() as AddressInfo).port}/token?api-version=2`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'of-the-job',
  });
  stack.environment('prod', {
    workspace: 'blue',
    failureLimit: 100,
    identity: { aws: { roleArn: roleArnOf('planner') } },
  });
  const pipeline = { env: stack.cloud.variables('pipeline') };
  await estate.engine(pipeline, 'init', '-input=false');
  await estate.engine(pipeline, 'workspace', 'new', 'blue');
  await Promise.all([estate.apply(pipeline), stack.start()]);
});

async function checkUnderPrintedPolicy() {
  const printed = await stack.json('policy', 'prod');
  expect(printed).toMatchObject({ exit: 0, complete: true });
  stack.cloud.plannerPolicies = printed.policies.map(({ document }) => JSON.stringify(document));
  const report = await stack.check('prod');
  expect(stack.cloud.refused.splice(0)).toEqual([]);
  expect(report).toMatchObject({ error: null, verdict: 'clean' });
  return printed;
}

const step = journey();

step("the real provider plans under exactly the printed policy, with the job's own token", async () => {
  await checkUnderPrintedPolicy();
  expect(asked[0]).toEqual(['/token?api-version=2&audience=sts.amazonaws.com', 'Bearer of-the-job']);
});

step('with lock: false it does so without any write', async () => {
  stack.environment('prod', { lock: false });
  const { policies } = await checkUnderPrintedPolicy();
  expect(JSON.stringify(policies)).not.toMatch(/:(?:Put|Delete)/);
});

step('a role that can write, or cannot read its own policies, is refused', async () => {
  const iam = new IAMClient(stack.cloud.clientSettings('pipeline'));
  const inline = { RoleName: roleNameOf('planner'), PolicyName: 'extra' };
  const PolicyDocument = policy({ Effect: 'Allow', Action: 'ec2:*', Resource: '*' });
  await iam.send(new PutRolePolicyCommand({ ...inline, PolicyDocument }));
  expect((await stack.check('prod')).error).toMatchObject({
    kind: 'identity',
    message: expect.stringContaining('has the inline policy extra, which allows ec2:*. Detach'),
  });
  await iam.send(new DeleteRolePolicyCommand(inline));

  stack.cloud.exceptions.set('iam:ListAttachedRolePolicies', false);
  expect((await stack.check('prod')).error).toMatchObject({
    kind: 'identity',
    message: expect.stringMatching(/may not read its own policies.*Allow it iam:ListAttachedRolePolicies/),
  });
  stack.cloud.exceptions.clear();
  stack.cloud.refused.length = 0;
});

test('the printed Terraform is valid and formatted, for both clouds and for a role in another account', async () => {
  const code = `
provider "aws" {
  assume_role { role_arn = "arn:aws:iam::222222222222:role/reader" }
}
provider "azurerm" { subscription_id = "00000000-0000-0000-0000-000000000000" }
resource "aws_sqs_queue" "a" {}
resource "azurerm_key_vault_secret" "a" {}`;
  stack.repository('both', { 'main.tf': s3Backend('both') + code });
  stack.environment('both');
  const { stdout } = await stack.run('policy', 'both');
  const output = stack.repository('output', { 'main.tf': `${stdout.trimEnd()}\n` });
  await output.engine({}, 'fmt', '-check', '-diff');
  await output.engine({}, 'init', '-input=false');
  expect(await output.engine({}, 'validate', '-no-color')).toContain('The configuration is valid');
});

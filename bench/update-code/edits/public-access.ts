import { edit, type Scenario } from '../scenario.js';

const policyOf = (...Statement: object[]): string => JSON.stringify({ Version: '2012-10-17', Statement });

const SEARCH = 'module.search.module';
const CHECKOUT = 'module.checkout.module';

export const publicAccess: Scenario = {
  name: 'public-access',
  group: 'public modules',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: 'envs/prod', varFiles: [] },
  twin: { directory: 'envs/staging', varFiles: [], isWatched: true },
  edits: [
    edit('lengthen sessions, an input that the wrapper does not pass', `${CHECKOUT}.role.aws_iam_role.this[0]`, (aws) =>
      aws.iam.updateRole({ RoleName: 'checkout', MaxSessionDuration: 14_400 }),
    ),
    edit(
      "trust another service, against the wrapper's literal",
      `${SEARCH}.role.aws_iam_role.this[0]`,
      (aws, address) =>
        aws.iam.updateAssumeRolePolicy({
          RoleName: 'search',
          PolicyDocument: aws
            .attributeOf(address, 'assume_role_policy')
            .replace('"ecs-tasks.amazonaws.com"', '["ecs-tasks.amazonaws.com","lambda.amazonaws.com"]'),
        }),
    ),
    edit(
      "add an action to the wrapper's inline policy",
      `${CHECKOUT}.role.aws_iam_role_policy.inline[0]`,
      (aws, address) =>
        aws.iam.putRolePolicy({
          RoleName: 'checkout',
          PolicyName: aws.attributeOf(address, 'name'),
          PolicyDocument: aws
            .attributeOf(address, 'policy')
            .replace('"s3:GetObject"', '["s3:GetObject","s3:PutObject"]'),
        }),
    ),
    edit(
      "point a policy at another bucket, the wrapper's argument",
      `${SEARCH}.role.aws_iam_role_policy.inline[0]`,
      (aws, address) =>
        aws.iam.putRolePolicy({
          RoleName: 'search',
          PolicyName: aws.attributeOf(address, 'name'),
          PolicyDocument: aws.attributeOf(address, 'policy').replace('shop-index', 'shop-index-v2'),
        }),
    ),
    edit(
      'detach a policy that the wrapper merges in',
      `${CHECKOUT}.role.aws_iam_role_policy_attachment.this["reports"]`,
      (aws) =>
        aws.iam.detachRolePolicy({
          RoleName: 'checkout',
          PolicyArn: aws.idOf('module.reports.aws_iam_policy.policy[0]'),
        }),
    ),
    edit('add a resource to a policy', 'module.reports.aws_iam_policy.policy[0]', (aws, address) =>
      aws.iam.createPolicyVersion({
        PolicyArn: aws.idOf(address),
        SetAsDefault: true,
        PolicyDocument: policyOf({
          Effect: 'Allow',
          Action: 's3:GetObject',
          Resource: ['arn:aws:s3:::shop-reports/*', 'arn:aws:s3:::shop-exports/*'],
        }),
      }),
    ),
    edit('require an external id', 'module.deploy.aws_iam_role.this[0]', (aws, address) => {
      const { Statement } = JSON.parse(aws.attributeOf(address, 'assume_role_policy')) as { Statement: object[] };
      const Condition = { StringEquals: { 'sts:ExternalId': 'shop-deploy' } };
      return aws.iam.updateAssumeRolePolicy({
        RoleName: 'deploy',
        PolicyDocument: policyOf({ ...Statement[0], Condition }),
      });
    }),
    edit('add a statement to an inline policy', 'module.deploy.aws_iam_role_policy.inline[0]', (aws, address) => {
      const { Statement } = JSON.parse(aws.attributeOf(address, 'policy')) as { Statement: object[] };
      const added = {
        Sid: 'ReadLogs',
        Effect: 'Allow',
        Action: ['logs:GetLogEvents', 'logs:StartQuery'],
        Resource: '*',
      };
      return aws.iam.putRolePolicy({
        RoleName: 'deploy',
        PolicyName: aws.attributeOf(address, 'name'),
        PolicyDocument: policyOf(...Statement, added),
      });
    }),
    edit("bound a role by another module's policy", 'module.batch.aws_iam_role.this[0]', (aws) =>
      aws.iam.putRolePermissionsBoundary({
        RoleName: 'batch',
        PermissionsBoundary: aws.idOf('module.boundary.aws_iam_policy.policy[0]'),
      }),
    ),
    edit('tag one user of a set', 'module.people["pat"].aws_iam_user.this[0]', (aws) =>
      aws.iam.tagUser({ UserName: 'pat', Tags: [{ Key: 'Team', Value: 'payments' }] }),
    ),
    edit('take a user out of a group', 'module.developers.aws_iam_group_membership.this[0]', (aws) =>
      aws.iam.removeUserFromGroup({ GroupName: 'developers', UserName: 'sam' }),
    ),
  ],
};

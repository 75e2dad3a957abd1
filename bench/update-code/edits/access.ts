import { edit, type HandEdit, type Scenario } from '../scenario.js';

type Statement = Record<string, unknown>;

function changed(encoded: string | undefined, change: (statements: Statement[]) => Statement[]): string {
  const policy = JSON.parse(decodeURIComponent(encoded ?? '')) as { Statement: Statement[] };
  return JSON.stringify({ ...policy, Statement: change(policy.Statement) });
}

function revise(change: (statements: Statement[]) => Statement[]): HandEdit['make'] {
  return async (aws, address) => {
    const PolicyArn = aws.idOf(address);
    const { PolicyVersion } = await aws.iam.getPolicyVersion({ PolicyArn, VersionId: 'v1' });
    await aws.iam.createPolicyVersion({
      PolicyArn,
      PolicyDocument: changed(PolicyVersion?.Document, change),
      SetAsDefault: true,
    });
  };
}

function trust(Principal: object): HandEdit['make'] {
  return async (aws, address) => {
    const RoleName = aws.idOf(address);
    const { Role } = await aws.iam.getRole({ RoleName });
    const PolicyDocument = changed(Role?.AssumeRolePolicyDocument, ([first]) => [{ ...first, Principal }]);
    await aws.iam.updateAssumeRolePolicy({ RoleName, PolicyDocument });
  };
}

const withMore =
  (key: string, value: string) =>
  ([first]: Statement[]): Statement[] => [{ ...first, [key]: [first?.[key], value].flat() }];

export const access: Scenario = {
  name: 'access',
  group: 'AWS',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: '.', varFiles: [] },
  edits: [
    edit('set an argument that the code leaves out', 'aws_iam_role.api', (aws) =>
      aws.iam.updateRole({ RoleName: 'api', MaxSessionDuration: 14400 }),
    ),
    edit('describe a role with quotes and templates', 'aws_iam_role.worker', (aws) =>
      aws.iam.updateRoleDescription({
        RoleName: 'worker',
        Description: 'Runs "jobs" for ${team} at 100%{load} in C:\\queue',
      }),
    ),
    edit(
      'trust a service in a document that three roles share',
      'aws_iam_role.scheduler',
      trust({ Service: ['ecs-tasks.amazonaws.com', 'scheduler.amazonaws.com'] }),
    ),
    edit(
      'replace a trusted account that is in tfvars',
      'aws_iam_role.auditor',
      trust({ AWS: ['arn:aws:iam::111111111111:root', 'arn:aws:iam::333333333333:root'] }),
    ),
    edit('detach a policy', 'aws_iam_role_policy_attachment.api["reports"]', (aws) =>
      aws.iam.detachRolePolicy({ RoleName: 'api', PolicyArn: aws.idOf('aws_iam_policy.reports') }),
    ),
    edit('delete an inline policy', 'aws_iam_role_policy.migration', (aws) =>
      aws.iam.deleteRolePolicy({ RoleName: 'worker', PolicyName: 'migration' }),
    ),
    edit('make one action two, in a heredoc', 'aws_iam_role_policy.metrics', async (aws) => {
      const policy = { RoleName: 'worker', PolicyName: 'metrics' };
      const { PolicyDocument } = await aws.iam.getRolePolicy(policy);
      await aws.iam.putRolePolicy({
        ...policy,
        PolicyDocument: changed(PolicyDocument, withMore('Action', 'cloudwatch:GetMetricData')),
      });
    }),
    edit(
      'allow an action in jsonencode',
      'aws_iam_policy.queue',
      revise(withMore('Action', 'sqs:ChangeMessageVisibility')),
    ),
    edit(
      'take an action from a policy document',
      'aws_iam_policy.reports',
      revise(([first]) => [{ ...first, Action: ['s3:GetObject', 's3:ListBucket'] }]),
    ),
    edit(
      'add a statement with a condition to a policy document',
      'aws_iam_policy.deploy',
      revise((statements) => [
        ...statements,
        {
          Sid: 'OwnRoles',
          Effect: 'Allow',
          Action: 'iam:PassRole',
          Resource: 'arn:aws:iam::*:role/${aws:username}-*',
          Condition: { StringEquals: { 'iam:PassedToService': 'ecs-tasks.amazonaws.com' } },
        },
      ]),
    ),
    edit(
      'add a resource in a template file',
      'aws_iam_policy.tables',
      revise(withMore('Resource', 'arn:aws:dynamodb:us-east-1:123456789012:table/refunds')),
    ),
    edit(
      'take a statement from a JSON file',
      'aws_iam_policy.support',
      revise((statements) => statements.slice(0, 1)),
    ),
    edit('change a tag that comes from YAML', 'aws_iam_user.person["developer"]', (aws) =>
      aws.iam.tagUser({ UserName: 'developer', Tags: [{ Key: 'Team', Value: 'mobile' }] }),
    ),
    edit('delete the middle user of a counted list', 'aws_iam_user.robot[1]', (aws) =>
      aws.iam.deleteUser({ UserName: 'legacy-ci' }),
    ),
    edit('add a user to a group', 'aws_iam_group_membership.oncall', (aws) =>
      aws.iam.addUserToGroup({ GroupName: 'oncall', UserName: 'developer' }),
    ),
    edit('tighten the password policy', 'aws_iam_account_password_policy.this', (aws) =>
      aws.iam.updateAccountPasswordPolicy({
        MinimumPasswordLength: 16,
        RequireSymbols: true,
        RequireNumbers: true,
        AllowUsersToChangePassword: true,
      }),
    ),
  ],
};

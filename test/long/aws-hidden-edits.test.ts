import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PutUserPolicyCommand, UpdateAssumeRolePolicyCommand, UpdateRoleCommand } from '@aws-sdk/client-iam';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { clientsOf, membersRoot, namesOf, openCases } from '../support/aws-members.js';
import { journey } from '../support/journey.js';
import { policy } from '../support/plans.js';
import { useStack } from '../support/stack.js';

let repository, pipeline;
const stack = useStack(async () => {
  await stack.withAws();
  stack.cloud.trail.delay = 0;
  pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', membersRoot('prod'));
  await repository.apply(pipeline);
  stack.environment('prod', { logDelay: '0s' });
  await stack.start();
  await stack.check('prod');
});

const verify = () => stack.json('verify', 'prod', '--wait');

const step = journey();

step(
  'edits behind an empty dynamic block, ignore_changes or no refresh are found, even after an apply took them in',
  async () => {
    const { iam } = clientsOf(stack, 'oncall');
    for (const name of ['empty', 'ignored']) await new SecurityGroup(stack.cloud, name).open(3389, 'oncall');
    const everything = policy({ Effect: 'Allow', Action: '*', Resource: '*' });
    await iam.send(new PutUserPolicyCommand({ UserName: 'deploy', PolicyName: 'all', PolicyDocument: everything }));
    const anyone = policy({ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: '*' } });
    await iam.send(new UpdateAssumeRolePolicyCommand({ RoleName: 'app', PolicyDocument: anyone }));
    await repository.apply(pipeline);
    await iam.send(new UpdateRoleCommand({ RoleName: 'app', Description: 'by hand' }));

    const found = await stack.check('prod');
    expect(found.check.exitCode).toBe(0);
    expect(namesOf(found)).toEqual([
      'aws_iam_role.app assume_role_policy',
      'aws_iam_user.deploy inline_policy all',
      'aws_security_group.dynamic["empty"] ingress tcp 3389 from 0.0.0.0/0',
      'aws_security_group.ignored ingress tcp 3389 from 0.0.0.0/0',
    ]);
    expect(found.findings.map(({ caller }) => caller?.name)).toEqual(Array(4).fill('oncall@example.com'));
    expect(found.refreshOnly).toMatchObject([
      { address: 'aws_iam_role.app', values: [{ path: 'description', live: 'by hand' }] },
    ]);

    // Its listing is now denied: the case must not take that for a revert.
    const user = openCases(found).find(({ addresses }) => addresses.includes('aws_iam_user.deploy')).id;
    await stack.approve('prod', user, 'revert-live');
    stack.cloud.exceptions.set('iam:ListUserPolicies', false);
    const denied = await verify();
    stack.cloud.exceptions.clear();
    expect(denied.coverage.notChecked).toMatchObject([
      {
        address: 'aws_iam_user.deploy',
        path: 'inline_policy',
        reason: expect.stringContaining('iam:ListUserPolicies'),
      },
    ]);
    expect(denied.status.cases.find(({ id }) => id === user).phase).toBe('out-of-sight');

    const back = await stack.check('prod');
    expect(namesOf(back)).toEqual(namesOf(found));
    expect(back.status.cases.find(({ id }) => id === user).phase).toBe('awaiting-approval');

    for (const { id } of openCases(back)) await stack.approve('prod', id, 'managed-elsewhere');
    const accepted = await stack.untilStatus('prod', ({ phase, checking }) => phase === 'accepted' && !checking);
    expect(accepted.cases.flatMap(({ phase, addresses }) => addresses.map(() => phase))).toEqual(
      Array(4).fill('accepted'),
    );
    const after = await stack.check('prod');
    expect(after.verdict).toBe('clean');
    expect(
      after.suppressed.filter(({ reason }) => /approver .* managed elsewhere, until \d{4}/.test(reason)),
    ).toHaveLength(4);

    // With nothing else to report, a listing that used to work and is now denied leaves the verdict open.
    stack.cloud.exceptions.set('iam:ListUserPolicies', false);
    const blind = await stack.check('prod');
    stack.cloud.exceptions.clear();
    expect(blind).toMatchObject({
      verdict: 'unknown',
      error: { kind: 'incomplete', message: expect.stringContaining('iam:ListUserPolicies') },
    });
  },
);

step('a rule that a removed block lets go is no hand edit', async () => {
  const code = readFileSync(join(repository.folder, 'main.tf'), 'utf8');
  const removed = 'removed {\n from = aws_security_group_rule.postgres\n lifecycle {\n destroy = false\n }\n}\n';
  repository.commit({ 'main.tf': code.replace(/resource "aws_security_group_rule" "postgres" \{[^}]*\}/, removed) });
  await repository.apply(pipeline);
  const { verdict, suppressed } = await stack.check('prod');
  expect(verdict).toBe('clean');
  expect(suppressed).toContainEqual(
    expect.objectContaining({
      reason: expect.stringContaining('aws_security_group_rule.postgres, which the code removed from the state'),
    }),
  );
});

step('its histories replay', async () => {
  expect(await stack.replayErrors()).toEqual([]);
});

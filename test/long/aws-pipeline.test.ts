import { readFileSync } from 'node:fs';
import { CloudWatchLogsClient, DeleteLogGroupCommand } from '@aws-sdk/client-cloudwatch-logs';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { driftwarden } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

const ROOT = readFileSync(packageFile('sandbox/demo/infra/main.tf'), 'utf8').replace(
  'retention_in_days',
  'region = "eu-west-1"\n  retention_in_days',
);

let repository, group, pipeline;
const stack = useStack(async () => {
  await stack.withAws();
  pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', { 'main.tf': ROOT });
  await repository.apply(pipeline);
  group = new SecurityGroup(stack.cloud, 'web');
  stack.environment('prod', { logDelay: '1m' });
  await stack.start();
});

const caseOf = ({ cases }, address) => cases.find(({ addresses }) => addresses.includes(address));

const step = journey();

step('a scheduled check waits while the pipeline has just written', async () => {
  stack.environment('prod', { quietPeriod: '1h' });
  await stack.tick('prod');
  const { postponed, lastCheck } = await stack.untilStatus('prod', (status) => status.postponed);
  expect(postponed.why).toMatch(/^the pipeline called \w+/);
  expect(lastCheck).toBeNull();
});

step('a hotfix that the pipeline overwrites is overtaken, never verified', async () => {
  stack.cloud.trail.delay = Infinity;
  await group.open(22, 'oncall');
  const logs = new CloudWatchLogsClient(stack.cloud.clientSettings('cleanup', 'eu-west-1'));
  await logs.send(new DeleteLogGroupCommand({ logGroupName: 'app' }));

  const found = await stack.check('prod');
  expect(found.findings.map(({ caller }) => caller)).toEqual([null, null]);
  const hotfix = caseOf(found.status, 'aws_security_group.web');
  expect((await stack.approve('prod', hotfix.id, 'revert-live')).error.message).toContain('does not name who');

  // The log arrives late. It is read again, with no new plan.
  stack.cloud.trail.delay = 0;
  const named = await stack.untilStatus('prod', ({ cases }) => cases.every(({ callers }) => callers.length));
  expect(named.lastCheck.id).toBe(found.check.id);
  expect(caseOf(named, 'aws_security_group.web').callers).toEqual(['oncall@example.com']);
  expect(caseOf(named, 'aws_cloudwatch_log_group.app').callers).toEqual(['cleanup/job-7']);

  await repository.apply(pipeline);
  const after = await stack.json('verify', 'prod', '--wait');
  expect(after.check.exitCode).toBe(0);
  expect(after.status.phase).toBe('overtaken');
  expect((await stack.json('show', 'prod', hotfix.id)).question.text).toMatch(
    /ci-apply\/run-1 \(pipeline\) called Revoke/,
  );
  await until('the alert', () => new RegExp(`WARN +prod ${hotfix.id}: overtaken`).test(stack.printed));

  for (const { id } of after.status.cases) await stack.run('note', 'prod', id, 'The incident was over.');
  expect(await stack.status('prod')).toMatchObject({
    phase: 'overtaken',
    waiting: null,
    lastReconcile: { outcome: 'overtaken' },
  });
});

step('a repeat is marked and gets its own caller; a revert that the code swallows is not verified', async () => {
  await group.open(22, 'colleague');
  await stack.check('prod');
  const { cases } = await stack.untilStatus('prod', (status) => status.cases[0].callers.length);
  expect(cases).toMatchObject([{ repeat: true, callers: ['colleague@example.com'] }]);
  await stack.approve('prod', cases[0].id, 'revert-live');

  const ssh =
    'ingress {\n protocol = "tcp"\n from_port = 22\n to_port = 22\n cidr_blocks = ["0.0.0.0/0"]\n }\n  ingress {';
  repository.commit({ 'main.tf': ROOT.replace('ingress {', ssh) });
  const after = await stack.json('verify', 'prod', '--wait');
  expect(after.check.exitCode).toBe(0);
  expect(after.status.cases).toMatchObject([{ phase: 'overtaken', open: true, path: null }]);
});

step('doctor says how to get access to the log', async () => {
  stack.cloud.trail.denied = true;
  const result = await driftwarden(['doctor', '--json'], {
    cwd: stack.folder,
    env: { ...stack.machine.env, ...stack.workerEnv },
  });
  const results = Object.fromEntries(result.json().checks.map(({ check, result }) => [check, result]));
  expect(results).toMatchObject({
    temporal: 'ok',
    worker: 'ok',
    repository: 'ok',
    backend: 'ok',
    identity: 'ok',
    'audit log': 'failed',
  });
  expect(result.stdout).toContain('allow cloudtrail:LookupEvents');
  expect(result.code).toBe(1);
});

import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { hasReadPlan, idsIn, membersRoot, openCases } from '../support/aws-members.js';
import { journey } from '../support/journey.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let repository, pipeline, db, first;
const stack = useStack(async () => {
  await stack.withAws();
  stack.cloud.trail.delay = 0;
  pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', membersRoot('prod'));
  await repository.apply(pipeline);
  db = new SecurityGroup(stack.cloud, 'db');
  await db.open(6432, 'colleague', '10.9.0.0/16');
  stack.environment('prod', { logDelay: '0s' });
  await stack.start();
  first = await stack.check('prod');
});

const verify = () => stack.json('verify', 'prod', '--wait');

const step = journey();

step(
  'straight after an apply it is clean, lists a harmless rule that was there first, and soon needs no show',
  async () => {
    const preexisting = [{ address: 'aws_security_group.db', name: 'ingress tcp 6432 from 10.9.0.0/16' }];
    expect(first).toMatchObject({
      verdict: 'clean',
      findings: [],
      refreshOnly: [],
      preexisting,
      coverage: { notChecked: [] },
    });
    const again = await stack.check('prod');
    expect(again).toMatchObject({ verdict: 'clean', preexisting, coverage: first.coverage });
    expect([hasReadPlan(stack, first), hasReadPlan(stack, again)]).toEqual([true, false]);
  },
);

step(
  'a rule beside standalone rules opens a case on exit 0, survives an apply, and is verified only once gone',
  async () => {
    await db.open(22, 'oncall');
    const found = await stack.check('prod');
    expect(found).toMatchObject({ exit: 2, verdict: 'drift', check: { exitCode: 0 } });
    expect(found.findings).toMatchObject([
      {
        address: 'aws_security_group.db',
        cause: 'undeclared',
        attributes: [{ path: 'ingress', elements: [{ live: { from_port: 22, cidr_blocks: ['0.0.0.0/0'] } }] }],
        risks: [{ kind: 'exposure' }],
        caller: { name: 'oncall@example.com', event: 'AuthorizeSecurityGroupIngress', confidence: 'high' },
      },
    ]);
    const [{ id }] = openCases(found);
    expect((await stack.json('show', 'prod', id)).recommended.path).toBe('revert-live');
    expect((await stack.run('approve', 'prod', id, '--path', 'apply-code', '--reason', 'x')).all).toContain(
      'apply-code cannot clear',
    );
    await stack.approve('prod', id, 'revert-live');

    await repository.apply(pipeline);
    expect(await verify()).toMatchObject({
      verdict: 'drift',
      check: { exitCode: 0 },
      status: { phase: 'awaiting-revert', cases: [{ id, path: 'revert-live' }] },
    });

    await db.close(22, 'colleague');
    expect(await verify()).toMatchObject({ verdict: 'clean', status: { phase: 'verified', cases: [{ id }] } });
  },
);

step('a revoke and an authorize are one case, which an apply alone does not end', async () => {
  await db.close(5432, 'oncall', '10.0.0.0/16');
  await db.open(5432, 'oncall');
  const cases = openCases(await stack.check('prod'));
  expect(cases).toMatchObject([
    { title: expect.stringContaining('widened'), findingCount: 2, risks: [{ kind: 'exposure' }] },
  ]);
  await stack.approve('prod', cases[0].id, 'revert-live');

  await repository.apply(pipeline);
  expect(await verify()).toMatchObject({
    verdict: 'drift',
    check: { exitCode: 0 },
    status: { phase: 'awaiting-revert' },
  });
  await db.close(5432, 'colleague');
  expect((await verify()).status.phase).toBe('verified');
});

step(
  'a rule that a second watched root owns opens no case, whoever applied it, and neither does the pipeline',
  async () => {
    const { 'aws_security_group.db': group } = await idsIn(repository, pipeline);
    const rule = `resource "aws_vpc_security_group_ingress_rule" "https" {
    security_group_id = "${group}"
    ip_protocol       = "tcp"
    from_port         = 443
    to_port           = 443
    cidr_ipv4         = "0.0.0.0/0"
  }`;
    const edge = stack.repository('edge', { 'main.tf': awsProvider + s3Backend('edge') + rule });
    await edge.apply({ env: stack.cloud.variables('colleague') });
    stack.environment('edge');
    expect((await stack.check('edge')).verdict).toBe('clean');
    await db.open(8080, 'pipeline');

    const checked = await stack.check('prod');
    expect(checked).toMatchObject({
      verdict: 'clean',
      suppressed: [{ path: 'ingress tcp 8080 from 0.0.0.0/0', reason: expect.stringContaining('the pipeline') }],
    });
    expect(openCases(checked)).toEqual([]);
  },
);

step('its histories replay', async () => {
  expect(await stack.replayErrors()).toEqual([]);
});

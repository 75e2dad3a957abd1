import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { clientsOf } from '../support/aws-members.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await Promise.all([stack.withAws(), stack.withGitHub()]);
  stack.cloud.trail.delay = 0;
  Object.assign(stack.config, { watchInterval: '2s', prices: { enabled: false } });
  await stack.start();
});

test('buckets that two people made are imported by one pull request, and each case is verified', async () => {
  const pipeline = { env: stack.cloud.variables('pipeline') };
  const root = `${awsProvider}${s3Backend('prod')}resource "aws_s3_bucket" "own" {\n  bucket = "own"\n}\n`;
  const repository = stack.repository('prod', { 'main.tf': root });
  await repository.apply(pipeline);
  const scope = { regions: 'us-east-1', names: 'by-*', minAge: '0s' };
  stack.environment('prod', { scope, github: stack.github.settings, branchPoll: '1s', logDelay: '0s' });
  await stack.check('prod');
  for (const maker of ['oncall', 'colleague'])
    await clientsOf(stack, maker).s3.send(new CreateBucketCommand({ Bucket: `by-${maker}` }));
  const { cases } = await stack.untilStatus('prod', (status) => status.cases.length === 2);

  const approvals = cases.map(({ id, digest }) => ({ case: id, digest, path: 'import', reason: 'both stay' }));
  await stack.signal('prod', 'approveMany', { actor: 'approver', approvals });
  await stack.untilStatus('prod', (status) => status.cases.every(({ pullRequest }) => pullRequest));
  const [{ head }, ...more] = stack.github.pulls;
  expect(more).toEqual([]);
  expect(
    repository
      .git('show', head)
      .match(/(?<=^\+ +id += ")[\w-]+/gm)
      .sort(),
  ).toEqual(['by-colleague', 'by-oncall']);

  repository.merge(head);
  const merged = await stack.untilStatus('prod', (status) =>
    status.cases.every(({ phase }) => phase === 'awaiting-apply'),
  );
  expect(merged.cases.map(({ together }) => together)).toEqual(merged.cases.map(({ id }) => [id]).reverse());
  await repository.apply(pipeline);
  const { status } = await stack.json('verify', 'prod', '--wait');
  expect(status.cases.map(({ phase }) => phase)).toEqual(['verified', 'verified']);
}, 420_000);

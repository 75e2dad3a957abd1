import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { HookServer, URL_SECRET } from '../../sandbox/hooks/server.js';
import { until } from '../../sandbox/processes.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider, secretVariable } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let hooks: HookServer, repository, id;
const stack = useStack(async () => {
  hooks = await HookServer.start();
  await stack.withGitHub();
  Object.assign(stack.workerEnv, hooks.env);
  repository = stack.repository('prod', {
    'main.tf': localBackend(stack, 'prod') + localProvider() + secretVariable + file(stack, 'motd', 'var.password'),
  });
  await repository.apply();
  // With hours, a case has an hour or more, so none falls due during the test.
  stack.config.owners = { 'platform-team': { github: ['lee'], hours: '09:00-17:00' } };
  const notify = { issue: true, slack: true, webhook: true, groupFor: '0' };
  stack.environment('prod', { github: stack.github.settings, notify, applyGrace: '1h' });
  await stack.start();
});
afterAll(() => hooks.stop());

const slack = () => hooks.received.slack.map(({ json }) => json['text']);
const events = () => hooks.received.webhook.flatMap(({ json }) => json['data'].events.map(({ type }) => type));
const comments = () => stack.github.comments.map(({ body }) => /\*\*prod: (.*)\*\*/.exec(body)[1]);

async function running() {
  const found = [];
  for (const workflowId of [
    'drift/prod',
    ...['issue', 'slack', 'webhook'].map((channel) => `drift-notify/prod/${channel}`),
  ]) {
    const description = await stack
      .client()
      .workflow.getHandle(workflowId)
      .describe()
      .catch(() => undefined);
    if (description?.status.name === 'RUNNING') found.push(workflowId);
  }
  return found;
}

const untilRunning = (...ids) => until(`only ${ids} to run`, async () => String(await running()) === String(ids));

const step = journey();

step('merged code within applyGrace tells nobody, and starts nothing', async () => {
  repository.commit({ 'app.tf': data('app', 1) });
  expect((await stack.check('prod')).status.phase).toBe('in-grace');
  await untilRunning();
  const handle = stack.client().workflow.getHandle('drift-notify/prod/issue');
  await expect(handle.describe()).rejects.toThrow(/not found/);
  expect([stack.github.requests, hooks.requests]).toEqual([[], []]);
  await repository.apply();
});

step('a worker that is killed between creating the issue and recording it leaves one issue', async () => {
  stack.github.fail({ on: /^POST .*issues$/, answer: 'hang', afterWrite: true });
  hooks.outage.slack = [503, ''];
  hooks.outage.webhook = [503, ''];
  rmSync(join(stack.folder, 'motd.txt'));
  id = (await stack.check('prod')).status.cases[0].id;
  await until('the issue', () => stack.github.issues.length);
  await stack.stopWorker('SIGKILL');
  expect(stack.storedText()).not.toContain('/issues/');
  delete hooks.outage.webhook;

  await stack.start();
  const { notifications } = await stack.untilStatus(
    'prod',
    (status) => status.notifications[0].url && status.notifications[1].failure,
  );
  expect(stack.github.issues).toMatchObject([
    { title: 'Drift in prod', state: 'open', labels: ['drift', 'drift:prod'], assignees: ['lee'] },
  ]);
  expect(stack.github.issues[0].body).toContain(`### ${id}: awaiting-approval`);
  expect(comments()).toEqual([]);
  expect(notifications[1]).toMatchObject({
    channel: 'slack',
    pending: 1,
    failure: { problem: expect.stringContaining('503') },
  });
});

step('with Slack down, checks go on, and neither they nor a terminate tell the others again', async () => {
  await untilRunning('drift/prod', 'drift-notify/prod/slack');
  const writes = stack.github.requests.length;
  for (const workflowId of await running()) await stack.client().workflow.getHandle(workflowId).terminate();
  const { all } = await stack.run('check', 'prod', '--wait');
  expect(all).toMatch(
    /notify\.slack has failed .* with 1 notification waiting, and is being retried: Slack answered 503/,
  );
  await untilRunning('drift/prod', 'drift-notify/prod/slack');
  expect([events(), stack.github.requests.length]).toEqual([['drift'], writes]);
});

step('unknown is told once and leaves the issue open, which closes when the reconcile ends', async () => {
  await stack.approve('prod', id, 'revert-live', '--caller', 'the clean-up job');
  await repository.apply();
  repository.commit({ 'app.tf': 'resource {' });
  for (let count = 0; count < 2; count++) expect((await stack.check('prod')).verdict).toBe('unknown');
  await untilRunning('drift/prod', 'drift-notify/prod/slack');
  expect(stack.github.issues).toMatchObject([
    { state: 'open', body: expect.stringContaining('The last check failed') },
  ]);

  repository.commit({ 'app.tf': data('app', 1) });
  expect((await stack.check('prod')).status.phase).toBe('verified');
  await untilRunning('drift-notify/prod/slack');
  expect(stack.github.issues).toMatchObject([{ state: 'closed', body: expect.stringContaining('Ended as verified') }]);
  const ending = 'the reconcile ended as verified; checks give a verdict again';
  expect(comments()).toEqual(['1 update', 'a check failed, so drift is unknown', ending]);
  expect(events()).toEqual(['drift', 'unknown', 'ended', 'recovered']);
});

step('Slack gets all that it missed, in order, when it is back', async () => {
  delete hooks.outage.slack;
  await stack.temporal('workflow', 'signal', '-w', 'drift-notify/prod/slack', '--name', 'news');
  await untilRunning();
  expect(slack()).toEqual([
    'prod: new drift in 1 case (1 finding)',
    'prod: a check failed, so drift is unknown',
    'prod: the reconcile ended as verified; checks give a verdict again',
  ]);
  expect(hooks.received.slack[0].body).toContain('/acme/infra/issues/1001|');
  expect((await stack.status('prod')).notifications).toMatchObject(Array(3).fill({ pending: 0, failure: null }));
});

step('doctor examines each channel and posts nothing', async () => {
  const sent = () => JSON.stringify([hooks.received, stack.github.issues, stack.github.comments]);
  const before = sent();
  Object.assign(stack.machine.env, stack.workerEnv, { DRIFTWARDEN_WEBHOOK_SECRET: '' });
  const { stdout } = await stack.run('doctor', 'prod');
  expect(stdout).toMatch(
    /ok +prod notify\.issue.*ok +prod notify\.slack.*failed +prod notify\.webhook: \w+ is not set/s,
  );
  expect(sent()).toBe(before);
});

step('no secret reaches a channel, a log, the store or a history', async () => {
  const sent = JSON.stringify([hooks.received, stack.github.issues, stack.github.comments]);
  const everything = [sent, stack.printed, stack.storedText(), await stack.historyText()].join();
  const secrets = [
    CANARY,
    URL_SECRET,
    hooks.env.DRIFTWARDEN_WEBHOOK_SECRET.slice(6),
    stack.github.env.SANDBOX_GITHUB_TOKEN,
  ];
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
});

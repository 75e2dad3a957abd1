import { once } from 'node:events';
import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import MarkdownIt from 'markdown-it';
import { serveGit } from '../../sandbox/git-host.js';
import { Repository } from '../../sandbox/repository.js';
import { withHeartbeat } from '../../src/activities/heartbeat.js';
import { MESSAGE_NAMES } from '../../src/domain/cases/messages.js';
import { DAY, HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { RunningAttempts } from '../../src/infra/temporal/attempts.js';
import { StoreSchedule } from '../../src/infra/temporal/schedules.js';
import { tryOwnersAttribute } from '../../src/infra/temporal/search-attributes.js';
import { BranchWatch } from '../../src/services/fix/branch-watch.js';
import { wakeChannels } from '../../src/services/notify/announce.js';
import { unlessOutdated } from '../../src/services/records.js';
import { requestCheck, requestCheckAt } from '../../src/services/request-check.js';
import { ScheduleSync } from '../../src/services/schedules.js';
import { RUN_SUMMARIES } from '../../src/workflows/contracts.js';
import {
  acceptUpdate,
  approveManyUpdate,
  assignUpdate,
  branchesMovedSignal,
  newsSignal,
  noteSignal,
  noteUpdate,
  pauseUpdate,
  rejectUpdate,
} from '../../src/workflows/messages.js';
import { eventually, LONG_HISTORY, MockedWorker, QUEUES, timelineOf } from '../support/mocked-worker.js';
import { configWith } from '../support/notifying.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const PLAN = ['Plan and detect drift', 'Triage: what changed, who changed it, what to do'];
const APPROVAL = 'STOP: approval of case c1';
const MERGE = 'STOP: merge of the fix for case c1';
const VERIFICATION = ['Verification plan for case c1: must exit 0', 'Verify that each path did what it promised'];

const ORPHAN = { kind: 'orphan', cause: 'orphaned', destroys: ['x.a'], destroyCount: 1 };
const UNMANAGED = { kind: 'unmanaged', cause: 'unmanaged' };

const worker = new MockedWorker();
beforeAll(() => worker.start());
// Whichever tests ran, every activity and timer in their histories has a summary, and those histories replay.
afterAll(async () => {
  try {
    const histories = await worker.histories();
    expect(histories).not.toEqual([]);
    expect(histories.flatMap(({ history }) => timelineOf(history))).not.toContain(undefined);
    expect(await worker.replayErrors(histories)).toEqual([]);
  } finally {
    await worker.stop();
  }
});

const failure = (message, type = 'Error') => ApplicationFailure.nonRetryable(message, type);

async function drifted(...observations) {
  const environment = worker.environment();
  await environment.check(...(observations.length ? observations : [seen()]));
  return environment;
}

describe('the runbook', () => {
  test.concurrent('a clean plan is not triaged, and the run ends', async () => {
    const environment = worker.environment();
    await environment.check();
    expect(await environment.handle.result()).toMatchObject({ phase: 'clean', cases: [] });
    expect(await environment.steps()).toEqual([PLAN[0]]);
    expect(await (await environment.handle.describe()).staticSummary()).toBe(RUN_SUMMARIES.drift(environment.name));
  });

  test.concurrent.each([
    ['update-code', {}, 'kept'],
    ['noise', {}, 'muted'],
    ['adopt', ORPHAN, 'kept'],
  ])('%s stops for approval and for the merge, and is then verified', async (path, facts, outcome) => {
    const environment = await drifted(seen(facts));
    await environment.stopsAt(APPROVAL);
    expect(await environment.approve(path)).toMatchObject({ accepted: true });
    await environment.stopsAt(MERGE);
    await environment.check(gone(outcome, false, facts));
    expect(await environment.handle.result()).toMatchObject({ phase: 'verified' });
    const checks = [`Reconcile checks: ${path} for case c1`, 'Publish the fix for case c1'];
    expect(await environment.steps()).toEqual([
      ...PLAN,
      APPROVAL,
      ...checks,
      MERGE,
      ...VERIFICATION,
      'Withdraw the fix for case c1',
    ]);
  });

  test.concurrent.each([
    ['import', UNMANAGED, 'imported'],
    ['disown', ORPHAN, 'disowned'],
  ])('%s notices its merge, and stops again for the apply', async (path, facts, outcome) => {
    const environment = await drifted(seen(facts));
    await environment.approve(path);
    await environment.stopsAt(MERGE);
    const merged = { ...facts, destroys: [], destroyCount: 0, pendingCount: 1 };
    environment.observations = [seen(merged)];
    environment.heads = { main: 'merged' };
    await environment.handle.signal(branchesMovedSignal);
    await environment.stopsAt('STOP: apply of case c1');
    expect(await environment.steps()).toEqual(expect.arrayContaining([MERGE, 'Look for a merge or a push']));
    await environment.check(gone(outcome, false, merged));
    expect(await environment.handle.result()).toMatchObject({ phase: 'verified' });
  });

  test.concurrent.each([
    ['revert-live', {}, 'STOP: revert of case c1'],
    ['apply-code', { kind: 'code' }, 'STOP: apply of case c1'],
  ])('%s writes no fix, and stops for a person to carry it out', async (path, facts, stop) => {
    const environment = await drifted(seen(facts));
    await environment.stopsAt(APPROVAL);
    await environment.approve(path);
    await environment.stopsAt(stop);
    await environment.check(gone('converged', true, facts));
    expect(await environment.handle.result()).toMatchObject({ phase: 'verified' });
    expect(await environment.steps()).toEqual([...PLAN, APPROVAL, stop, ...VERIFICATION]);
  });

  test.concurrent('override plans again with the value, and stops for the real fix', async () => {
    const environment = await drifted(seen({ overridable: true }));
    environment.checkResult = { overridden: true };
    await environment.approve('override', { set: { size: 'large' } });
    await environment.stopsAt('STOP: the real fix for overridden case c1');
    expect(environment.callsOf('runCheck').at(-1)).toMatchObject({ overrides: [{ name: 'size', value: 'large' }] });
  });

  test.concurrent('managed-elsewhere is recorded by the next check, and is accepted, never verified', async () => {
    const environment = await drifted(seen({ undeclared: 'all' }));
    environment.observations = [gone('exempted', false, { undeclared: 'all' })];
    await environment.approve('managed-elsewhere');
    expect(await environment.handle.result()).toMatchObject({ phase: 'accepted' });
  });

  test.concurrent(
    'a fix that reaches another environment is planned on that task queue before it is published',
    async () => {
      const environment = await drifted();
      const reached = [{ environment: 'dns', taskQueue: QUEUES[1] }];
      environment.fixResult = { outcome: 'failed', pending: { proposal: 'p', reached } };
      Object.assign(environment.activities, {
        planImpact: () => ({ environment: 'dns' }),
        concludeFix: () => ({
          ...environment.activities.prepareFix(environment.callsOf('prepareFix')[0] as never),
          outcome: 'proven',
        }),
      });
      await environment.approve('update-code');
      await environment.stopsAt(MERGE);
      expect((await environment.steps()).slice(-5, -1)).toEqual([
        'Reconcile checks: plan the fix for case c1 in dns',
        'Reconcile checks: judge the other plans for case c1',
        'Look for a merge or a push',
        'Publish the fix for case c1',
      ]);
    },
  );

  test.concurrent('the audit log is read again without a plan', async () => {
    const environment = worker.environment();
    Object.assign(environment.activities, {
      triage: () => ({ ...environment.triaged(), lookAgainAt: instant(Date.now()) }),
    });
    await environment.check(seen());
    await environment.stopsAt(APPROVAL);
    expect(await environment.steps()).toEqual([...PLAN, 'Triage again: read the audit log for late events', APPROVAL]);
  });
});

describe('off the main line', () => {
  test.concurrent.each([
    [{ outcome: 'refused', problem: 'no' }, 'a fix that passes the reconcile checks for'],
    [{ outcome: 'unwritten', problem: 'no' }, 'a branch with the fix for'],
    [{ outcome: 'failed', problem: 'no', denied: { principal: 'p', action: 'a', scope: 's' } }, 'grant for'],
    [{ destroys: ['x.b'], destroyCount: 1 }, 'second approval of'],
  ])('a fix of %j is not published, and stops for %s the case', async (fix, awaited) => {
    const environment = await drifted();
    environment.fixResult = fix;
    await environment.approve('update-code');
    await environment.stopsAt(`STOP: ${awaited} case c1`);
    expect(environment.callsOf('publishFix')).toEqual([]);
  });

  test.concurrent(
    'findings that change void the approval, withdraw the pull request and stop for approval again',
    async () => {
      const environment = await drifted();
      await environment.approve('update-code');
      await environment.stopsAt(MERGE);
      await environment.check(seen({ digest: 'd2' }, { grew: true }));
      await environment.stopsAt(APPROVAL);
      expect((await environment.steps()).slice(-2)).toEqual(['Withdraw the fix for case c1', APPROVAL]);
      expect(await environment.approve('update-code')).toMatchObject({ reason: expect.stringContaining('digest') });
    },
  );

  test.concurrent('a change that vanishes stops for a note, and is closed, never verified', async () => {
    const environment = await drifted();
    await environment.check(gone('converged'));
    await environment.stopsAt('STOP: a note on case c1');
    await environment.handle.signal(noteSignal, { case: 'c1', text: 'I put it back', actor: 'lee' });
    expect(await environment.handle.result()).toMatchObject({ phase: 'closed' });
  });

  test.concurrent(
    'a verification plan that exits 2 verifies nothing, and its stop shows although it has no deadline',
    async () => {
      const environment = await drifted();
      await environment.approve('revert-live');
      environment.checkResult = { verdict: 'drift', exitCode: 2 };
      await environment.check(gone('converged'));
      await environment.stopsAt('STOP: a verification plan that exits 0');
      expect(await environment.status()).toMatchObject({ phase: 'verifying', waiting: { due: null } });

      environment.checkResult = {};
      await environment.check();
      expect(await environment.handle.result()).toMatchObject({ phase: 'verified' });
      expect((await environment.steps()).slice(-2)).toEqual(['Verification plan: must exit 0', VERIFICATION[1]]);
    },
  );

  test.concurrent('a verification plan is triaged even if its activity does not ask for that', async () => {
    const environment = await drifted();
    await environment.approve('revert-live');
    environment.checkResult = { verdict: 'drift', exitCode: 2 };
    await environment.check(gone('converged'));
    Object.assign(environment.activities, {
      runCheck: (order) => ({ ...environment.finishedCheck(order), needsTriage: false }),
      triage: () => ({ ...environment.triaged(), brokenPromises: [{ case: 'c1', text: 'it is back' }] }),
    });
    await environment.check();
    expect(await environment.handle.result()).toMatchObject({ phase: 'closed' });
  });

  test.concurrent('where no plan can exit 0, it stops for accept', async () => {
    const environment = await drifted();
    await environment.approve('revert-live');
    environment.checkResult = { exitCode: 2, zeroOutOfReach: ['a muted attribute'] };
    await environment.check(gone('converged'));
    await environment.stopsAt('STOP: accept, as no plan can exit 0');
    await environment.handle.executeUpdate(acceptUpdate, { args: [{ actor: 'lee', reason: 'known' }] });
    expect(await environment.handle.result()).toMatchObject({ phase: 'accepted' });
  });

  test.concurrent.each([
    [{}, 'STOP: repair of the failing check in case check-1'],
    [{ denied: { principal: 'p', action: 'a', scope: 's' } }, 'STOP: grant for case check-1'],
  ])('a check that fails with %j is unknown, until a plan gives a verdict', async (error, stop) => {
    const environment = worker.environment();
    environment.checkResult = { verdict: 'unknown', exitCode: 1, error: { kind: 'plan', message: 'no', ...error } };
    await environment.check();
    await environment.stopsAt(stop);
    environment.checkResult = {};
    await environment.check();
    expect(await environment.handle.result()).toMatchObject({ lastReconcile: { outcome: 'recovered' } });
    expect(await environment.steps()).toEqual([PLAN[0], stop, PLAN[0]]);
  });

  test.concurrent.each([
    ['it broke', 'Error', 'No worker could finish the check: it broke'],
    ['a.json is damaged', 'UnreadableDocument', 'a.json is damaged'],
  ])('a triage that fails with "%s" makes the check unknown, and loses no case', async (reason, type, message) => {
    const environment = await drifted();
    environment.activities.triage = () => Promise.reject(failure(reason, type)) as never;
    await environment.check(gone('converged'));
    const { lastCheck, cases } = await environment.status();
    expect(lastCheck).toMatchObject({ verdict: 'unknown', error: { message } });
    expect(cases).toContainEqual(expect.objectContaining({ id: 'c1', phase: 'awaiting-approval' }));
  });

  test.concurrent('a git host that is down holds up no check, however many fixes wait for it', async () => {
    const observations = ['c1', 'c2'].map((id) => seen({ id }));
    const environment = await drifted(...observations);
    // A retry is due as soon as the other case's attempt has failed.
    environment.fixResult = { pollEvery: 1 };
    environment.activities.publishFix = () => Promise.reject(failure('it is down')) as never;
    for (const id of ['c1', 'c2']) await environment.approve('update-code', { case: id });
    await eventually(() => environment.callsOf('publishFix').length > 2);
    await environment.check(...observations);
    const { events } = await environment.handle.fetchHistory();
    await environment.handle.terminate();

    const scheduled = events.map((event) => event.activityTaskScheduledEventAttributes);
    const publish = scheduled.find((activity) => activity?.activityType.name === 'publishFix');
    expect(Number(publish.scheduleToCloseTimeout.seconds)).toBe(600);
  });

  test.concurrent('a postponed check ends the run, with a wake-up and with its request in the checkpoint', async () => {
    const environment = worker.environment();
    await environment.check();
    const postponed = { until: instant(Date.now() + HOUR), why: 'an apply is running' };
    environment.activities.runCheck = () => ({ postponed }) as never;
    await environment.handle.result();
    await environment.tick();
    expect(await environment.handle.result()).toMatchObject({ postponed });
    expect(environment.saved.request).toEqual({ manual: false, postponed: { ...postponed, times: 1 } });
    expect(await environment.steps()).toEqual([PLAN[0], `Schedule a wake-up for ${postponed.until}`]);
  });
});

describe('a run that is started with its checkpoint', () => {
  /** An environment that has had one clean check, and whose plans confirm a revision as the real ones do. */
  async function checkedOnce() {
    const environment = worker.environment();
    await environment.check();
    await environment.handle.result();
    const dependencies = { store: { checkpoints: { read: async () => environment.saved } } } as never;
    const plans = { made: 0, gate: Promise.resolve() };
    environment.activities.runCheck = (order) =>
      unlessOutdated(dependencies, order, async () => {
        plans.made += 1;
        await Promise.race([plans.gate, Context.current().cancelled]);
        return environment.finishedCheck(order) as never;
      }) as never;
    environment.calls.length = 0;
    return { environment, plans, called: () => environment.calls.map(({ name }) => name) };
  }
  const pause = (environment) =>
    environment.handle.executeUpdate(pauseUpdate, {
      args: [{ actor: 'lee', reason: 'a migration', until: instant(Date.now() + HOUR) }],
    });

  test.concurrent('takes two activities for a clean check, and no upsert or timer', async () => {
    const { environment, called } = await checkedOnce();
    await environment.tick(environment.saved);
    const { lastCheck } = await environment.handle.result();
    expect(lastCheck).toMatchObject({ number: 2, verdict: 'clean' });
    expect(called()).toEqual(['runCheck', 'saveCheckpoint']);
    const { events } = await environment.handle.fetchHistory();
    const upserted = events.flatMap((event) =>
      Object.keys(event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes.indexedFields ?? {}),
    );
    expect(upserted.filter((name) => name !== 'TemporalChangeVersion')).toEqual([]);
    expect(timelineOf({ events })).toHaveLength(2);
    expect((await environment.handle.describe()).searchAttributes).toMatchObject({
      DriftEnvironment: [environment.name],
      DriftPhase: ['clean'],
      DriftCheck: [lastCheck.id],
    });
  });

  test.concurrent('shows the drift that it finds, and no running check once it has stopped', async () => {
    const { environment } = await checkedOnce();
    environment.observations = [seen()];
    await environment.tick(environment.saved);
    await environment.stopsAt(APPROVAL);
    const query = `DriftEnvironment = "${environment.name}" AND DriftPhase = "awaiting-approval" AND DriftCheck IS NULL`;
    expect(await eventually(async () => (await worker.search(query))[0])).toBe(environment.handle.workflowId);
  });

  test.concurrent.each([
    ['its activity says so', true],
    ['an older worker plans without looking', false],
  ])('loses no pause that another run took meanwhile, when %s', async (_, isCompared) => {
    const { environment, plans } = await checkedOnce();
    const outdated = environment.saved;
    const paused = { actor: 'lee', reason: 'a migration', until: instant(Date.now() + HOUR) };
    environment.saved = { ...outdated, revision: outdated.revision + 1, pause: paused };
    if (!isCompared) environment.activities.runCheck = (order) => environment.finishedCheck(order);
    await environment.tick(outdated);
    expect(await environment.handle.result()).toMatchObject({ phase: 'paused', lastCheck: { number: 1 } });
    expect(environment.saved).toMatchObject({ pause: paused, request: { manual: false }, checksStarted: 1 });
    expect(plans.made).toBe(0);
  });

  test.concurrent('forgets no case that another run opened meanwhile, and still makes its check', async () => {
    const { environment } = await checkedOnce();
    const outdated = environment.saved;
    await environment.check(seen());
    await environment.stopsAt(APPROVAL);
    await environment.handle.terminate();
    await environment.tick(outdated);
    await eventually(() => environment.saved.lastCheck.number === 3);
    expect(environment.saved.cases).toMatchObject([{ id: 'c1' }]);
    expect(environment.callsOf('triage').at(-1)).toMatchObject({ openCases: ['c1'] });
  });

  test.concurrent('reads the checkpoint before it takes a decision, and keeps the plan that is running', async () => {
    const { environment, plans, called } = await checkedOnce();
    let release;
    plans.gate = new Promise((resolve) => (release = resolve));
    await environment.tick(environment.saved);
    await eventually(() => plans.made);
    expect(await pause(environment)).toMatchObject({ accepted: true });
    expect(called().slice(0, 2)).toEqual(['runCheck', 'loadCheckpoint']);
    release();
    expect(await environment.handle.result()).toMatchObject({ phase: 'paused', lastCheck: { number: 2 } });
    expect(plans.made).toBe(1);
  });
});

describe('a scheduled plan', () => {
  const pendingPlan = async (environment) => (await environment.handle.describe()).raw.pendingActivities[0];

  test.concurrent.each(['cancel', 'terminate'])('sends no heartbeat, until a %s has to reach it', async (end) => {
    const environment = worker.environment();
    let signal: AbortSignal;
    environment.activities.runCheck = () =>
      withHeartbeat('starting', async (job) => {
        job.progress('planning');
        ({ signal } = job);
        await once(signal, 'abort');
        throw new Error('interrupted');
      }) as never;
    await environment.tick();
    await eventually(() => signal);
    const { lastHeartbeatTime, activityOptions } = await pendingPlan(environment);
    expect([lastHeartbeatTime, Number(activityOptions.heartbeatTimeout.seconds)]).toEqual([null, 120]);
    await environment.handle[end]();
    // Its first regular heartbeat would be due after 90 seconds.
    await once(signal, 'abort', { signal: AbortSignal.timeout(MINUTE) });
    expect(signal.reason.message).toBe(end === 'cancel' ? 'CANCELLED' : 'NOT_FOUND');
  });

  test.concurrent('is retried when a worker finds that its attempt is no longer kept fresh', async () => {
    const environment = worker.environment();
    const dataFolder = join(worker.machine.folder, environment.name);
    const attempts = new RunningAttempts(dataFolder);
    environment.activities.runCheck = (order) => {
      const { info, cancelled } = Context.current();
      if (info.attempt > 1) return environment.finishedCheck(order);
      return attempts.track(info.taskToken, () => cancelled) as never;
    };
    await environment.tick();
    const folder = join(dataFolder, 'attempts');
    const file = await eventually(() => existsSync(folder) && readdirSync(folder)[0]);
    await attempts.failLost(worker.client);
    expect(await pendingPlan(environment)).toMatchObject({ attempt: 1, lastFailure: null });

    await eventually(async () => {
      if (existsSync(join(folder, file))) utimesSync(join(folder, file), 0, 0);
      await attempts.failLost(worker.client);
      return readdirSync(folder).length === 0;
    });
    expect((await pendingPlan(environment)).lastFailure.message).toBe('Its worker was lost.');
    await environment.handle.terminate();
  });
});

describe('waiting for a merge', () => {
  const eventsOf = async (environment) => (await environment.handle.fetchHistory()).events.length;

  async function awaitingMerge(main, queue) {
    const environment = worker.environment();
    Object.assign(environment, { queue, heads: { main } });
    await environment.check(seen());
    await environment.approve('update-code');
    await environment.stopsAt(MERGE);
    return environment;
  }

  // Starting git loads a module, which jest refuses once any concurrent test has ended.
  test('costs one request for each repository and token, and no event until a branch moves', async () => {
    const repository = new Repository(worker.machine, 'watched');
    const first = repository.git('rev-parse', 'main');
    const host = { isDown: false, listings: [] };
    const served = await serveGit(worker.machine, (token) => {
      host.listings.push(token);
      return host.isDown || token === 'revoked' ? 403 : undefined;
    });
    const all = await Promise.all([0, 0, 0, 1].map((queue) => awaitingMerge(first, QUEUES[queue])));
    const [a, b, locked, elsewhere] = all;
    const settings = { repo: `${served.origin}/watched`, branchPoll: MINUTE, repoTokenEnv: 'GOOD' };
    const environments = new Map(all.map(({ name }) => [name, { ...settings, name }]));
    environments.get(locked.name).repoTokenEnv = 'BAD';
    const config = { environments, dataFolder: worker.machine.folder };
    const warnings = [];
    const checkpoints = {
      revisions: async () => new Map(all.map(({ name, saved }) => [name, String(saved.revision)])),
      read: async (wanted) => all.find(({ name }) => name === wanted).saved,
    };
    const dependencies = {
      config: async () => config,
      store: { checkpoints },
      client: worker.client,
      log: { warn: (message) => warnings.push(message) },
      parentEnv: { ...worker.machine.env, GOOD: 'good', BAD: 'revoked' },
    } as never;
    const startWatch = () => new BranchWatch(dependencies, [QUEUES[0]], new AbortController().signal);
    const names = all.map(({ name }) => `"${name}"`).join();
    const stopped = `DriftEnvironment IN (${names}) AND DriftPhase = "awaiting-merge" AND DriftCheck IS NULL`;
    await eventually(async () => (await worker.search(stopped)).length === all.length);
    const before = await Promise.all(all.map(eventsOf));
    const watch = startWatch();

    await watch.poll(0);
    expect(warnings).toEqual([expect.stringMatching(`^${locked.name}: a merge in its repository .*403`)]);
    expect(host.listings.toSorted()).toEqual(['good', 'revoked']);
    await watch.poll(MINUTE - 1);
    expect(host.listings).toHaveLength(2);
    await watch.poll(3 * DAY);
    expect(host.listings).toHaveLength(4);
    expect(warnings).toHaveLength(1);

    const merged = repository.commit({ 'main.tf': '' });
    host.isDown = true;
    await watch.poll(4 * DAY);
    expect(await Promise.all(all.map(eventsOf))).toEqual(before);

    // The workflows are signalled, but cannot read the branches themselves.
    host.isDown = false;
    for (const environment of [a, b]) environment.activities.readHeads = () => Promise.reject(failure('down')) as never;
    await watch.poll(5 * DAY);
    await eventually(() => a.callsOf('readHeads').length && b.callsOf('readHeads').length);
    for (const environment of [a, b]) {
      environment.heads = { main: merged };
      environment.activities.readHeads = () => environment.heads;
    }
    // The same watch says it again, and so does the watch of a worker that was started again.
    environments.delete(b.name);
    await watch.poll(6 * DAY);
    await eventually(() => a.saved.lastCheck.commit === merged);
    environments.set(b.name, { ...settings, name: b.name });
    await startWatch().poll(0);
    await eventually(() => b.saved.lastCheck.commit === merged);
    expect(await Promise.all([locked, elsewhere].map(eventsOf))).toEqual(before.slice(2));
    served.stop();
  });

  test.concurrent('a pull request that is closed moves no branch, and the next check finds it so', async () => {
    const environment = await awaitingMerge('c0', QUEUES[0]);
    const pull = { number: 1, url: 'https://git.invalid/pull/1', state: 'closed' };
    environment.activities.publishFix = ({ edition }) => ({ edition, pull });
    await environment.tick();
    await eventually(() => environment.saved.cases[0].publication.pull.state === 'closed');
    expect((await environment.status()).waiting.for).toContain('(which somebody closed)');
  });

  test.concurrent('a run that polls for itself goes over to signals when its worker is upgraded', async () => {
    const environment = worker.environment();
    environment.withheldPatches = ['worker-watches-branches'];
    Object.assign(environment, { queue: QUEUES[1], fixResult: { pollEvery: 50 } });
    await environment.check(seen());
    await environment.approve('update-code');
    await eventually(() => environment.callsOf('readHeads').length > 1);
    environment.withheldPatches = [];
    await eventually(async () => {
      const { events } = await environment.handle.fetchHistory();
      const timer = events.findLast((event) => event.timerStartedEventAttributes).timerStartedEventAttributes;
      return Number(timer.startToFireTimeout.seconds) > 3600;
    });
    environment.heads = { main: 'merged' };
    await environment.handle.signal(branchesMovedSignal);
    await eventually(() => environment.saved.lastCheck.commit === 'merged');
    expect(environment.saved.refusals).toEqual([]);
  });
});

describe('continue-as-new', () => {
  test.concurrent('carries the open case, its stop and its owners past a long history', async () => {
    const environment = await drifted();
    const { runId } = await environment.handle.describe();
    const note = (number) => environment.handle.signal(noteSignal, { case: 'c1', text: `${number}`, actor: 'bot' });
    await Promise.all(Array.from({ length: LONG_HISTORY }, (_, number) => note(number)));
    await eventually(async () => (await environment.handle.describe()).runId !== runId);
    await environment.stopsAt(APPROVAL);
    expect((await environment.state()).journalLength).toBe(LONG_HISTORY + 1);
    expect((await environment.handle.describe()).searchAttributes.DriftOwners).toEqual(['team']);
  });

  test.concurrent('carries the search for the case that holds a shared fix back', async () => {
    const ids = ['c1', 'c2', 'c3', 'c4'];
    const environment = await drifted(...ids.map((id) => seen({ id })));
    const { runId } = await environment.handle.describe();
    const { prepareFix } = environment.activities;
    const casesIn = (order) => [order.one, ...(order.others ?? [])].map(({ id }) => id).join();
    const note = (number) => environment.handle.signal(noteSignal, { case: 'c1', text: `${number}`, actor: 'bot' });
    environment.activities.prepareFix = (async (order) => {
      if (casesIn(order) === 'c1,c2') await Promise.all(Array.from({ length: LONG_HISTORY }, (_, at) => note(at)));
      const shared = { isWritten: true, breaksPlan: false, stopped: [], pendingImports: {} };
      const refusal = casesIn(order).includes('c3') && { outcome: 'refused', problem: 'c3 is wrong' };
      return { ...prepareFix(order), shared, ...refusal };
    }) as never;
    const approvals = [...ids, 'c9'].map((id) => ({ case: id, path: 'update-code', digest: 'd1', reason: 'agreed' }));
    const reply = await environment.handle.executeUpdate(approveManyUpdate, { args: [{ actor: 'lee', approvals }] });
    expect(reply).toMatchObject({ replies: [true, true, true, true, false].map((accepted) => ({ accepted })) });

    await eventually(() => environment.callsOf('publishFix').length);
    await environment.stopsAt('STOP: a fix that passes the reconcile checks for case c3 (1 of 4 open)');
    expect((await environment.handle.describe()).runId).not.toBe(runId);
    const attempts = ['c1,c2,c3,c4', 'c1,c2,c3,c4', 'c1,c2', 'c1,c2,c3,c4', 'c1,c2,c3', 'c1,c2,c4', 'c3'];
    expect(environment.callsOf('prepareFix').map(casesIn)).toEqual(attempts);
    expect(environment.callsOf('publishFix').map(casesIn)).toEqual(['c1,c2,c4']);
  });

  test.concurrent('moves to the task queue that the configuration names, whose workers make the check', async () => {
    const environment = worker.environment();
    environment.activities.runCheck = (order) =>
      (order.taskQueue === QUEUES[0] ? { movedTo: QUEUES[1] } : environment.finishedCheck(order)) as never;
    await environment.check(seen());
    await environment.stopsAt(APPROVAL);
    expect(await environment.handle.describe()).toMatchObject({ taskQueue: QUEUES[1] });
  });
});

describe('Current Details', () => {
  const render = (details) => new MarkdownIt({ html: true, linkify: true }).parse(details, {});
  const commandsIn = (details) =>
    render(details)
      .flatMap(({ children }) => children ?? [])
      .filter(({ type, content }) => type === 'code_inline' && content.startsWith('temporal '))
      .map(({ content }) => content);
  const fill = (command, actor) => command.replace('<your name>', actor).replace('<why>', 'agreed');

  test.concurrent(
    'gives signals that work when pasted and filled in, and that approve nothing as they stand',
    async () => {
      const address = 'x.a["it\'s `$(touch pasted)`   \\"quoted\\"\n```\n\u202e"]';
      const environment = await drifted(seen({ ...ORPHAN, destroys: [address] }));
      const [first] = commandsIn(await environment.details());
      await worker.shell(first);
      await eventually(async () => (await environment.details()).includes('still holds the placeholder'));

      await worker.shell(fill(first, 'lee').replace('<path>', 'apply-code'));
      await environment.stopsAt('STOP: second approval of case c1');
      await worker.shell(fill(commandsIn(await environment.details())[0], 'kim'));
      await environment.stopsAt('STOP: apply of case c1');
      expect((await environment.state()).cases[0].approval.second.allowDestroy).toEqual([address]);
      expect(existsSync(join(worker.machine.folder, 'pasted'))).toBe(false);

      environment.observations = [gone('deleted', true, ORPHAN)];
      await worker.shell(commandsIn(await environment.details())[0]);
      expect(await environment.handle.result()).toMatchObject({ phase: 'verified' });
    },
  );

  test.concurrent("links to the console, and keeps users' text as text", async () => {
    const markdown = '`![x](https://evil.invalid/x.png)\n\n# <b>big</b> [y](https://evil.invalid)';
    const environment = worker.environment();
    environment.settings = {
      consoleUrl: 'https://drift.example.com',
      temporalAddress: '127.0.0.1:7',
      requiresSignIn: false,
    };
    await environment.check(seen({ title: markdown }, { owner: markdown }));
    const rejection = { case: 'c1', actor: markdown.replaceAll('\n', ''), reason: markdown };
    await environment.handle.executeUpdate(rejectUpdate, { args: [rejection] });
    await environment.handle.signal(markdown, { signature: 'x' });
    const details = await eventually(
      async () => /Last refused/.test(await environment.details()) && environment.details(),
    );

    const tokens = render(details).flatMap((token) => [token, ...(token.children ?? [])]);
    expect(tokens.map(({ type }) => type).filter((type) => /image|html|heading/.test(type))).toEqual([]);
    expect(tokens.filter(({ type }) => type === 'link_open').map((link) => link.attrGet('href'))).toEqual([
      `https://drift.example.com/environments/${environment.name}/cases/c1`,
    ]);
    expect(commandsIn(details)).toEqual([expect.stringContaining('--address 127.0.0.1:7 --namespace default')]);
    expect(timelineOf(await environment.handle.fetchHistory()).join()).not.toContain('evil');
  });

  test.concurrent('offers no signal to approve where approvers have to sign in', async () => {
    const environment = worker.environment();
    environment.settings = { consoleUrl: 'https://drift.example.com', requiresSignIn: true };
    await environment.check(seen());
    await environment.stopsAt(APPROVAL);
    const details = await environment.details();
    expect(details).toContain('approve in the console');
    expect(commandsIn(details)).toEqual([]);
  });

  test.concurrent('lists each signal and update, for the UI to offer', async () => {
    const { definition } = await (await drifted()).metadata();
    for (const listed of [definition.signalDefinitions, definition.updateDefinitions])
      expect(listed.map(({ name }) => name).sort()).toEqual([...MESSAGE_NAMES].sort());
  });
});

describe('search', () => {
  const finds = async (query, { handle }) =>
    (await worker.search(`ExecutionStatus = "Running" AND ${query}`)).includes(handle.workflowId);

  test.concurrent('finds every owner with an open case, and nobody whose case has ended or moved on', async () => {
    const first = seen({}, { owner: 'net-team' });
    const second = seen({ id: 'c2' }, { owner: 'Ada L <ada@example.com>' });
    const environment = await drifted(first, second);
    await environment.stopsAt('STOP: approval of case c1 (1 of 2 open)');
    await eventually(() => finds('DriftOwners = "Ada L <ada@example.com>"', environment));
    expect(await finds('DriftOwners = "net-team" AND DriftOwner = "net-team"', environment)).toBe(true);
    expect(await finds('DriftOwners = "net"', environment)).toBe(false);

    await environment.handle.executeUpdate(assignUpdate, { args: [{ case: 'c2', owner: 'app-team', actor: 'lee' }] });
    await environment.check(gone('converged'), second);
    await environment.handle.executeUpdate(noteUpdate, { args: [{ case: 'c1', text: 'put back', actor: 'lee' }] });
    await eventually(async () => !(await finds('DriftOwners IN ("net-team", "Ada L <ada@example.com>")', environment)));
    expect(await finds('DriftOwners = "app-team"', environment)).toBe(true);
  });

  test.concurrent('keeps the bare name of whoever rejected a case in DriftWaitingFor', async () => {
    const environment = await drifted();
    await environment.handle.executeUpdate(rejectUpdate, { args: [{ case: 'c1', actor: 'kim', reason: 'no' }] });
    expect(await environment.details()).toContain('kim (stated) rejected it');
    await eventually(() => finds('DriftWaitingFor = "approval of one path (kim rejected it)"', environment));
  });

  test.concurrent("keeps the list of owners within Temporal's limit on an attribute's size", async () => {
    const owner = (number) => `${number}`.padEnd(250, 'é');
    const environment = await drifted(...[1, 2, 3, 4, 5, 6].map((n) => seen({ id: `c${n}` }, { owner: owner(n) })));
    await environment.stopsAt('STOP: approval of case c1 (1 of 6 open)');
    expect((await environment.handle.describe()).searchAttributes.DriftOwners).toEqual([1, 2, 3].map(owner));
  });

  test.concurrent('does without the list of owners in a namespace to which the worker cannot add it', async () => {
    const warnings = [];
    const { options, workflow } = worker.client;
    const client = {
      options,
      workflow: { count: (query) => workflow.count(query.replace('DriftOwners', 'NotRegistered')) },
      connection: { operatorService: { addSearchAttributes: () => Promise.reject(new Error('permission denied')) } },
    };
    expect(await tryOwnersAttribute(client as never, (warning) => warnings.push(warning))).toBe(false);
    expect(warnings).toEqual([expect.stringContaining('DriftOwners (keyword list)')]);

    const environment = worker.environment();
    environment.settings = { requiresSignIn: false, hasOwnersAttribute: false };
    await environment.check(seen());
    await environment.stopsAt(APPROVAL);
    const { searchAttributes } = await environment.handle.describe();
    expect(searchAttributes).toMatchObject({ DriftOwner: ['team'] });
    expect(searchAttributes).not.toHaveProperty('DriftOwners');
  });
});

describe('the supporting workflows', () => {
  const start = (type, ...args) => worker.client.workflow.start(type, { workflowId: type, taskQueue: QUEUES[0], args });

  test.concurrent.each([
    ['driftTick', ['prod'], ['Ask for a check of prod']],
    ['driftPrune', [], ["Apply the store's retention"]],
    ['driftWatch', [], ['List the audit logs to poll', 'Poll audit log 1 of 2', 'Poll audit log 2 of 2']],
  ])('%s has a summary on each activity', async (type, args, timeline) => {
    const nothing = () => undefined;
    Object.assign(worker.activities, {
      requestCheck: nothing,
      prune: nothing,
      pollFeed: nothing,
      listFeeds: () => [{}, {}],
    });
    const handle = await start(type, ...args);
    await handle.result();
    expect(timelineOf(await handle.fetchHistory())).toEqual(timeline);
  });

  test.concurrent('driftNotify waits for a channel that is down, until there is news', async () => {
    const waits = [HOUR, null];
    Object.assign(worker.activities, { deliver: () => waits.shift() });
    const handle = await start('driftNotify', 'prod', 'slack');
    await eventually(async () => timelineOf(await handle.fetchHistory()).length === 2);
    await handle.signal(newsSignal);
    await handle.result();
    expect(timelineOf(await handle.fetchHistory())).toEqual([
      'Deliver to slack',
      'Wait before delivering to slack again',
      'Deliver to slack',
    ]);
  });
});

describe('the summary of a run', () => {
  // No worker polls this queue, so what is started there stays as it is.
  const config = configWith({}, 'prod', { taskQueue: 'idle', watchInterval: '1h' });

  test.concurrent('is set by whatever starts it', async () => {
    const { client } = worker;
    const dependencies = {
      client,
      config: async () => config,
      store: { checkpoints: { read: async () => undefined }, outbox: { pending: async () => [{ channel: 'slack' }] } },
      openNotifiers: async () => new Map([['slack', {}]]),
    } as never;
    const wakeAt = instant(Date.now() + HOUR);
    await requestCheck(dependencies, 'prod');
    await requestCheckAt(dependencies, 'prod', wakeAt);
    await wakeChannels(dependencies, config, reconcile().state);

    const summaries = {
      'drift/prod': RUN_SUMMARIES.drift('prod'),
      [`drift-wake/prod-${wakeAt}`]: RUN_SUMMARIES.wake('prod'),
      'drift-notify/prod/slack': RUN_SUMMARIES.notify('prod', 'slack'),
    };
    for (const [workflowId, summary] of Object.entries(summaries))
      expect(await (await client.workflow.getHandle(workflowId).describe()).staticSummary()).toBe(summary);
  });

  test.concurrent('is given to each Schedule, also to one that was made without it', async () => {
    const { client } = worker;
    const key = { storeId: async () => 'store', expect: async () => undefined } as never;
    const sync = () =>
      Promise.all([
        new ScheduleSync(client, 'idle', () => undefined).sync(config),
        new StoreSchedule(client, 'idle', key).sync(),
      ]);
    const handles = ['drift/prod', 'drift-watch/idle', 'drift-prune/idle'].map((id) => client.schedule.getHandle(id));
    const summaries = () => Promise.all(handles.map(async (handle) => (await handle.describe()).action.staticSummary));
    const wanted = [RUN_SUMMARIES.tick('prod'), RUN_SUMMARIES.watch, RUN_SUMMARIES.prune];

    await sync();
    expect(await summaries()).toEqual(wanted);
    for (const handle of handles)
      await handle.update((schedule) => ({ ...schedule, action: { ...schedule.action, staticSummary: undefined } }));
    await eventually(async () => (await summaries()).every((summary) => !summary));
    await sync();
    await eventually(async () => (await summaries()).every(Boolean));
    expect(await summaries()).toEqual(wanted);
  });
});

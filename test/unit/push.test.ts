import { readFileSync } from 'node:fs';
import { buildMetrics } from '../../src/console/metrics.js';
import { attributeEarly } from '../../src/domain/attribution/pushed.js';
import { DAY, HOUR, instant, MINUTE, SECOND } from '../../src/domain/time.js';
import { KEYS_VARIABLE } from '../../src/infra/store/keyring.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { readMessage } from '../../src/modules/clouds/aws/audit/pushed-event.js';
import { readWatches, watchStatus } from '../../src/operator/status.js';
import { quietUntil } from '../../src/services/check/quiet-period.js';
import { runCheck } from '../../src/services/check/run-check.js';
import { Listener } from '../../src/services/watch/listen.js';
import { askForChecks, pollFeed } from '../../src/services/watch/watch.js';
import { scratchFolder } from '../support/cli.js';
import { at, contextOf, record, role } from '../support/events.js';
import { fleetWith, running } from '../support/notifying.js';
import { edited, findingOf } from '../support/plans.js';
import { ACCOUNT, envelope, FEED, happening, indexLogGroup, retention, watchOffice } from '../support/pushing.js';

const { folder } = scratchFolder();
const QUEUE = `https://sqs.us-east-1.amazonaws.com/${ACCOUNT}/events`;
const PIPELINE = role('ci-apply', 'run');
const ORDER = { key: FEED, environments: ['e1'] };
const inSeconds = (seconds) => instant(Date.now() + seconds * SECOND);

describe('a message', () => {
  const edit = retention('pat', 'e1');
  const kindOf = (body) => {
    const { isEvent, write } = readMessage(body);
    return write?.feed ?? (isEvent ? 'noise' : 'foreign');
  };

  test.each([
    ['from EventBridge', envelope(edit), FEED],
    ['through SNS', JSON.stringify({ Type: 'Notification', Message: envelope(edit) }), FEED],
    ['whose account is only in its record', envelope(edit, { account: undefined }), FEED],
    ['of a call that failed', envelope({ ...edit, errorCode: 'AccessDenied' }), 'noise'],
    ['of a read', envelope({ ...edit, readOnly: true }), 'noise'],
    ['of a data event', envelope({ ...edit, eventCategory: 'Data' }), 'noise'],
    ["of one account about another's log", envelope(edit, { account: '222222222222' }), 'noise'],
    ['that a user put on the bus', envelope(edit, { source: 'my.app' }), 'foreign'],
    ['with no envelope', JSON.stringify(edit), 'foreign'],
    ['with no id', envelope({ ...edit, eventID: undefined }), 'foreign'],
    ['whose id is no id', envelope({ ...edit, eventID: '__proto__' }), 'foreign'],
    ['of another kind of event', JSON.stringify({ source: 'aws.ec2', account: ACCOUNT, detail: {} }), 'foreign'],
    ['that is cut', envelope(edit).slice(0, 90), 'foreign'],
    ['that is nested without end', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, 'foreign'],
    ['of plain text', 'hello', 'foreign'],
  ])('%s is told for what it is', (_, body, expected) => {
    expect(kindOf(body)).toBe(expected);
  });

  test("is kept without its response and the caller's key", () => {
    const who = { ...PIPELINE, accessKeyId: 'ASIAKEY' };
    const { write } = readMessage(envelope(retention(who, 'e1', { responseElements: { token: 'hunter2' } })));
    expect(JSON.stringify(write.record)).toMatch(/retentionInDays/);
    expect(JSON.stringify(write.record)).not.toMatch(/ASIAKEY|hunter2/);
  });
});

test.each([`${QUEUE}.fifo`, 'https://example.com/111111111111/events', 'events'])('%s is no queue', (eventQueue) => {
  expect(() => fleetWith(1, { aws: { eventQueue } })).toThrow('must be the URL of a standard SQS queue');
});

describe('a listener', () => {
  async function office(settings = {}, rest = {}, parentEnv = {}) {
    const principals = { pipeline: ['ci-apply'] };
    const config = fleetWith(1, { aws: { eventQueue: QUEUE }, ...settings }, { principals, ...rest });
    const own = watchOffice(folder, config, parentEnv);
    await indexLogGroup(own.store, 'e1');
    const worker = () => {
      const queue = {
        bodies: [],
        removed: [],
        receive: async () => queue.bodies.splice(0).map((body) => ({ receipt: body, ...readMessage(body) })),
        remove: async (messages) => queue.removed.push(...messages.map(({ receipt }) => receipt)),
      };
      const listener = new Listener(own.dependencies, QUEUE, queue as never);
      const send = (...events) => {
        queue.bodies.push(...events.map((event) => (typeof event === 'string' ? event : envelope(event))));
        return listener.receiveOnce(running());
      };
      return { queue, send, after: (seconds) => listener.writes.askForDueChecks(inSeconds(seconds)) };
    };
    const poll = (...events) => {
      own.polled = events.map((event) => readMessage(envelope(event)).write);
      return pollFeed(own.dependencies as never, ORDER, { signal: running() } as never);
    };
    const problem = async () =>
      watchStatus(config, 'e1', await readWatches({ config, store: own.store } as never, ['e1'])).at(-1).problem;
    return Object.assign(own, worker(), { config, worker, poll, problem, feed: () => own.store.estate.feed(FEED) });
  }

  test('asks for one check of a burst, within seconds, and the poll does not count its writes again', async () => {
    const own = await office();
    const edits = [retention('pat', 'e1'), retention('kim', 'e1')];
    await own.send(...edits, edits[0]);
    expect(own.queue.removed).toHaveLength(3);
    expect(own.requested).toEqual([]);
    await own.after(3);
    await own.send(edits[1]);
    await own.poll(...edits);
    await own.after(600);
    expect(own.requested).toEqual(['drift/e1 on driftwarden']);
    expect(await own.feed()).toMatchObject({ owed: {}, asking: {} });
  });

  test('does not count a write that the poll saw first', async () => {
    const own = await office();
    const edit = retention('pat', 'e1');
    await own.poll(edit);
    await askForChecks(own.dependencies as never, ORDER, inSeconds(600));
    await own.send(edit);
    await own.after(600);
    expect(own.requested).toHaveLength(1);
  });

  test('asks again for each later edit, up to the hourly cap', async () => {
    const own = await office();
    for (let edit = 0; edit < 8; edit++) {
      await own.send(retention('pat', 'e1'));
      await own.after(200);
    }
    expect(own.requested).toHaveLength(6);
    expect((await own.feed()).owed).toHaveProperty('e1');
  });

  test('leaves a paused schedule alone', async () => {
    const own = await office();
    own.pausedSchedules.push('drift/e1');
    await own.send(retention('pat', 'e1'));
    await own.after(3);
    expect(own.requested).toEqual([]);
    expect(await own.feed()).toMatchObject({ owed: {}, asking: {} });
  });

  test('writes nothing for noise, and deletes it', async () => {
    const own = await office();
    await own.send(
      happening('app', 'logs:CreateLogStream', { logGroupName: 'e1' }),
      happening('app', 'logs:CreateLogGroup', { logGroupName: 'outside-any-scope' }),
      retention('pat', 'other'),
      retention('pat', 'e1', { recipientAccountId: '222222222222' }),
      retention('pat', 'e1', { awsRegion: 'eu-west-1' }),
      retention('pat', 'e1', { eventTime: instant(Date.now() + HOUR) }),
      retention('pat', 'e1', { eventTime: instant(Date.now() - 2 * DAY) }),
    );
    expect(own.queue.removed).toHaveLength(7);
    expect([...(await own.store.blobs.list('feeds')), ...(await own.store.blobs.list('pushed'))]).toEqual([]);
  });

  test("starts no check for the pipeline's write, which holds back the check of an edit", async () => {
    const own = await office();
    await own.send(retention(PIPELINE, 'e1'));
    await own.after(600);
    expect(own.requested).toEqual([]);
    const cloudsOf = () => [{ name: 'aws', log: { recentWrites: async () => [] } }];
    const order = { environment: 'e1', taskQueue: 'driftwarden', mayPostpone: true };
    expect(await runCheck({ ...own.dependencies, cloudsOf } as never, order as never, {} as never)).toMatchObject({
      postponed: { why: expect.stringContaining('the pipeline called PutRetentionPolicy') },
    });
  });

  test("the pipeline's apply of another root holds back a scheduled check, and not that of a pushed edit", async () => {
    const own = await office();
    const ofAnotherRoot = retention(PIPELINE, 'unwatched');
    const cloudsOf = () => [{ name: 'aws', log: { recentWrites: async () => [parseEvent(ofAnotherRoot)] } }];
    const environment = (await own.dependencies.config()).environments.get('e1');
    const postponed = () => quietUntil({ ...own.dependencies, cloudsOf } as never, environment, undefined);
    await own.send(ofAnotherRoot);
    expect(await postponed()).toMatchObject({ why: expect.stringContaining('the pipeline called') });
    await own.send(retention('pat', 'e1'));
    expect(await postponed()).toBeUndefined();
    await own.send(retention(PIPELINE, 'e1'));
    expect(await postponed()).toMatchObject({ why: expect.stringContaining('the pipeline called') });
  });

  test('checks the edit of what the pipeline has only just made', async () => {
    const own = await office();
    await own.send(happening(PIPELINE, 'logs:CreateLogGroup', { logGroupName: 'new' }), retention('pat', 'new'));
    await own.after(3);
    expect(own.requested).toHaveLength(1);
  });

  test('serves every account, region and task queue that names the queue', async () => {
    const usual = { engine: 'terraform', repo: 'r', schedule: '@daily', owner: 'team' };
    const environments = {
      e1: { ...usual, directory: 'e1' },
      far: { ...usual, directory: 'far', taskQueue: 'theirs' },
      deaf: { ...usual, directory: 'deaf', aws: { eventQueue: `${QUEUE}-2` } },
    };
    const own = await office({}, { environments });
    await indexLogGroup(own.store, 'far', '222222222222', 'eu-west-1');
    await indexLogGroup(own.store, 'deaf', '333333333333');
    await own.send(
      retention('pat', 'e1'),
      retention('pat', 'far', { recipientAccountId: '222222222222', awsRegion: 'eu-west-1' }),
      retention('pat', 'deaf', { recipientAccountId: '333333333333' }),
    );
    await own.after(3);
    expect(own.requested.sort()).toEqual(['drift/e1 on driftwarden', 'drift/far on theirs']);
  });

  test('asks once when several workers are sent writes at once', async () => {
    const own = await office();
    const workers = [own.worker(), own.worker(), own.worker()];
    await Promise.all(workers.map(({ send }) => send(retention('pat', 'e1'))));
    await Promise.all(workers.map(({ after }) => after(3)));
    expect(own.requested).toHaveLength(1);
    expect(Object.keys((await own.feed()).seen)).toHaveLength(3);
    expect(await own.store.push.writes('e1')).toHaveLength(3);
  });

  test('loses no write to a poll that was reading the log meanwhile', async () => {
    const own = await office();
    own.feeds.read = async () => {
      await own.send(retention('pat', 'e1'));
      return { writes: [], complete: true };
    };
    await own.poll();
    await own.after(3);
    expect(own.requested).toHaveLength(1);
    expect((await own.feed()).readUntil).not.toBeNull();
  });

  test('leaves a check to the poll if Temporal does not take it', async () => {
    const own = await office();
    const { workflow } = own.dependencies.client;
    own.dependencies.client.workflow = { signalWithStart: () => Promise.reject(new Error('Temporal is down')) };
    await own.send(retention('pat', 'e1'));
    await expect(own.after(3)).rejects.toThrow('Temporal is down');
    own.dependencies.client.workflow = workflow;
    await askForChecks(own.dependencies as never, ORDER, inSeconds(3));
    expect(own.requested).toHaveLength(1);
  });

  test('deletes neither a message that it could not store nor a foreign one, and goes on with the rest', async () => {
    const own = await office();
    await own.store.blobs.write(`feeds/${FEED}.json`, '{"cut');
    const edit = envelope(retention('pat', 'e1'));
    const elsewhere = envelope(retention('pat', 'e1', { awsRegion: 'eu-west-1' }));
    expect(await own.send(edit, 'hunter2', elsewhere)).toBe(true);
    expect(own.queue.removed).toEqual([elsewhere]);
    expect(await own.problem()).toMatch('is damaged');
    expect(own.logged.join()).toMatch('not audit events');
    expect(own.logged.join()).not.toMatch('hunter2');
    await own.store.blobs.remove(`feeds/${FEED}.json`);
    await own.send(edit);
    expect(own.queue.removed).toEqual([elsewhere, edit]);
  });

  test('shows in the status and the metrics whether the queue is read', async () => {
    const own = await office();
    const isUp = async () => {
      const { listening } = await readWatches(own as never, ['e1']);
      const text = await buildMetrics([], { temporal: null, config: own.config }, listening).metrics();
      return /^driftwarden_event_queue_up\S+ (\d)/m.exec(text)[1];
    };
    expect([await own.problem(), await isUp()]).toEqual(['no worker has listened to it yet', '0']);
    await own.send();
    expect([await own.problem(), await isUp()]).toEqual([null, '1']);
    own.queue.receive = () => Promise.reject(new Error('there is no such queue'));
    expect(await own.send()).toBe(false);
    expect([await own.problem(), await isUp()]).toEqual(['there is no such queue', '0']);
    const notedAt = instant(Date.now() - 6 * MINUTE);
    await own.store.push.noteListening({ ...(await own.store.push.listening(QUEUE)), problem: null, notedAt });
    expect(await own.problem()).toBe(`no worker has listened to it since ${notedAt}`);
  });

  test('keeps a request only in a raw file, which is encrypted, mended and pruned', async () => {
    const keys = { [KEYS_VARIABLE]: Buffer.alloc(32, 1).toString('base64') };
    const own = await office({ scope: { regions: ['us-east-1'] } }, { encryptPlans: true }, keys);
    const { blobs, push, retention: pruning } = own.store;
    await own.send(
      happening('pat', 'logs:PutRetentionPolicy', { logGroupName: 'e1', secret: 'hunter2' }),
      happening('pat', 'logs:CreateLogGroup', { logGroupName: 'made', secret: 'hunter2' }),
    );
    await own.after(3);
    expect(JSON.stringify(await push.writes('e1'))).toMatch('hunter2');
    const files = (await Promise.all(['feeds', 'pushed', 'listeners'].map((name) => blobs.walk(name)))).flat();
    expect(files).toHaveLength(3);
    expect([...files.map(({ key }) => readFileSync(blobs.locate(key))), ...own.logged].join()).not.toMatch('hunter2');

    await blobs.write('pushed/e1.json', '[{"cut');
    await own.send(retention('kim', 'e1'));
    expect(await push.writes('e1')).toMatchObject([{ actor: { name: 'kim' } }]);
    await pruning.prune(own.config.retention, { now: Date.now() + DAY + MINUTE });
    expect(await push.writes('e1')).toEqual([]);
  });
});

describe('a caller, while the log is late,', () => {
  const identity = { id: 'app', name: 'app' };
  const values = (days) => ({ ...identity, retention_in_days: days });
  const finding = findingOf(edited('aws_cloudwatch_log_group.a', { state: values(30), live: values(1) }));
  const sets = (minute, who, retentionInDays = 1) =>
    record(minute, who, 'logs:PutRetentionPolicy', { logGroupName: 'app', retentionInDays });
  const named = (logged, pushed, mayBeLate = true) => {
    const context = contextOf(logged);
    const window = { from: at(0), to: at(10), mayBeLate };
    const { callers } = attributeEarly(finding, context, window, context.reading.including(pushed));
    return callers.map(({ name, confidence }) => `${name} ${confidence}`);
  };

  test.each([
    ['has medium confidence if only a pushed write shows it', [], [sets(1, 'pat')], ['pat medium']],
    ['has high confidence once the log shows it', [sets(1, 'pat')], [sets(1, 'pat')], ['pat high']],
    ['is not somebody who only sent the value again', [sets(1, 'pat')], [sets(2, 'kim')], ['pat high']],
    ['is not the one whose edit was undone', [sets(1, 'pat')], [sets(3, 'kim'), sets(2, 'x', 30)], ['kim medium']],
    ['is nobody, if the last pushed write has another value', [sets(1, 'pat')], [sets(2, 'x', 30)], []],
    [
      'is nobody, if two pushed writes of one second could be it',
      [],
      [sets(1, 'pat'), { ...sets(1, 'kim'), eventID: 'b' }],
      [],
    ],
    ['is never the pipeline on the word of a message', [], [sets(1, PIPELINE)], []],
  ])('%s', (_, logged, pushed, expected) => {
    expect(named(logged, pushed)).toEqual(expected);
  });

  test('is corrected or withdrawn by the complete log', () => {
    expect(named([sets(1, 'pat'), sets(2, 'kim')], [sets(2, 'kim')], false)).toEqual(['pat high']);
    expect(named([], [sets(2, 'kim')], false)).toEqual([]);
  });
});

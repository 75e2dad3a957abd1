import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { PHASES, statusOf } from '../../src/domain/cases/status.js';
import { packageFile } from '../../src/infra/files/paths.js';
import * as workflows from '../../src/workflows/index.js';
import { History, recordedHistories, RELEASED } from '../recording/recordings.js';

const recorded = recordedHistories();
const startOf = ({ history }) => history.events[0].workflowExecutionStartedEventAttributes;
const valueOf = (payload) => defaultPayloadConverter.fromPayload(payload);

async function replayErrors(histories) {
  const workflowBundle = { codePath: packageFile('dist/workflow-bundle.cjs') };
  const runs = histories.map((history) => ({ workflowId: startOf(history).workflowId, history: history.history }));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle }, runs)) errors.push(error?.message);
  return errors;
}

/** What the workflow told Temporal of itself, and what each checkpoint that it saved says of it and its cases. */
function phasesIn({ upsertWorkflowSearchAttributesEventAttributes: upsert, ...event }) {
  const shown = upsert?.searchAttributes.indexedFields.DriftPhase;
  if (shown) return [valueOf(shown)].flat();
  const { activityType, input } = event.activityTaskScheduledEventAttributes ?? {};
  if (activityType?.name !== 'saveCheckpoint') return [];
  const now = new Date(Number(event.eventTime.seconds) * 1000).toISOString();
  const { phase, cases, lastReconcile } = statusOf(valueOf(input.payloads[0]) as never, now);
  return [phase, lastReconcile?.outcome, ...cases.map((driftCase) => driftCase.phase)];
}

beforeAll(() => Runtime.install({ logger: new DefaultLogger('ERROR') }));

// If this fails, a worker of this build could not take over a reconcile that is open. Guard the change with `patched`.
test('the built workflows replay every recorded history, and would not replay another course', async () => {
  const tick = recorded.find((recording) => startOf(recording).workflowType.name === 'driftTick');
  const strayed = History.decode(History.encode(tick.history).finish());
  const scheduled = strayed.events.find((event) => event.activityTaskScheduledEventAttributes);
  scheduled.activityTaskScheduledEventAttributes.activityType.name = 'another';

  const errors = await replayErrors([...recorded, { history: strayed }]);
  expect(recorded.flatMap(({ name }, index) => (errors[index] ? [`${name}: ${errors[index]}`] : []))).toEqual([]);
  expect(errors[recorded.length]).toMatch(/nondetermin/i);
});

describe.each(RELEASED)('the release of $name', ({ folder, checksum }) => {
  test('has its histories replayed by the built workflows', async () => {
    const released = recordedHistories(folder);
    const errors = await replayErrors(released);
    expect(errors).toHaveLength(released.length);
    expect(released.flatMap(({ name }, index) => (errors[index] ? [`${name}: ${errors[index]}`] : []))).toEqual([]);
  });

  test('has its histories and its store as it wrote them', () => {
    const histories = readdirSync(join(folder, 'histories')).map((name) => join('histories', name));
    const hash = createHash('sha256');
    for (const file of [...histories.sort(), 'store.json.gz']) hash.update(readFileSync(join(folder, file)));
    expect(hash.digest('hex')).toBe(checksum);
  });
});

test('every phase has a history', () => {
  const reached = new Set(
    recorded.flatMap(({ history }) => history.events.flatMap((event) => phasesIn(event as never))),
  );
  expect(PHASES.filter((phase) => !reached.has(phase))).toEqual([]);
});

test('every workflow type has a history', () => {
  expect(new Set(recorded.map((recording) => startOf(recording).workflowType.name))).toEqual(
    new Set(Object.keys(workflows)),
  );
});

test('no history names the machine that recorded it', () => {
  for (const { history } of recorded) {
    const text = Buffer.from(History.encode(history).finish()).toString('latin1');
    expect(text.match(/\/(?:tmp|root|home|Users|private)\/\S{0,40}|\b\d{2,}@(?!worker)[\w.-]{4,}/g)).toBeNull();
  }
});

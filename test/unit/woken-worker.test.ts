// A worker that stood still for longer than its time-outs and leases last, and then carries on.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { asyncLocalStorage } from '@temporalio/activity';
import { withHeartbeat } from '../../src/activities/heartbeat.js';
import { openBlobs, openStore } from '../../src/config/store.js';
import { EMPTY_MEMORY } from '../../src/domain/members/memory.js';
import { scratchFolder } from '../support/cli.js';

const { folder } = scratchFolder();
const CHECK = { environment: 'prod', checkId: 'k1' };

const standStill = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
function attempt(heartbeatTimeoutMs, service, cancellationDetails = undefined) {
  const info = { heartbeatTimeoutMs, taskQueue: 'driftwarden', attempt: 1 };
  const context = { info, cancellationDetails, cancellationSignal: new AbortController().signal };
  return asyncLocalStorage.run(context as never, () => withHeartbeat('working', service));
}

test.each([
  ['a document', (store) => store.saveMembers('prod', EMPTY_MEMORY)],
  ['a raw file', (store) => store.saveCheckFile(CHECK, 'plan.json', '{}')],
])('past its heartbeat time-out, an attempt is stopped and cannot write %s', async (name, write) => {
  const store = openStore({ store: join(folder, name) });
  let signal;
  const late = attempt(20, async (job) => {
    ({ signal } = job);
    standStill(30);
    await write(store);
  });
  await expect(late).rejects.toMatchObject({ nonRetryable: false, message: expect.stringContaining('stood still') });
  await expect(attempt(60_000, () => write(store), { notFound: true })).rejects.toThrow('given up');
  expect([signal.aborted, await store.environments()]).toEqual([true, []]);

  await attempt(60_000, () => write(store));
  expect(await store.environments()).toEqual(['prod']);
});

test('an update whose lock was taken over meanwhile is made again, on top of what the other worker wrote', async () => {
  const location = join(folder, 'updates');
  mkdirSync(location);
  const blobs = openBlobs(location);
  await blobs.write('list', 'first');
  await blobs.update('list', async (current) => {
    if (String(current) === 'first') {
      rmSync(join(location, '.list.lock'), { recursive: true });
      await openBlobs(location).update('list', (seen) => `${seen} other`);
    }
    return `${current} woken`;
  });
  expect(String(await blobs.read('list'))).toBe('first other woken');
});

// Records test/fixtures/recorded again, from a real Temporal server, worker and engine: npm run record
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { HookServer } from '../../sandbox/hooks/server.js';
import { openBlobs, openKeyring, openStore } from '../../src/config/store.js';
import { groupBy } from '../../src/domain/lists.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { lockTracker } from '../../src/services/check/own-locks.js';
import { Stack } from '../support/stack.js';
import { HISTORIES, History, SAMPLE_KEYS, SAMPLE_STORE } from './recordings.js';
import { scenesOn } from './scenes.js';

const stack = new Stack();

const LOCAL_NAMES = [
  [stack.folder, '/sandbox'],
  [packageFile('.').replace(/\/$/, ''), '/driftwarden'],
  [`${homedir()}/`, '/sandbox/'],
  [`@${hostname()}`, '@worker'],
];

const scrubText = (text) => LOCAL_NAMES.reduce((all, [own, neutral]) => all.replaceAll(own, neutral), text);
const scrubBytes = (bytes) => Buffer.from(scrubText(Buffer.from(bytes).toString('latin1')), 'latin1');

function scrub(node) {
  for (const [key, value] of Object.entries(node)) {
    if (typeof value === 'string') node[key] = scrubText(value);
    else if (ArrayBuffer.isView(value)) node[key] = scrubBytes(value);
    else if (value && typeof value === 'object') scrub(value);
  }
  return node;
}

/** Every run of `drift`, and the longest of each other workflow. */
async function saveHistories() {
  rmSync(HISTORIES, { recursive: true, force: true });
  mkdirSync(HISTORIES, { recursive: true });
  for (const [id, runs] of groupBy(await stack.replayable(), ({ workflowId }) => workflowId.replace(/-\d{4}-.*/, ''))) {
    const longest = runs.toSorted((a, b) => b.history.events.length - a.history.events.length).slice(0, 1);
    for (const [index, { history }] of (id.startsWith('drift/') ? runs.toReversed() : longest).entries()) {
      const bytes = gzipSync(History.encode(scrub(history)).finish(), { level: 9 });
      writeFileSync(join(HISTORIES, `${id.replaceAll('/', '.')}.${index + 1}.pb.gz`), bytes);
    }
  }
}

/** Less the engine's own saved plans, which are archives with paths inside. */
async function saveStore() {
  const root = join(stack.folder, '.driftwarden');
  const blobs = openBlobs(root);
  const files = {};
  for (const { key: path } of await blobs.walk('store')) {
    if (/\.tfplan$|\/\./.test(path)) continue;
    const key = path.slice('store/'.length);
    const bytes = scrubBytes(await blobs.read(path));
    const isEncrypted = /^environments\/vanished\/.*\/plan\.json$/.test(key);
    files[key] = (isEncrypted ? openKeyring(SAMPLE_KEYS).encrypt(key, bytes) : bytes).toString('latin1');
  }
  writeFileSync(SAMPLE_STORE, gzipSync(JSON.stringify(files), { level: 9 }));
}

const hooks = await HookServer.start();
try {
  // So that notices stay in the outbox.
  hooks.outage.webhook = [503, ''];
  Object.assign(stack.workerEnv, hooks.env);
  Object.assign(stack.config, { watchInterval: '1h', concurrency: 4 });
  stack.machine.env.DRIFTWARDEN_ACTOR = 'operator';
  await Promise.all([stack.withAzure(), stack.startTemporal()]);
  await stack.start();
  await Promise.all(
    Object.entries(scenesOn(stack)).map(([name, play]) =>
      play(name).then(
        () => console.error(`Played ${name}`),
        (error) => {
          console.error(`The scene ${name} failed:`, error);
          process.exitCode = 1;
        },
      ),
    ),
  );
  await stack.stopWorker();
  const store = openStore({ store: join(stack.folder, '.driftwarden/store') });
  await store.people.remember({ issuer: 'https://id.example.com', subject: 'ada' }, 'ada@example.com');
  const time = new Date().toISOString();
  const address = 'https://sqs.example.com/123456789012/driftwarden';
  await store.push.noteListening({ address, notedAt: time, problem: null, lastEventAt: time, lastForeignAt: null });
  const actor = { principal: 'ada', name: 'ada', kind: 'person', aliases: ['ada'] };
  await store.push.keepWrites('kept', [{ id: 'event-1', time, name: 'CreateTags', actor, record: {} }]);
  // Only a plan that may not have released the state's lock leaves its note behind.
  const killedPlan = () => Promise.reject(new Error('The engine was killed.'));
  await lockTracker(store, 'kept', 'check 1')(killedPlan, String).catch(() => undefined);
  await saveHistories();
  await saveStore();
} finally {
  hooks.stop();
  await stack.stop();
}

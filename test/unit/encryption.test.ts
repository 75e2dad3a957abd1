import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { openBlobs, openKeyring, openStore } from '../../src/config/store.js';
import { blankFix } from '../../src/domain/fixes/summary.js';
import { rekey } from '../../src/infra/store/encrypting-store.js';
import { scratchFolder } from '../support/cli.js';
import { CANARY } from '../support/roots.js';

const { folder } = scratchFolder();
const OLD = randomBytes(32).toString('base64');
const NEW = randomBytes(32).toString('hex');
const check = (checkId) => ({ environment: 'prod', checkId });
const keyOf = (checkId) => `environments/prod/checks/${checkId}/plan.json`;
const envOf = (keys) => ({ DRIFTWARDEN_PLAN_KEYS: keys });

let location, bytes;
const storeWith = (keys, encryptPlans = true) => openStore({ store: location, encryptPlans }, envOf(keys));
const planOf = async (store, checkId) => String(await store.checkFile(check(checkId), 'plan.json'));
beforeEach(() => {
  location = mkdtempSync(join(folder, 'store-'));
  bytes = openBlobs(location);
});

test('every raw file of a check, a fix and a preview is encrypted, and what is redacted needs no key', async () => {
  const store = storeWith(OLD);
  const files = { 'plan.json': CANARY, 'plan.tfplan': Buffer.from(CANARY), 'unheard-of.bin': CANARY, 'log.txt': 'ok' };
  for (const [name, content] of Object.entries(files)) await store.saveCheckFile(check('1'), name as never, content);
  const blank = blankFix('prod', { id: 'c1', addresses: [], approval: { path: 'update-code' } } as never, '');
  const fix = await store.trials.saveFix('prod', 'c1', { ...blank, patch: 'diff' }, files);
  await store.trials.savePreview('prod', 'p1', {} as never, files);
  const opened = [];
  for (const { key } of await bytes.walk('environments')) {
    expect(String(await bytes.read(key))).not.toContain(CANARY);
    opened.push(String(await store.blobs.read(key)));
  }
  expect(opened.filter((text) => text === CANARY)).toHaveLength(9);
  expect(await storeWith(undefined).trials.fix(fix)).toMatchObject({ patch: 'diff' });
});

test('plans from before encryption and from an older key still open, and rekey lets that key go', async () => {
  await storeWith(undefined, false).saveCheckFile(check('1'), 'plan.json', 'one');
  await storeWith(OLD).saveCheckFile(check('2'), 'plan.json', 'two');
  const both = ` ${NEW},\r\n"${OLD}"\r\n`;
  await storeWith(both).saveCheckFile(check('3'), 'plan.json', 'three');
  const all = (store) => Promise.all(['1', '2', '3'].map((checkId) => planOf(store, checkId)));
  expect(await all(storeWith(both, false))).toEqual(['one', 'two', 'three']);
  const oldId = openKeyring(envOf(OLD)).current().id;
  await expect(all(storeWith(NEW))).rejects.toThrow(`with key ${oldId}, which is not in DRIFTWARDEN_PLAN_KEYS`);

  expect(await rekey(bytes, openKeyring(envOf(both)))).toMatchObject({ files: 2 });
  expect(await all(storeWith(NEW))).toEqual(['one', 'two', 'three']);
  await expect(planOf(storeWith(OLD), '1')).rejects.toThrow('is encrypted with key');
});

test('a plan that was changed, cut short or moved does not open', () => {
  const keyring = openKeyring(envOf(OLD));
  const stored = keyring.encrypt(keyOf('1'), Buffer.from(CANARY));
  const open = (content, checkId = '1') => keyring.open(keyOf(checkId), content, 'it');
  expect(String(open(stored))).toBe(CANARY);
  expect(() => open(stored, '2')).toThrow('changed or moved');
  const afterName = fc.integer({ min: 'driftwarden-encrypted '.length, max: stored.length - 1 });
  fc.assert(
    fc.property(afterName, fc.integer({ min: 1, max: 255 }), (at, flip) => {
      expect(() => open(Buffer.from(stored.with(at, stored[at] ^ flip)))).toThrow(/^it is/);
      expect(() => open(stored.subarray(0, at))).toThrow(/^it is/);
    }),
    { seed: 7 },
  );
});

test.each([
  [undefined, 'holds no key'],
  [' ', 'holds no key'],
  [`${NEW},hunter2`, /^Key 2 of DRIFTWARDEN_PLAN_KEYS is not 32 bytes(?!.*hunter2)/],
])('with no usable key, nothing is stored in clear instead (%#)', async (keys, message) => {
  await expect(storeWith(keys).saveCheckFile(check('1'), 'plan.json', CANARY)).rejects.toThrow(message);
  expect(await bytes.walk('environments')).toEqual([]);
});

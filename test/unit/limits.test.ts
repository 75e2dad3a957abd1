import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { openStore } from '../../src/config/store.js';
import { destroysIn } from '../../src/domain/triage/case-facts.js';
import { groupFindings } from '../../src/domain/triage/grouping.js';
import { DATA_CONVERTER } from '../../src/infra/temporal/target.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { keyedHash } from '../support/plans.js';
import { reconcile, seen } from '../support/reconcile.js';

const { folder } = scratchFolder();
const sizeOf = (value) => JSON.stringify(value).length;

test('2,000 checks of a value that keeps moving add a line a day to the journal, and nothing to the state', () => {
  const run = reconcile();
  const before = sizeOf(run.state);
  for (let check = 0; check < 2000; check++) run.plan(seen({ digest: `d${check}` }, { grew: true }));
  expect(run.state.unsavedJournal.map(({ type }) => type)).toEqual(['opened', 'changed', 'changed']);
  expect(sizeOf(run.state)).toBeLessThan(before + 500);
});

test('signals and refusals without end leave a state of bounded size', () => {
  const run = reconcile();
  for (let count = 0; count < 1000; count++)
    for (const id of ['c1', 'none']) run.signal('note', { case: id, actor: 'bot', text: `note ${count}` });
  expect(sizeOf({ ...run.state, unsavedJournal: [] })).toBeLessThan(10_000);
});

test('live changes that come and go with no note open no cases without end', () => {
  const context = { owner: 'team', ownerRules: [], applyGrace: 0, now: at(0), inGrace: {}, fixing: [] };
  let cases = [];
  for (let check = 0; check < 400; check++) {
    const finding = { address: `x.n${check}`, cause: 'live-edit', type: 'x', attributes: [] };
    const members = check % 2 ? [] : [{ finding, marks: [] }];
    ({ cases } = groupFindings(members as never, cases, { ...context, newCaseId: () => keyedHash(String(check)) }));
  }
  expect(cases).toHaveLength(51);
});

test('a state with many approved destroys is packed into a payload, and a usual one stays readable', async () => {
  const orphans = Array.from({ length: 60 }, (_, index) => {
    const addresses = Array.from({ length: 50 }, (_, key) => `module.m${index}.x.a["${keyedHash(`${index} ${key}`)}"]`);
    const findings = addresses.map((address) => ({ address: address.padStart(250, 'module.n.'), destructive: true }));
    return seen({ id: `c${index}`, kind: 'orphan', ...destroysIn(findings as never) });
  });
  const run = reconcile(orphans);
  for (const { id, destroys } of run.state.cases)
    for (const approve of [run.approve, run.second]) approve({ case: id, path: 'apply-code', allowDestroy: destroys });
  const plain = [run.state, reconcile().state].map((state) => defaultPayloadConverter.toPayload(state));
  const [codec] = DATA_CONVERTER.payloadCodecs;
  const sent = await codec.encode(plain);
  expect(plain[0].data.length).toBeGreaterThan(2 * 2 ** 20);
  expect(sent[0].data.length).toBeLessThan(2 ** 19);
  expect(sent[1]).toBe(plain[1]);
  const [unpacked] = await codec.decode(sent);
  expect(JSON.stringify(defaultPayloadConverter.fromPayload(unpacked)) === JSON.stringify(run.state)).toBe(true);
});

test('a fix that is planned again and again keeps its first attempt, the one in use and the latest', async () => {
  const store = openStore({ store: join(folder, 'fixes') });
  const records = [];
  while (new Set(records).size < 20) {
    await store.trials.thinFixes('prod', 'c1', records[3]);
    records.push(await store.trials.saveFix('prod', 'c1', { patch: 'p' } as never, { 'plan.json': '{}' }));
  }
  const all = [...new Set(records)];
  const kept = readdirSync(join(folder, 'fixes'), { recursive: true }).filter((name) => name.endsWith('fix.json'));
  expect(kept.sort()).toEqual([records[0], records[3], ...all.slice(-9)]);
});

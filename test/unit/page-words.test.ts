// Reads every page of the console as a stranger would: in each state that a recorded workflow saved, and in the recorded
// stores, which hold what older releases wrote. With PAGE_TEXT=FILE, it also writes the pages' text there for a person.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { createApp } from '../../src/console/app.js';
import { secondApprovalForm } from '../../src/console/pages/case/approval.js';
import { priceCard } from '../../src/console/pages/case/destroys.js';
import { timelineEntry } from '../../src/console/pages/case/timeline.js';
import { inPageWords } from '../../src/console/parts/plain-words.js';
import { createServices } from '../../src/console/services.js';
import { reconcileChecks } from '../../src/domain/cases/approval.js';
import { statusOf } from '../../src/domain/cases/status.js';
import { costWithoutFigures, totalCost } from '../../src/domain/price/cost.js';
import { upgradeState } from '../../src/domain/upgrades.js';
import { Operator } from '../../src/operator/operator.js';
import { withFlags } from '../../src/report/fields.js';
import { CURRENT, recordedHistories, RELEASED, SAMPLE_KEYS, sampleFiles } from '../recording/recordings.js';
import { scratchFolder } from '../support/cli.js';
import { reconcile, seen } from '../support/reconcile.js';

const BANNED = [
  /(?<![\w-])--[a-z]/,
  /\bmend(s|ed)?\b/i,
  /\bestates?\b/i,
  /\bdigests?\b/i,
  /\breconcil/i,
  /\bcoverage\b/i,
  /\bcallers?\b/i,
  /\bunknown\b/i,
  // Only audit logs are watched.
  /(?<!Audit logs )\b(un)?watch/i,
  /\boverta[kt]/i,
  /\bexit(s|ed)? \d/i,
  /^Nothing:/,
];

/** Commands to copy, patches and raw values are not prose. */
const NOT_PROSE = /<(code|pre|script|svg|head)\b.*?<\/\1>|<div class="diff">.*?<\/div>/gs;
const INLINE = /<\/?(?:a|strong|span|time|i|b|code)\b[^>]*>/g;
const ENTITIES = { '&quot;': '"', '&#39;': "'", '&lt;': '<', '&gt;': '>', '&amp;': '&' };

function linesOf(page, leftOut = NOT_PROSE) {
  const shown = page.replace(leftOut, ' ').replace(/\s+/g, ' ');
  const labels = [...shown.matchAll(/ (?:title|aria-label|placeholder)="(.*?)"/g)].map(([, text]) => text);
  return [...shown.replace(INLINE, '').split(/<[^>]*>/), ...labels]
    .map((line) => line.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity).trim())
    .filter(Boolean);
}

/** A Temporal that has a worker, and no schedule or running workflow. */
const idleTemporal = {
  options: { namespace: 'default' },
  withDeadline: (_, work) => work(),
  workflow: { list: () => [] },
  schedule: { list: () => [] },
  workflowService: {
    describeTaskQueue: async () => ({ pollers: [{ lastAccessTime: { seconds: Date.now() / 1000 } }] }),
  },
};

/** One saved state for each combination of phases and paths that an environment went through. */
function savedStates(recording) {
  const states = recordedHistories(recording)
    .flatMap(({ history }) => history.events.map((event) => event.activityTaskScheduledEventAttributes))
    .filter((scheduled) => scheduled?.activityType.name === 'saveCheckpoint')
    .map(({ input }) => upgradeState(defaultPayloadConverter.fromPayload(input.payloads[0])));
  const keyOf = (state) => {
    const { phase, cases } = statusOf(state, state.lastCheck?.finishedAt ?? new Date().toISOString());
    return [state.environment, phase, ...cases.flatMap((driftCase) => [driftCase.phase, driftCase.path])].join();
  };
  return [...new Map(states.map((state) => [keyOf(state), state])).values()];
}

async function readPages(recording, folder) {
  const files = sampleFiles(recording);
  const names = files.flatMap(([key]) => /^environments\/(.*)\/checkpoint\.json$/.exec(key)?.[1] ?? []);
  const settings = (name) => ({ engine: 'terraform', repo: `./${name}`, owner: 'team' });
  // The first has no listing, and the other has the one that was recorded.
  const scopeOf = (name) => [names[0], 'inventory'].includes(name) && { scope: { resourceGroups: ['rg-inventory'] } };
  const environments = Object.fromEntries(
    names.map((name) => [name, { ...settings(name), schedule: '@every 24h', ...scopeOf(name) }]),
  );
  writeFileSync(join(folder, 'driftwarden.yaml'), JSON.stringify({ environments }));
  const config = await loadConfig(join(folder, 'driftwarden.yaml'));
  const put = (key, bytes) => {
    mkdirSync(dirname(join(config.store, key)), { recursive: true });
    writeFileSync(join(config.store, key), bytes);
  };
  for (const [key, bytes] of files) put(key, bytes);
  const target = { options: { address: 'temporal:7233' }, namespace: 'default' };
  const operator = new Operator(config, openStore(config, SAMPLE_KEYS), idleTemporal, target);
  operator.requireOwnStore = async () => undefined;
  const services = await createServices(operator, console);
  const app = await createApp(services, { localUser: () => 'pat' });

  const pages = [];
  async function read(path) {
    const response = await app.request(path, { headers: { host: 'localhost' } });
    const text = await response.text();
    expect([path, response.status]).toEqual([path, 200]);
    pages.push({ path, text });
    return [...text.matchAll(/href="(\/(?!api\/|assets\/)[^"#]*)/g)].map(([, link]) => link.replaceAll('&amp;', '&'));
  }
  const paths = new Set(['/', '/history?days=366']);
  // A filter gives the same words again.
  for (const path of paths) for (const link of await read(path)) if (!link.includes('?')) paths.add(link);
  await read('/history?view=checks');
  for (const state of savedStates(recording)) {
    const { environment, cases } = state;
    put(`environments/${environment}/checkpoint.json`, JSON.stringify({ formatVersion: 1, ...state }));
    await read(`/environments/${environment}`);
    if (cases.some(({ approval }) => !approval)) await read(`/inbox?environment=${environment}&open=true`);
    for (const { id } of cases) await read(`/environments/${environment}/cases/${id}`);
  }
  await services.fleet.stop();
  return pages;
}

describe.each([{ name: 'the current build', folder: CURRENT }, ...RELEASED])('the pages of $name', (recording) => {
  const scratch = scratchFolder();
  let pages;
  beforeAll(async () => {
    pages = await readPages(recording.folder, scratch.folder);
    if (process.env.PAGE_TEXT)
      for (const { path, text } of pages)
        appendFileSync(
          process.env.PAGE_TEXT,
          `\n# ${path}\n${linesOf(text, /<(pre|svg|head)\b.*?<\/\1>/gs).join('\n')}\n`,
        );
  }, 120_000);

  test('reach the phases of a case', () => {
    const phases = new Set(pages.map(({ text }) => /data-phase="(.*?)"/.exec(text)?.[1]));
    const waits = ['approval', 'second-approval', 'branch', 'merge', 'apply', 'revert', 'note'];
    for (const phase of [...waits.map((wait) => `awaiting-${wait}`), 'failing', 'overtaken', 'verified', 'closed'])
      expect(phases).toContain(phase);
  });

  test('have no flag, and no word that only the manual explains', () => {
    // One of the recorded environments is named after its outcome.
    const lines = new Set(pages.flatMap(({ text }) => linesOf(text.replace(/(?<!was |as )overtaken/g, 'prod'))));
    expect([...lines].filter((line) => BANNED.some((word) => word.test(line)))).toEqual([]);
  });
});

describe('a refusal', () => {
  const orphans = { kind: 'orphan', destroys: ['x.a', 'x.b'], destroyCount: 2 };
  const second = { path: 'apply-code', actor: 'another', allowDestroy: ['x.a', 'x.b'] };

  test.each([
    [{ callerMissing: true }, {}, '"caller"', '--caller', 'Who made the change'],
    [{ spend: { applyCode: '$5.00 a month' } }, {}, '"acceptCost"', '--accept-cost', 'tick the box'],
    [{ production: true, irreversible: 'it is secret' }, {}, '"rollback"', '--rollback', 'How to roll back'],
    [{}, { into: 'other' }, '"into"', '--into', 'Into the environment'],
    [{}, { forAll: true }, '"forAll"', '--for-all', 'Change it for all'],
    [{}, { expires: '2099-01-01' }, '"expires"', '--expires', 'last day'],
    [{}, { set: { a: 'b' } }, '"set"', '--set', 'Parameters'],
    [orphans, { ...second, allowDestroy: ['x.a'] }, '"allowDestroy"', '--allow-destroy', 'ticking its box'],
    [{ ...orphans, untrackedCount: 4 }, second, '"acceptUntracked": 4', '--accept-untracked 4', 'accepts all 4'],
    [{ ...orphans, uncheckedCount: 1 }, second, '"acceptUnchecked"', '--accept-unchecked', 'tick the box'],
  ])('for %j and %j names the field %s, the flag %s, or the control', (facts, approval, field, flag, control) => {
    const run = reconcile([seen(facts)]);
    if ('destroys' in facts) run.approve({ path: 'apply-code' });
    const { reason } = run.approve(approval);
    expect(reason).toContain(field);
    expect(withFlags(reason)).toContain(flag);
    expect(inPageWords(reason)).toContain(control);
    expect(reason + inPageWords(reason)).not.toContain('--');
    // An older release stored the refusal with its flag.
    expect(inPageWords(withFlags(reason))).toBe(inPageWords(reason));
  });
});

test('what a person wrote is not reworded', () => {
  const text = 'the plan of abc123 exited 0, so give --accept-cost';
  expect(String(timelineEntry({ at: '2030-01-01T00:00:00.000Z', type: 'note', text } as never))).toContain(text);
});

test('a case has no price card without a total, and no check that does not apply', () => {
  const cost = totalCost([{ cost: costWithoutFigures('not-priced', 'it has no price rule') }]);
  expect(priceCard({ cost } as never)).toBe(false);
  const { cases } = reconcile([seen()]).state;
  expect(reconcileChecks(cases[0], { path: 'revert-live' }, cases).map(({ name }) => name)).toEqual([
    'it is known who made the change',
  ]);
});

test('each box of a second approval names what it consents to', () => {
  const toBeDestroyed = [
    { address: 'x.group', untracked: ['/groups/lab/vaults/keys'] },
    { address: 'x.bucket', untracked: null },
  ];
  const view = { toBeDestroyed, choices: { offers: [] }, timeline: [], destroyTotals: {} };
  const form = { text: () => '', render: (fields) => fields.flat(Infinity).join('') };
  const toConfirm = { destroys: ['x.group', 'x.bucket'], destroyCount: 2, untrackedCount: 1, uncheckedCount: 1 };
  const page = secondApprovalForm(view as never, form as never, 'apply-code', toConfirm);
  expect(linesOf(page)).toEqual(
    expect.arrayContaining(['keys', 'Anything inside x.bucket, whose contents were not checked']),
  );
});

import { join } from 'node:path';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { receive } from '../../src/domain/cases/decisions.js';
import { endCase, verifyIfPlanExitedZero } from '../../src/domain/cases/ending.js';
import { CAUSE_PHRASES, titleOf } from '../../src/domain/cases/title.js';
import { toCaseRecord } from '../../src/domain/history/trends.js';
import { HOUR, instant } from '../../src/domain/time.js';
import { summariseCase } from '../../src/domain/triage/case-facts.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { auditEntries } from '../../src/operator/audit.js';
import { buildCaseView } from '../../src/operator/case-view.js';
import { scratchFolder } from '../support/cli.js';
import { edited, findingOf } from '../support/plans.js';

const scratch = scratchFolder();
const START = Date.now() - 24 * HOUR;
const hour = (count) => instant(START + count * HOUR);
const ADA = { issuer: 'https://id.example', subject: 'a1', isPerson: true };
const resized = findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size: 'large' } }));
const orphan = { ...resized, cause: 'orphaned', action: 'delete', destructive: true, attributes: [], untracked: [] };
const forgotten = { ...orphan, cause: 'state-only', action: 'forget', destructive: false };

let folders = 0;

async function withCase(finding) {
  const environments = { prod: { engine: 'terraform', repo: './infra', schedule: '@every 24h', owner: 'team' } };
  const config = parseConfig(JSON.stringify({ environments }), join(scratch.folder, `${folders++}/driftwarden.yaml`));
  const store = openStore(config);
  const checks = new RecordedChecks(store, config.environments.get('prod'));
  await checks.check(hour(0), [finding]);
  const { state } = checks;
  const [driftCase] = state.cases;
  const operator = { config, store, target: { options: {} } };
  return {
    store,
    checks,
    state,
    driftCase,
    approve: (path) => {
      const approval = { case: driftCase.id, digest: driftCase.digest, path, actor: 'lee', reason: 'r' };
      const caller = driftCase.callerMissing ? { caller: 'kim' } : {};
      expect(checks.send('approve', { ...approval, ...caller }, hour(1))).toMatchObject({ accepted: true });
    },
    view: () => buildCaseView(operator, state, { driftCase, reconcile: null }),
    trail: () => auditEntries('prod', state.unsavedJournal),
  };
}

describe('an orphan that was disowned against the advice', () => {
  async function disowned() {
    const made = await withCase(orphan);
    made.approve('disown');
    made.firstCheck = made.state.lastCheck.id;
    // Once the fix is merged, the case holds a forget in place of the destroy.
    const { store, driftCase } = made;
    const snapshot = await store.snapshot(driftCase.ledger);
    snapshot.cases[0].members[0].finding = forgotten;
    const key = await store.saveSnapshot('prod', { ...snapshot, checkId: 'later' });
    Object.assign(
      driftCase,
      summariseCase(snapshot.cases[0], key, await store.keyedHash(), { name: 'prod' }, CLOUD_RULES),
    );
    expect(await made.view()).toMatchObject({ open: true, recommended: { path: 'disown' } });
    endCase(made.state, made.driftCase, 'resolved', 'it has left the state', hour(3));
    return made;
  }

  test('keeps that advice, and is titled in the past tense', async () => {
    const { view, driftCase } = await disowned();
    const title = 'had gone from the code, so an apply would have destroyed aws_instance.app';
    const shown = await view();
    expect(shown).toMatchObject({ title, note: { title }, recommended: { path: 'adopt' } });
    expect(shown.note.entries.find(({ kind }) => kind === 'recommendation').text).toMatch(/^adopt, because/);
    expect(toCaseRecord('prod', driftCase).title).toBe(title);
  });

  test('with no recorded advice, takes it from the last check before the fix, and otherwise claims none', async () => {
    const { view, driftCase, firstCheck } = await disowned();
    delete driftCase.whenDecided;
    delete driftCase.advice;
    driftCase.restoreFrom = firstCheck;
    expect((await view()).recommended.path).toBe('adopt');
    driftCase.restoreFrom = 'pruned';
    expect((await view()).recommended).toEqual({ path: null, why: expect.stringContaining('no longer stored') });
  });
});

test('every kind of title changes once its case has ended, and not before', () => {
  const titles = Object.entries(CAUSE_PHRASES).map(([cause, phrase]) =>
    cause === 'orphaned' ? `${phrase} a.b` : `a.b: ${phrase}`,
  );
  for (const title of titles) {
    expect(titleOf({ title, ending: null })).toBe(title);
    expect(titleOf({ title, ending: {} })).toMatch(/^had gone .* a\.b$|^a\.b: (had been |waited|followed|differed)/);
  }
  expect(titleOf({ kind: 'failing', title: '3 checks in a row have failed: it has failed: x', ending: {} })).toBe(
    '3 checks in a row failed: it has failed: x',
  );
});

describe('the audit trail names', () => {
  const actors = (trail) => trail.map(({ type, actor, assurance }) => `${type} ${actor} ${assurance}`);

  test('the sender of a refused message, and how well that name is established', async () => {
    const { state, trail } = await withCase(resized);
    receive(state, 'accept', { actor: 'kim', reason: 'r' }, hour(1));
    receive(state, 'accept', { actor: 'ada', reason: 'r' }, hour(1), 'update', { signedIn: ADA });
    receive(state, 'accept', { actor: 'ada', reason: 'r' }, hour(1), 'update', { signedIn: ADA, refusal: 'no' });
    expect(actors(trail())).toEqual([
      'opened null null',
      'refused kim stated',
      'refused ada signed in',
      'refused ada stated',
    ]);
  });

  test('whoever accepted, on all that this ended', async () => {
    const { checks, state, trail } = await withCase(resized);
    await checks.check(hour(1), [], { error: { kind: 'unconfigured', message: 'gone' } });
    receive(state, 'accept', { actor: 'ada', reason: 'r' }, hour(2), 'update', { signedIn: ADA });
    expect(actors(trail())).toEqual([
      'opened null null',
      'unknown null null',
      'accept ada signed in',
      'closed ada signed in',
      'reconcile-closed ada signed in',
    ]);
  });

  test.each([
    ['the approver of a case that ends as accepted', 'accepted', 'accepted', 'lee stated'],
    ['nobody for what a plan has proven', 'resolved', 'verified', 'null null'],
  ])('%s', async (_, ending, outcome, who) => {
    const { state, driftCase, approve, trail } = await withCase(resized);
    approve('revert-live');
    endCase(state, driftCase, ending, 'why', hour(2));
    Object.assign(state.lastCheck, { verdict: 'clean', exitCode: 0 });
    verifyIfPlanExitedZero(state, hour(3));
    expect(actors(trail()).slice(-2)).toEqual([`${ending} ${who}`, `reconcile-${outcome} ${who}`]);
  });
});

test('assigning to the owner, or resuming what is not paused, says that nothing changed', async () => {
  const { checks, driftCase } = await withCase(resized);
  const assign = (owner) => checks.send('assign', { case: driftCase.id, owner, actor: 'lee' }, hour(1));
  const resume = () => checks.send('resume', { actor: 'lee' }, hour(1));
  checks.send('pause', { actor: 'lee', until: hour(2) }, hour(1));
  const replies = [assign('team'), assign('db'), assign('db'), resume(), resume()];
  expect(replies.map(({ accepted, isUnchanged }) => accepted && !isUnchanged)).toEqual([
    false,
    true,
    false,
    true,
    false,
  ]);
  expect(replies.every(({ accepted }) => accepted)).toBe(true);
});

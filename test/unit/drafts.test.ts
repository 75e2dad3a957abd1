import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { CheckFailure } from '../../src/domain/errors.js';
import { patchOutlook } from '../../src/domain/fixes/case-draft.js';
import { WorkFolder } from '../../src/services/check/work-folder.js';
import { draftCases } from '../../src/services/triage/drafts.js';
import { running } from '../support/notifying.js';
import { analysisOf, edited, keyedHash, planOf } from '../support/plans.js';
import { CANARY } from '../support/roots.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));

const job = { signal: running(), progress: () => undefined };
const drift = edited('x.a', { state: { id: '1', size: 's' }, live: { id: '1', size: 'm' } });

/** A triage on a worker that did not run the check. Only a session knows that the line above the value is secret. */
function triageOf(prepare = async () => undefined) {
  const folder = mkdtempSync(join(machine.folder, 'worker-'));
  const repository = new Repository(machine, `code-${folder.slice(-6)}`);
  repository.commit({ 'main.tf': `resource "x" "a" {\n  note = "${CANARY}"\n  size = "s"\n}\n` });
  const prod = { engine: 'terraform', repo: repository.folder, schedule: '0 0 1 1 *', owner: 'team' };
  const config = parseConfig(JSON.stringify({ environments: { prod } }), join(folder, 'driftwarden.yaml'));
  const environment = config.environments.get('prod');
  const sessions = [];
  const dependencies = {
    parentEnv: machine.env,
    cloudsOf: () => [],
    openSession: async () => (sessions.push(1), { secrets: [CANARY], prepare, close: async () => undefined }),
  };
  const { report, index, redactor } = analysisOf(drift);
  const stored = { comparison: { plan: planOf(drift), secrets: () => [] }, index, redactor };
  const context = { dependencies, config, environment, keyedHash, plans: { open: async () => stored } };
  const root = { modules: [{ prefix: '', folder: '.' }], varFiles: [], paths: ['.'], providers: [] };
  const facts = { root, untriaged: { report: { check: { commit: repository.git('rev-parse', 'main') } } } };
  const members = [{ finding: report.findings[0], marks: ['m'] }];
  const driftCase = { id: 'c1', kind: 'live', group: 'g', members, departures: [], draft: null };
  async function draft(inputs = 'first') {
    await draftCases(context, { checkId: 'k1', inputs, facts }, [driftCase], job);
    return driftCase.draft;
  }
  return { draft, sessions, repository, work: new WorkFolder(dependencies, config, environment, job) };
}

test('a draft leaves out a secret that only the session knows, and is kept until the code changes', async () => {
  const { draft, sessions } = triageOf();
  const { patch } = await draft();
  expect(patch).toMatch(/@@\n- {2}size = "s"\n\+ {2}size = "m"\n$/);
  expect([(await draft()).patch, sessions.length]).toEqual([patch, 1]);
  expect([(await draft('second')).patch, sessions.length]).toEqual([patch, 2]);
});

test.each([
  ['k1', 0],
  ['another check', 1],
])('in a folder that %s left prepared, it opens %i sessions and hides the same', async (checkId, count) => {
  const { draft, sessions, work } = triageOf();
  work.leavePrepared(checkId, [CANARY]);
  expect((await draft()).patch).not.toContain(CANARY);
  expect(sessions).toHaveLength(count);
});

test('a fault is redacted, fails no triage, and is tried again', async () => {
  const faults = [new CheckFailure('init', `init failed: ${CANARY} is wrong`)];
  const { draft } = triageOf(async () => (faults.length ? Promise.reject(faults.pop()) : undefined));
  const failed = await draft();
  expect([patchOutlook(failed), failed.problem]).toEqual(['unknown', 'init failed: (sensitive) is wrong']);
  expect(patchOutlook(await draft())).toBe('ready');
});

test('nothing is drafted from code that the check did not plan', async () => {
  const { draft, repository } = triageOf();
  repository.commit({ 'main.tf': 'resource "x" "a" {\n  size = "l"\n}\n' });
  expect(await draft()).toMatchObject({ patch: null, problem: 'The code has changed since this check planned it.' });
});

import { pathsFor } from '../../src/domain/cases/paths.js';
import { initialState } from '../../src/domain/cases/state.js';
import {
  upgradeCheckOrder,
  upgradeFinishedCheck,
  upgradeFixOrder,
  upgradeState,
  upgradeTriageRequest,
  upgradeTriageResult,
} from '../../src/domain/upgrades.js';
import { EMPTY_MEMORY } from '../../src/domain/members/memory.js';
import { kindOf } from '../../src/infra/store/kinds.js';
import { parseDocument } from '../../src/infra/store/parse.js';
import { RELEASED, sampleFiles } from '../recording/recordings.js';

const FORMAT_1 = sampleFiles(RELEASED[0].folder).filter(([key]) => kindOf(key));

const read = (key, document) => parseDocument(key, key, Buffer.from(JSON.stringify(document)));

/** The release's documents whose keys match, each as it is stored. */
function released(pattern) {
  const found = FORMAT_1.filter(([key]) => pattern.test(key));
  expect(found).not.toEqual([]);
  return found.map(([key, bytes]) => ({ key, stored: JSON.parse(String(bytes)) }));
}

const without = (object, ...names) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));

const NO_FACTS = {
  untrackedCount: 0,
  uncheckedCount: 0,
  pendingCount: 0,
  spend: null,
  production: false,
  irreversible: null,
  unmutable: null,
  undeclared: null,
  risks: [],
};
const NO_LISTS = { overrides: [], managedElsewhere: [], withdrawals: [], seenSignals: [], usedSignatures: [] };

describe('documents of format 1', () => {
  test('a feed has no pushed deletions, and no check that is being requested', () => {
    for (const { key, stored } of released(/^feeds\//))
      expect(read(key, stored)).toMatchObject({ asking: {}, deleted: {} });
  });

  test("one in today's form is read as the same text, since digests are taken over it", () => {
    for (const { key, stored } of released(/./)) {
      const today = read(key, stored);
      expect(JSON.stringify(read(key, today))).toBe(JSON.stringify(today));
    }
  });

  test('a checkpoint gets its lists, and keeps those that it has', () => {
    for (const { key, stored } of released(/checkpoint\.json$/))
      expect(read(key, stored)).toMatchObject({ ...NO_LISTS, ...stored });
  });

  test('a case gets every fact, wherever it is stored', () => {
    const casesIn = (document) =>
      [document.case ?? [], document.cases ?? [], document.lastReconcile?.cases ?? []].flat();
    for (const { key, stored } of released(/checkpoint\.json$|\/cases\/|record\.json$/)) {
      const expected = casesIn(stored).map((driftCase) => ({ ...NO_FACTS, firstDigest: null, ...driftCase }));
      expect(casesIn(read(key, stored))).toMatchObject(expected);
    }
  });

  test("a what-if's findings are stateless and can be overridden, and a plan's are not", () => {
    const findingsIn = (document) =>
      document.findings ??
      document.cases.flatMap(({ members, departures }) => [...members, ...departures].map(({ finding }) => finding));
    const marked = released(/checks\/.*\/(?:report|ledger-\d+)\.json$/).flatMap(({ key, stored }) =>
      findingsIn(read(key, stored)).map(({ stateless, overridable }) => ({ key, stateless, overridable })),
    );
    const [ofWhatIf, ofPlans] = [true, false].map((is) => marked.filter(({ key }) => key.includes('/bicep/') === is));
    expect(ofWhatIf.map(({ key }) => key).join()).toMatch(/ledger.*report|report.*ledger/);
    expect(ofWhatIf.filter(({ stateless, overridable }) => !stateless || !overridable)).toEqual([]);
    expect(ofPlans).not.toEqual([]);
    expect(ofPlans.filter(({ stateless, overridable }) => stateless || overridable)).toEqual([]);
  });

  test.each([
    ['extension', 'undetermined', true],
    ['Microsoft.Storage/storageAccounts', 'unmanaged', undefined],
    ['Microsoft.Network/networkSecurityGroups', 'undeclared', undefined],
  ])(
    'a finding of type %s and cause %s has stateless: %s, in every document that holds findings',
    (type, cause, is) => {
      const findings = [{ address: 'a', type, cause, action: 'update', attributes: [] }];
      const upgraded = (pattern, fields) => {
        const [{ key, stored }] = released(pattern);
        return read(key, { ...stored, ...fields });
      };
      const fix = upgraded(/fix\.json$/, { proof: { findings }, elsewhere: [{ findings }] });
      const impact = read('environments/a/fixes/c/1/impact-b.json', {
        formatVersion: 1,
        environment: 'b',
        changes: findings,
        resolved: findings,
        hidden: findings,
        unseen: [],
      });
      const proposal = read('environments/a/fixes/c/1/plan.proposal.json', {
        formatVersion: 1,
        repository: 'r',
        branch: 'main',
        patches: [],
        secrets: [],
        findings,
      });
      const all = [
        ...upgraded(/report\.json$/, { findings }).findings,
        ...upgraded(/facts\.json$/, { withoutOverrides: findings }).withoutOverrides,
        ...fix.proof.findings,
        ...fix.elsewhere[0].findings,
        ...impact.changes,
        ...impact.resolved,
        ...impact.hidden,
        ...proposal.findings,
      ];
      expect(all.map(({ stateless }) => stateless)).toEqual(Array(8).fill(is));
    },
  );

  test.each([
    [/facts\.json$/, { engine: 'terraform', cleared: {}, targets: {}, losses: [], isOtherState: false, sameCode: [] }],
    [/ledger-\d+\.json$/, { promises: [], survivors: [] }],
    [/fix\.json$/, { untrackedCount: 0, uncheckedCount: 0 }],
    [/^indexes\//, { undeclared: [] }],
  ])('%s gets %j where it lacks them', (pattern, missing) => {
    for (const { key, stored } of released(pattern)) {
      expect(read(key, stored)).toMatchObject({ ...missing, ...stored });
      expect(read(key, without(stored, ...Object.keys(missing)))).toMatchObject(missing);
    }
  });

  test('what is known of members gets an empty list of what has been listed', () => {
    const key = 'environments/prod/members.json';
    const known = { formatVersion: 1, ...EMPTY_MEMORY, listed: ['k'] };
    expect(read(key, known)).toEqual(known);
    expect(read(key, without(known, 'listed'))).toEqual({ ...known, listed: [] });
  });

  test('an element whose note says that both values mean the same gets a field for that', () => {
    const elements = [
      { path: 'a', note: 'both values mean the same' },
      { path: 'b', note: 'the order differs' },
    ];
    const findings = [
      { address: 'x.a', type: 'x', cause: 'mixed', action: 'replace', attributes: [{ path: 'a', elements }] },
    ];
    const [{ key, stored }] = released(/report\.json$/);
    const [attribute] = read(key, { ...stored, findings }).findings[0].attributes;
    expect(attribute.elements.map(({ sameMeaning }) => sameMeaning)).toEqual([true, undefined]);
  });

  test('an address with no count has drifted once', () => {
    const addresses = { 'x.a': { case: 'c1', repeatOf: null }, 'x.b': { case: 'c3', repeatOf: 'c2', count: 2 } };
    expect(read('environments/a/drifted.json', { formatVersion: 1, addresses }).addresses).toMatchObject({
      'x.a': { count: 1 },
      'x.b': { count: 2 },
    });
  });
});

describe('what a history of format 1 holds', () => {
  const facts = { id: 'c1', kind: 'live', destroys: [], destroyCount: 0 };
  const oldCase = { ...facts, fix: { destroys: [], destroyCount: 0 } };
  const todaysCase = { ...NO_FACTS, firstDigest: null, fix: { untrackedCount: 0, uncheckedCount: 0 } };

  test('a carried state is upgraded down to the cases in its unsaved journal', () => {
    const state = upgradeState({
      ...without(initialState('prod'), ...Object.keys(NO_LISTS)),
      cases: [oldCase],
      unsavedJournal: [{ endedCase: oldCase }, { endedReconcile: { cases: [oldCase] } }, { type: 'opened' }],
    });
    expect(state).toMatchObject({
      ...NO_LISTS,
      cases: [todaysCase],
      unsavedJournal: [{ endedCase: todaysCase }, { endedReconcile: { cases: [todaysCase] } }, { type: 'opened' }],
    });
    expect(pathsFor(state.cases[0])).toContain('revert-live');
  });

  test('two upgraded states share no list', () => {
    const old = without(initialState('prod'), 'withdrawals');
    expect(upgradeState(old).withdrawals).not.toBe(upgradeState(old).withdrawals);
  });

  test("a triage's result says that nothing was destroyed, unless it says otherwise", () => {
    const observations = [
      { facts, departure: { fates: ['converged'] } },
      { facts, spread: true, departure: { fates: ['deleted'], deleted: ['x.a'], wasDestructive: true } },
      { facts, departure: null },
    ];
    expect(upgradeTriageResult({ observations } as never)).toMatchObject({
      isOtherState: false,
      brokenPromises: [],
      observations: [
        { facts: NO_FACTS, spread: false, departure: { deleted: [], destructions: [], isOutsideCases: false } },
        { spread: true, departure: { deleted: ['x.a'], wasDestructive: true } },
        { departure: null },
      ],
    });
  });

  test.each([
    [{ check: { verdict: 'drift' } }, false, true],
    [{ check: { verdict: 'drift' }, needsTriage: false }, false, true],
    [{ check: { verdict: 'clean' } }, true, true],
    [{ check: { verdict: 'clean', overridden: true } }, false, true],
    [{ check: { verdict: 'clean' }, needsTriage: true }, false, true],
    [{ check: { verdict: 'clean' } }, false, false],
    [{ check: { verdict: 'unknown', overridden: true } }, true, false],
  ])('the result %j, with followsCases: %s, has needsTriage: %s', (result, followsCases, expected) => {
    expect(upgradeFinishedCheck(result as never, { followsCases }).needsTriage).toBe(expected);
  });

  test('the inputs of activities that were already scheduled get their fields', () => {
    expect(upgradeCheckOrder({ followsCases: true })).toEqual({
      followsCases: true,
      isReconciling: true,
      overrides: [],
      managedElsewhere: [],
    });
    expect(upgradeCheckOrder({ followsCases: false, isReconciling: true }).isReconciling).toBe(true);
    expect(upgradeTriageRequest({ openCases: [] })).toEqual({ openCases: [], isReconciling: false, fixing: [] });
    expect(upgradeFixOrder({ one: oldCase } as never).one).toMatchObject(todaysCase);
  });
});

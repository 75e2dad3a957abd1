import { elsewhereCard } from '../../src/console/pages/case/fix.js';
import { elsewhereCheck, judgeImpact } from '../../src/domain/fixes/elsewhere.js';
import { unseenChanges } from '../../src/domain/impact/unseen.js';
import { Muter } from '../../src/domain/noise/rules.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { separate } from '../../src/domain/preview/preview.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { analyseComparison } from '../../src/modules/engines/bicep/rules/comparison.js';
import { nestedDigests } from '../../src/modules/engines/bicep/run/nested.js';
import { readStored } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { inGroup } from '../support/activity.js';
import { analysisOf, edited, entry, keyedHash, planOf } from '../support/plans.js';
import { analysed, change, modified, modify, storage, whatIf } from '../support/whatif.js';

const NOW = '2030-01-31T12:00:00.000Z';
const muter = new Muter([{ address: 'x.a', attribute: 'size', reason: 'r', expires: '2999-01-01' }] as never, NOW);

function judged(base, ref, own, effect = 'update-code', forAll = false) {
  const { existing, ...parts } = separate(base, ref, CLOUD_RULES);
  const impact = {
    environment: 'staging',
    base: 'c',
    ...parts,
    existing: existing.length,
    unseen: [],
    safePatches: [],
  };
  return judgeImpact(impact, own.report.findings, effect as never, CLOUD_RULES, forAll);
}

describe('a fix for the registry of prod', () => {
  const registry = (name) => inGroup(`ContainerRegistry/registries/${name}`);
  const admin = (name, live, code) =>
    analysed([modify(registry(name), modified('properties.adminUserEnabled', live, code))]);
  const clean = analysed([change('NoChange', registry('staging'))]);
  const own = admin('prod', true, false);

  test('is refused if it turns the admin user on in staging, and says so everywhere', () => {
    const other = judged(clean, admin('staging', false, true), own);
    expect(elsewhereCheck([other]).reason).toMatch(
      /^it also changes staging: .*registries\/staging \(properties.adminUserEnabled from false to true; risk: an apply would leave it less protected/,
    );
    const card = JSON.stringify(elsewhereCard({ fix: { elsewhere: [other] } } as never));
    expect(card).toMatch(/staging.*adminUserEnabled.*Risk: an apply would leave it less protected/s);
  });

  test('passes for all, and shows what staging would then plan', () => {
    const other = judged(clean, admin('staging', false, true), own, 'update-code', true);
    expect(elsewhereCheck([other], true)).toMatchObject({ result: 'passed', note: 'planned in staging (changed too)' });
    expect(JSON.stringify(elsewhereCard({ fix: { elsewhere: [other] } } as never))).toMatch(/staging.*Risk: an apply/s);
  });

  test('is refused even for all if it would destroy something in staging', () => {
    const planned = (...change) => analysisOf({ resource_changes: [entry('x.a', ...change)] });
    const replaced = planned(['delete', 'create'], { size: 1 }, { size: 2 });
    const other = judged(planned(['no-op'], { size: 1 }, { size: 1 }), replaced, own, 'update-code', true);
    expect(elsewhereCheck([other], true)).toMatchObject({
      result: 'refused',
      reason: expect.stringContaining('replace x.a'),
    });
  });

  test('passes if staging has the same drift, or is left alone', () => {
    const drifted = admin('staging', true, false);
    const all = [judged(drifted, clean, own), { ...judged(drifted, drifted, own), environment: 'dev' }];
    expect(elsewhereCheck(all)).toMatchObject({
      result: 'passed',
      note: 'planned in staging (same drift cleared), dev',
    });
  });

  test('does not pass while another cannot be planned', () => {
    const failed = judgeImpact(
      { environment: 'dev', error: { kind: 'init', message: 'No access.' } },
      [],
      'noise',
      CLOUD_RULES,
    );
    expect(elsewhereCheck([judged(clean, clean, own), failed]).reason).toBe(
      'its files reach dev: it could not be planned: No access',
    );
  });
});

describe("another environment's drift", () => {
  const drift = (live, address = 'x.a', key = 'size', options = {}) =>
    analysisOf(edited(address, { state: { [key]: 'small' }, live: { [key]: live } }), options);
  const none = analysisOf({});

  test.each([
    ['the same, in another module', drift('large', 'module.m.x.a'), drift('large'), 'clears'],
    ['another value', drift('huge'), drift('large'), 'changed'],
    ['another resource', drift('large', 'x.b'), drift('large'), 'changed'],
    ['a secret', drift('one-secret', 'x.a', 'password'), drift('two-secret', 'x.a', 'password'), 'changed'],
  ])('may be cleared only if it is known to be the same: %s', (_, base, own, result) => {
    expect(judged(base, none, own).result).toBe(result);
  });

  test('may be muted only by the noise path', () => {
    const sides = [drift('large'), drift('large', 'x.a', 'size', { muter }), drift('large')] as const;
    expect(judged(...sides, 'noise').result).toBe('clears');
    expect(judged(...sides).summary).toBe('it would hide drift there: x.a (size is "large")');
  });

  test('is no cover for a destroy of the same resource', () => {
    const destroyed = analysisOf({ resource_changes: [entry('x.a', ['delete'], { size: 'large' }, null)] });
    expect(judged(drift('large'), destroyed, drift('large')).summary).toContain(
      'delete x.a (risk: an apply would destroy it',
    );
  });
});

describe('what no finding shows', () => {
  const unseen = (base, ref, except = []) => unseenChanges(base, ref, ref.report, except);
  const sideOf = (plan, analysis) => ({
    plan,
    index: analysis.index,
    report: analysis.report,
    findings: analysis.report.findings,
  });
  const muted = (size) => {
    const plan = planOf(edited('x.a', { state: { size: 'small' }, live: { size: 'large' }, code: { size } }));
    return sideOf(plan, analyse(plan, { keyedHash, muter }, CLOUD_RULES));
  };
  const deployed = (changes, nested = undefined, diagnostics = []) => {
    const result = whatIf([change('NoChange', storage('kept')), ...changes], { diagnostics });
    const plan = readStored({ result, options: { now: NOW }, nested });
    return sideOf(plan, analyseComparison(plan, keyedHash));
  };

  test('a new value under a noise rule', () => {
    expect(unseen(muted('small'), muted('small'))).toEqual([]);
    expect(unseen(muted('small'), muted('huge'))).toEqual(['size of x.a, whose difference is suppressed']);
    expect(unseen(muted('small'), muted('huge'), ['x.a'])).toEqual([]);
  });

  test('an expression that what-if cannot work out, and a resource that has left it', () => {
    const reading = (name) =>
      deployed([modify(storage(), modified('properties.key', 'a', `[reference('${name}').key]`))]);
    expect(unseen(reading('a'), reading('a'))).toEqual([]);
    expect(unseen(reading('a'), reading('b'))).toEqual([
      `properties.key of ${storage()}, which what-if cannot compare`,
    ]);
    expect(unseen(reading('a'), deployed([change('Ignore', storage())]))).toEqual([
      `${storage()}, which its what-if no longer compares`,
    ]);
  });

  const moduleOf = (name, body, parameters = {}, outputs = {}) => ({
    type: 'Microsoft.Resources/deployments',
    name,
    properties: { parameters, template: { resources: [body], outputs } },
  });
  const skipping = ({ apps = 1, platform = 1, size = 1, other = 1, output = 1 }, names = ['platform', 'Apps']) => {
    const passed = {
      size: { value: "[variables('size')]" },
      id: { value: "[reference('platform').outputs.id.value]" },
    };
    const resources = [moduleOf(names[0], platform, {}, { id: output }), moduleOf(names[1], apps, passed)];
    const template = { variables: { size: "[parameters('size')]" }, resources };
    const nested = nestedDigests({ template, parameters: { size: { value: size }, other: { value: other } } });
    const skipped = {
      level: 'Warning',
      code: 'NestedDeploymentShortCircuited',
      message: '',
      target: 'x/deployments/Apps',
    };
    return deployed([], nested, [skipped]);
  };

  test.each([
    ["[format('platform-{0}', 'x')]", { platform: 2 }, false],
    ["[format('platform-{0}', 'x')]", { apps: 2 }, true],
    ["[format('{0}s', 'x')]", { platform: 2 }, true],
    ["[toLower('x')]", { platform: 2 }, true],
  ])('a skipped module with a computed name, beside %s: %j is unseen: %s', (name, edit, isUnseen) => {
    const names = [name, "[format('A{0}', 'pps')]"];
    expect(unseen(skipping({}, names), skipping(edit, names))).toHaveLength(Number(isUnseen));
  });

  test.each([
    [{ apps: 2 }, true],
    [{ size: 2 }, true],
    [{ output: 2 }, true],
    [{ platform: 2 }, false],
    [{ other: 2 }, false],
  ])('a module that what-if skips, after %j: %s', (edit, isChanged) => {
    expect(unseen(skipping({}), skipping(edit))).toEqual(isChanged ? ['the module Apps, which what-if skips'] : []);
  });

  test('a skipped module of which the earlier plan kept no digest', () => {
    expect(unseen(deployed([]), skipping({}))).toEqual([expect.stringContaining('did not record')]);
  });
});

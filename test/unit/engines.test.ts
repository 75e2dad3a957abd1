import { kindOf } from '../../src/domain/triage/grouping.js';
import { engineNamed, loadEngine } from '../../src/modules/engines/index.js';
import { edited, findingOf, keyedHash, planJson } from '../support/plans.js';
import { analysed, change, modified, modify, storage, whatIf } from '../support/whatif.js';

test('a finding is judged by what its engine says of it, and not by its type', () => {
  const [missing] = analysed([change('Create', storage())]).report.findings;
  expect(missing).toMatchObject({ cause: 'undetermined', stateless: true, overridable: true });
  expect(kindOf({ ...missing, type: 'bucket' })).toBe('live');
  expect(kindOf({ ...missing, stateless: undefined })).toBe('code');
});

describe('after an environment changes its engine', () => {
  const drifted = edited('x.a', { state: { size: 'small' }, live: { size: 'large' } });
  const result = whatIf([modify(storage(), modified('sku.name', 'large', 'small'))]);
  const open = async (engine, json) => (await loadEngine(engine)).openPlan(Buffer.from(json), 'plan.json', keyedHash);
  const openBoth = () =>
    Promise.all([
      open('terraform', planJson(drifted)),
      open('bicep', JSON.stringify({ result, options: { now: '2030' } })),
    ]);
  const outcomes = (earlier, { comparison }, finding) =>
    earlier.outcomesIn({ comparison, forgotten: [], codeMoved: true }).of(finding, undefined);

  test("a what-if does not pass for a plan in which the old state's resources are gone", async () => {
    const [plan, deployment] = await openBoth();
    expect(deployment.comparison.plan).toBeUndefined();
    expect(outcomes(plan, deployment, findingOf(drifted))).toEqual(['unseen']);
  });

  test("a plan says nothing about a what-if's findings", async () => {
    const [plan, deployment] = await openBoth();
    expect(outcomes(deployment, plan, analysed(result).report.findings[0])).toEqual(['unseen']);
  });
});

test.each([
  ['terraform', ['terraform -chdir=. plan']],
  ['opentofu', ['tofu -chdir=. plan']],
  ['terragrunt', ['terragrunt run --working-dir=. --tf-path=tofu --tf-forward-stdout -- plan']],
  ['bicep', []],
])('the rollback of a %s environment that has left the configuration runs no other engine', (engine, plan) => {
  const context = { path: 'noise', findings: [], commit: 'c1', directory: '.' };
  const [{ commands }] = engineNamed(engine).runbook.rollback(context as never, undefined);
  expect(commands).toEqual(['git log --oneline c1..HEAD -- .', ...plan.map((words) => expect.stringContaining(words))]);
});

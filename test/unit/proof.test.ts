import { withoutSecrets } from '../../src/domain/fixes/patch.js';
import { proofChecks } from '../../src/domain/fixes/proof.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { withKeptValues } from '../../src/domain/plan/kept-values.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { analysisOf, edited, entry, keyedHash, planOf } from '../support/plans.js';

const update = (address, to = 2) => entry(address, ['update'], { id: address, v: 1 }, { id: address, v: to });
const orphan = (address) => entry(address, ['delete'], { id: address }, null);
const forget = (address, rest = {}) => entry(address, ['forget'], { id: address }, null, rest);
const replace = (address) => entry(address, ['delete', 'create'], { v: 1 }, { v: 2 });
const importing = (address, actions = ['no-op'], v = 1) =>
  entry(address, actions, { v: 1 }, { v }, { change: { importing: { id: address } } });

function planned(resource_changes) {
  const { report, marks } = analysisOf({ resource_changes });
  const importOf = (change) => (change.importing && change.address === 'x.new' ? 'live-id' : undefined);
  return { findings: report.findings.map((finding) => ({ ...finding, importOf: importOf(finding) })), marks };
}

const OTHER = update('x.other');
const OWN = {
  'update-code': [update('x.a')],
  adopt: [orphan('x.a'), orphan('x.b')],
  disown: [orphan('x.a')],
  import: [],
};

/** The positions are: clears, adds no other, one path. */
test.each([
  ['update-code', 'leaves another case as it was', [OTHER], '---', []],
  ['update-code', 'leaves its finding', [update('x.a', 3), OTHER], 'R-R', []],
  ['update-code', 'replaces its resource', [replace('x.a'), OTHER], 'R-R', ['x.a']],
  ['update-code', 'forgets its resource', [forget('x.a'), OTHER], 'R-R', []],
  ['update-code', 'changes a sibling', [OTHER, update('x.c')], '-R-', []],
  ['update-code', "changes another case's value", [update('x.other', 3)], '-RR', []],
  ['update-code', 'clears another case too', [], '--R', []],
  ['update-code', 'destroys a bystander', [OTHER, orphan('x.c')], '---', ['x.c']],
  ['adopt', 'restores both', [OTHER], '---', []],
  ['adopt', 'lets one go', [OTHER, orphan('x.b')], '---', ['x.b']],
  ['adopt', 'restores neither', [OTHER, orphan('x.a'), orphan('x.b')], 'R-R', ['x.a', 'x.b']],
  ['adopt', 'restores code that differs', [OTHER, update('x.a')], 'R-R', []],
  ['disown', 'forgets', [OTHER, forget('x.a')], '---', []],
  ['disown', 'moves, then forgets', [OTHER, forget('x.gone', { previous_address: 'x.a' })], '---', []],
  ['disown', 'uses the form that destroys', [OTHER, orphan('x.a')], 'R-R', ['x.a']],
  ['disown', 'widens to a sibling', [OTHER, forget('x.a'), forget('x.c')], '-RR', []],
  ['disown', 'restores the code', [OTHER], 'R--', []],
  ['import', 'imports', [OTHER, importing('x.new')], '---', []],
  ['import', 'imports, then changes', [OTHER, importing('x.new', ['update'], 2)], 'R-R', []],
  ['import', 'imports something else', [OTHER, importing('x.wrong')], 'RRR', []],
  ['import', 'destroys on the way', [OTHER, importing('x.new'), orphan('x.c')], '--R', ['x.c']],
])('%s that %s', (effect, _, changes, results, destroys) => {
  const base = planned([...OWN[effect], OTHER]);
  const unmanaged = [{ address: 'live-id', action: 'import', cause: 'unmanaged' }];
  const own = effect === 'import' ? unmanaged : base.findings.filter(({ address }) => address !== 'x.other');
  const proof = proofChecks({ effect, own, base, fixed: planned(changes) } as never);
  expect(proof.checks.map(({ reason }) => (reason ? 'R' : '-')).join('')).toBe(results);
  expect(proof.destroys.map(({ address }) => address)).toEqual(destroys);
});

test.each([
  [['a "hunter22"', 'a', ''], { patch: 'a' }],
  [['x = "ab"', 'x = "ab"', 'b'], { patch: 'b', isBare: true }],
  [['aHVudGVyMjI=', 'hunter22', '+hunter22'], undefined],
])('of the patches %j, the one with no secret is %j', (patches, expected) => {
  expect(withoutSecrets(patches, new Redactor(['hunter22', 'ab']))).toEqual(expected);
});

describe('while the state is stale after update-code', () => {
  const causeOf = (parts, live) =>
    analyse(withKeptValues(planOf(parts), [{ address: 'x.a', live, paths: ['size'] }]), { keyedHash }, CLOUD_RULES)
      .report.findings[0].cause;
  const sized = (state, live, code) =>
    edited('x.a', { state: { size: state }, live: { size: live }, code: { size: code } });

  test.each([
    ['a new commit', sized('small', 'large', 'medium'), 'unapplied-code'],
    ['a new hand edit', sized('small', 'huge', 'large'), 'live-edit'],
    [
      'a hand edit back to the old value',
      { resource_changes: sized('small', 'small', 'large').resource_changes },
      'live-edit',
    ],
  ])('%s has its own cause', (_, parts, cause) => {
    expect(causeOf(parts, { size: 'large' })).toBe(cause);
  });

  test('a resource that is declared again was not deleted again', () => {
    const parts = {
      resource_changes: [entry('x.a', ['create'], null, {})],
      resource_drift: [entry('x.a', ['delete'], { id: '1' }, null)],
    };
    expect(causeOf(parts, null)).toBe('unapplied-code');
  });
});

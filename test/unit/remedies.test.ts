import { initialState } from '../../src/domain/cases/state.js';
import { explainUnverified } from '../../src/domain/cases/unverified.js';
import { REMEDIES, remedyFor } from '../../src/domain/findings/remedies.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';

describe('the next step after a failed check', () => {
  const texts = Object.values(REMEDIES).map(({ text }) => text);

  test('is different for each kind of error, and names no command or flag', () => {
    expect(new Set(texts).size).toBe(texts.length);
    expect(texts.filter((text) => /--|doctor|driftwarden [a-z]+ ENV/.test(text))).toEqual([]);
  });

  test.each([
    ['lock', /holds the state lock/, false],
    ['plan', /points at the code/, false],
    ['compile', /Correct the template/, false],
    ['interrupted', /timeout/, false],
    ['pin', /pinned version/, true],
    ['a kind of a later release', /read its log/, false],
    ['constructor', /read its log/, false],
  ])('for %s', (kind, text, isInSetUp) => {
    expect(remedyFor({ kind } as never, CLOUD_RULES)).toEqual({ text: expect.stringMatching(text), isInSetUp });
  });

  test.each([
    ['ec2:DescribeVpcs', /allow planner ec2:DescribeVpcs/],
    ['ec2:CreateVpc', /Do not grant that/],
  ])('for a refusal of %s', (action, text) => {
    const denied = { cloud: 'aws', principal: 'planner', action, scope: null };
    expect(remedyFor({ kind: 'plan', denied }, CLOUD_RULES).text).toMatch(text);
  });
});

describe('a check that does not verify a case', () => {
  const approved = { id: 'c1', kind: 'live', openedAt: '2030-01-01T21:00', approval: { at: '2030-01-01T22:00' } };
  const edit = { address: 'a.b', cause: 'live-edit', attributes: [{ path: 'size' }] };
  const open = { ...edit, exposure: { side: 'live', what: 'port 22 admits 0.0.0.0/0' } };

  function explain(phase, findings, check = {}, cases = [approved]) {
    const times = { startedAt: '2030-01-01T22:02', finishedAt: '2030-01-01T22:03' };
    const lastCheck = { id: 'k', ...times, error: null, findingCount: 2, zeroOutOfReach: [], ...check };
    const state = { ...initialState('prod'), cases, lastCheck };
    return explainUnverified(approved as never, phase, findings, state as never, CLOUD_RULES);
  }

  test.each([
    ['awaiting-revert', [open], {}, 'a.b is still open to the internet: port 22 admits 0.0.0.0/0.'],
    ['awaiting-revert', [edit, edit], {}, 'a.b still differs from the code in size, and 1 more finding remains.'],
    ['awaiting-revert', [{ ...open, exposure: { side: 'code' } }], {}, 'a.b still differs from the code in size.'],
    ['awaiting-revert', [{ ...edit, cause: 'unmanaged' }], {}, 'a.b still exists.'],
    ['awaiting-revert', [{ ...edit, cause: 'live-delete' }], {}, 'a.b is still missing.'],
    ['awaiting-revert', [{ ...edit, member: { name: 'route x' } }], {}, 'a.b still has route x.'],
    ['awaiting-revert', [open], { overridden: true }, 'the check used an override, so it verifies nothing.'],
    [
      'awaiting-revert',
      [open],
      { error: { kind: 'lock', message: 'It is held.' } },
      `the check failed: It is held. ${REMEDIES.lock.text}`,
    ],
    ['awaiting-merge', [edit], {}, 'the fix is not on the default branch yet.'],
    ['awaiting-apply', [edit], {}, 'the apply has not taken effect: the plan still has a.b.'],
    ['awaiting-state-rm', [edit], {}, 'the state still has a.b.'],
    ['resolved', [], {}, "this case is fixed, but the environment's plan still has 2 findings."],
  ])('says why, in %s (%#)', (phase, findings, check, why) => {
    expect(explain(phase, findings, check)).toEqual({ checkId: 'k', at: '2030-01-01T22:03', why });
  });

  test('says nothing of a check from before the approval, or of a case that waits for no check', () => {
    expect(explain('awaiting-revert', [open], { startedAt: '2030-01-01T21:59' })).toBeNull();
    expect(explain('awaiting-approval', [open])).toBeNull();
    expect(explain('resolved', [], {}, [])).toBeNull();
  });
});

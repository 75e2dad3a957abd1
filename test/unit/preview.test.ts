import MarkdownIt from 'markdown-it';
import { separate } from '../../src/domain/preview/preview.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { github } from '../../src/modules/git-hosts/github/index.js';
import { describePreview } from '../../src/report/preview-comment.js';
import { analysisOf, edited, entry } from '../support/plans.js';
import { added, analysed, change, deleted, modified, modify, storage } from '../support/whatif.js';

/** Each list that has anything, as "cause: paths". */
function partsOf(base, ref) {
  const { changes, existing, resolved, hidden } = separate(base, ref, CLOUD_RULES);
  const text = ({ cause, action, attributes }) =>
    `${cause}: ${attributes.flatMap(({ elements }) => elements.map(({ path }) => path)).join() || action}`;
  const lists = Object.entries({ changes, existing, resolved, hidden }).filter(([, list]) => list.length);
  return Object.fromEntries(lists.map(([name, list]) => [name, list.map(text).join('; ')]));
}

describe('a plan', () => {
  const state = { size: 'small', tags: { a: '1' }, password: 'first-one' };
  const live = { ...state, size: 'large' };
  const withCode = (code) => edited('aws_instance.a', { state, live, code: { ...state, ...code } });
  const drift = withCode({});
  const EXISTING = 'live-edit: size';
  test.each([
    ['nothing', drift, { existing: EXISTING }],
    ['another part of it', withCode({ tags: { a: '2' } }), { changes: 'unapplied-code: tags.a', existing: EXISTING }],
    ['a secret', withCode({ password: 'other-one' }), { changes: 'unapplied-code: password', existing: EXISTING }],
    ['the same part', withCode({ size: 'huge' }), { changes: 'mixed: size' }],
    ['the code, to match', {}, { resolved: EXISTING }],
    [
      'the code to match, and more',
      withCode({ size: 'large', tags: { a: '2' } }),
      { changes: 'unapplied-code: tags.a', resolved: EXISTING },
    ],
    [
      'it into a destroy',
      { resource_changes: [entry('aws_instance.a', ['delete'], live, null)] },
      { changes: expect.stringMatching(/: delete$/) },
    ],
  ])('of a ref that changes %s', (_, ref, expected) => {
    expect(partsOf(analysisOf(drift), analysisOf(ref))).toEqual(expected);
  });

  test('of a ref that only forces a replacement shows the replacement as its own', () => {
    const replaced = { ...drift, resource_changes: [entry('aws_instance.a', ['delete', 'create'], live, state)] };
    const { changes, existing } = separate(analysisOf(drift), analysisOf(replaced), CLOUD_RULES);
    expect([changes, existing]).toMatchObject([[{ action: 'replace', destructive: true }], [{ action: 'update' }]]);
  });
});

describe('a what-if', () => {
  const A = storage();
  const other = change('NoChange', storage('b'));
  const base = analysed([modify(A, deleted('a', 1))]);
  const DRIFT = 'undetermined: a';
  test.each([
    ['gives the id in another case', [modify(A.toUpperCase(), deleted('a', 1))], { existing: DRIFT }],
    ['adds a property', [modify(A, deleted('a', 1), added('b', 1))], { changes: 'unapplied-code: b', existing: DRIFT }],
    ['encodes the live value', [change('NoChange', A)], { resolved: DRIFT }],
    ['drops the resource', [change('Ignore', A), other], { hidden: DRIFT }],
    ['makes it an expression', [modify(A, modified('a', 1, '[reference(1)]'))], { hidden: DRIFT }],
  ])('of a ref that %s', (_, ref, expected) => {
    expect(partsOf(base, analysed(ref))).toEqual(expected);
  });

  test('of a ref that adds a rule hides the drift, and names the rule', () => {
    const ref = analysed([modify(A, deleted('a', 1))], { rules: [{ path: 'a' }] });
    expect([partsOf(base, ref), separate(base, ref, CLOUD_RULES).newlySuppressed.length]).toEqual([
      { hidden: DRIFT },
      1,
    ]);
  });
});

describe('the comment', () => {
  function commentOn(base, ref, name = 'feature') {
    const preview = {
      ref: name,
      commit: 'a'.repeat(40),
      base: null,
      pullRequest: 1,
      separation: separate(base, ref, CLOUD_RULES),
    };
    return describePreview({ ...ref.report, preview }, github.textLimit);
  }

  test('of 5,000 findings fits, keeps the destroy and both parts, and says what it cut', () => {
    const many = (name) =>
      Array.from({ length: 2500 }, (_, index) =>
        modify(storage(name + index), modified('a', 1, 2), added('b', '[f()]')),
      );
    const ref = analysed([...many('old'), ...many('new').slice(1), change('Delete', storage('zzz'))]);
    const comment = commentOn(analysed(many('old')), ref);
    expect(comment.length).toBeLessThanOrEqual(65_000);
    expect(comment).toMatch(
      /2500 changes[^]*zzz {2}delete[^]*\d+ more findings[^]*already there[^]*old0[^]*evaluated 5000/,
    );
  });

  test("keeps users' text as text", () => {
    const hostile = '@everyone ```\n</details><img src=x> [a](https://example.com) #12';
    const ref = analysed([modify(storage(), modified(`tags.${hostile}`, hostile, 'b'), added(hostile, '[f()]'))]);
    const comment = commentOn(analysed([change('NoChange', storage())]), ref, hostile);
    const html = new MarkdownIt({ html: true }).render(comment);
    expect(html).not.toMatch(/<img|<a |@everyone|#12/);
    expect(html.match(/<\/?details>/g)).toEqual(['<details>', '</details>']);
  });
});

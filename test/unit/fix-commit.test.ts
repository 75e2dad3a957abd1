import { changeDigest, commitMessage } from '../../src/domain/fixes/naming.js';

const SIGNED_IN = { issuer: 'https://login.example.com', subject: 'u-1', isPerson: true };
const PATCH = '@@ -1 +1 @@\n-a\n+b\n';
const keyedHash = (text) => `hash of ${text}`;

const messageBy = (approver) =>
  commitMessage('prod', [{ id: 'c1', approval: { reason: 'Keep it', ...approver } } as never], 'update-code', []);

test.each([
  [SIGNED_IN, 'ana (signed in)'],
  [{ ...SIGNED_IN, isPerson: false }, 'ana (token)'],
  [null, 'ana (stated)'],
  [undefined, 'ana'],
])('the trailer says how the approver was identified: %j', (signedIn, text) => {
  expect(messageBy({ actor: 'ana', signedIn }).split('\n').slice(-3)).toEqual([
    'Drift-Case: prod c1',
    `Approved-by: ${text}`,
    '',
  ]);
});

test('a commit that was pushed with a bare name is pushed over only when its change differs', () => {
  const approver = { actor: 'ana', signedIn: SIGNED_IN };
  const pushed = keyedHash(`${messageBy({ actor: 'ana' })} \n-a\n+b\n`);
  const digest = (patch) => changeDigest({ message: messageBy(approver), patch }, approver, keyedHash, pushed);
  expect(digest(PATCH)).toBe(pushed);
  expect(digest(PATCH.replace('+b', '+c'))).toContain('(signed in)');
});

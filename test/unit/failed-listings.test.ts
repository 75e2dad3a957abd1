import { jest } from '@jest/globals';
import { serve } from '../../sandbox/loopback.js';
import { judgeListings } from '../../src/domain/members/recall.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { nameAwsResources } from '../../src/modules/clouds/aws/inventory/names.js';
import { listAwsMembers } from '../../src/modules/clouds/aws/members/list.js';
import { isOutage } from '../../src/modules/clouds/azure/failures.js';

const ACCOUNT = '123456789012';
const values = { name: 'deploy', arn: `arn:aws:iam::${ACCOUNT}:user/deploy` };
const USER = { address: 'aws_iam_user.deploy', type: 'aws_iam_user', values };

/** How the real SDK's listings of a user end, when IAM answers as `answer` does. */
async function failuresWhen(answer) {
  const server = await serve(async (_, response) => answer(response));
  const env = { AWS_ENDPOINT_URL: server.origin, AWS_ACCESS_KEY_ID: 'key', AWS_SECRET_ACCESS_KEY: 'secret' };
  const clients = new AwsClients({ regions: ['us-east-1'] }, env);
  const settings = clients.settingsFor.bind(clients);
  clients.settingsFor = (service, region) => ({ ...settings(service, region), maxAttempts: 1 });
  clients.caller = () => Promise.resolve({ account: ACCOUNT, arn: '' });
  const listed = await listAwsMembers(clients, nameAwsResources([USER], ACCOUNT, ['us-east-1'])).finally(server.stop);
  return [...new Set(listed.map(({ failure }) => failure))];
}

const refusing = (status, code) => (response) =>
  response.writeHead(status).end(`<ErrorResponse><Error><Code>${code}</Code></Error></ErrorResponse>`);
const halfOf = (response, then) => response.writeHead(200, { 'content-length': '99' }).write('<List', then);

test.each([
  ['throttles', 'outage', refusing(400, 'Throttling')],
  ['fails', 'outage', refusing(500, 'ServiceFailure')],
  ['hangs up', 'outage', (response) => response.destroy()],
  ['cuts its answer', 'outage', (response) => halfOf(response, () => response.destroy())],
  ['denies', 'refusal', refusing(403, 'AccessDenied')],
])('when IAM %s, the listing ends as: %s', async (_, failure, answer) => {
  expect(await failuresWhen(answer)).toEqual([failure]);
});

test('an answer that stops halfway is given up', async () => {
  const { setInterval: every } = globalThis;
  const hurried = jest.spyOn(globalThis, 'setInterval').mockImplementation((look) => every(look, 20));
  const failures = await failuresWhen((response) => halfOf(response, undefined)).finally(() => hurried.mockRestore());
  expect(failures).toEqual(['outage']);
});

test.each([
  [{ name: 'RestError', statusCode: 429 }, true],
  [{ name: 'RestError', statusCode: 503 }, true],
  [{ name: 'RestError', code: 'PARSE_ERROR' }, true],
  [{ name: 'AbortError' }, true],
  [{ name: 'RestError', statusCode: 403 }, false],
  [{ name: 'Error', message: 'it has more than 5000 firewallRules' }, false],
])('in Azure, %j is an outage: %s', (error, expected) => {
  expect(isOutage(error)).toBe(expected);
});

describe('what a failed listing does to a check', () => {
  const review = { writer: { address: ({ address }) => address, text: String } };
  const judge = (failure, listed) => {
    const asked = { key: 'k', parent: USER, attribute: 'inline_policy', members: [], failure };
    const context = { review, keyedHash: String, memory: { listed } };
    return judgeListings([{ ...asked, notChecked: failure && 'IAM said no' }], context);
  };

  test.each([
    ['outage', ['k'], { failure: { kind: 'incomplete', details: { transient: true } }, isDecisive: true }],
    ['outage', [], { failure: { kind: 'incomplete', details: { transient: true } }, isDecisive: false }],
    ['refusal', ['k'], { failure: { kind: 'incomplete', details: { transient: false } }, isDecisive: false }],
  ])('after the failure "%s", where %j had been listed, it is never clean', (failure, listed, expected) => {
    expect(judge(failure, listed)).toMatchObject({ ...expected, listed });
    expect(judge(failure, listed).failure.message).toBe(
      'The live inline_policy of aws_iam_user.deploy could not be listed, so an undeclared one would go unseen: IAM said no.',
    );
  });

  test('a right that was never given costs no verdict, and one that is given is remembered', () => {
    expect(judge('refusal', [])).toEqual({ listed: [], isDecisive: false });
    expect(judge(undefined, [])).toEqual({ listed: ['k'], isDecisive: false });
  });
});

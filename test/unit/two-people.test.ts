import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { holderIn, idIn, normaliseIssuer, resolveDecider } from '../../src/console/access/identity.js';
import { deciderText } from '../../src/domain/cases/deciders.js';
import { hashTerms } from '../../src/domain/cases/terms.js';
import { sign } from '../../src/infra/signatures.js';
import { verifySender } from '../../src/services/verify-sender.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { reconcile, seen } from '../support/reconcile.js';

const refusedFor = (text) => ({ accepted: false, reason: expect.stringContaining(text) });
const ISSUER = 'https://id.example.com';
const person = (subject, issuer = ISSUER) => ({ issuer, subject, isPerson: true });
const program = (subject) => ({ issuer: ISSUER, subject, isPerson: false });

describe('a decision that waited for a worker', () => {
  const approval = { case: 'c1', path: 'update-code', digest: 'd1', reason: 'r' };
  const SENDERS = {
    approve: (run, terms) => run.send('approve', { ...approval, actor: 'kim', terms }),
    reject: (run, terms) => run.send('reject', { case: 'c1', actor: 'kim', reason: 'r', terms }),
    approveMany: (run, terms) =>
      run.send('approveMany', { actor: 'kim', approvals: [{ ...approval, terms }] }).replies[0],
  };

  test.each(Object.entries(SENDERS))("does not replace somebody else's that its maker never saw: %s", (_, send) => {
    const run = reconcile();
    const terms = hashTerms(run.state.cases[0]);
    expect(run.approve({ terms }).accepted).toBe(true);
    expect(send(run, terms)).toEqual(refusedFor("somebody else's decision changed"));
    expect(run.state.cases[0].approval).toMatchObject({ actor: 'lee', path: 'revert-live' });
    expect(send(run, hashTerms(run.state.cases[0])).accepted).toBe(true);
  });
});

describe('claims', () => {
  const TENANT = 'aaaabbbb-0000-cccc-1111-dddd2222eeee';
  const v1 = `https://sts.windows.net/${TENANT}/`;
  const v2 = `https://login.microsoftonline.com/${TENANT}/v2.0`;
  const iss = ISSUER;

  test.each([
    ['Entra', { iss: v2, sub: 'for-console', oid: 'o' }, { iss: v1, sub: 'for-api', oid: 'o', scp: 'decide' }],
    ['Okta', { iss, sub: '00u1' }, { iss, sub: 'bob@example.com', uid: '00u1', cid: '0oa1' }],
  ])("of %s give one person in the browser and in that person's token", (_, idToken, accessToken) => {
    expect(holderIn(accessToken)).toEqual({ ...idIn(idToken), isPerson: true });
  });

  test.each([
    `https://sts.windows.net/${TENANT.replace('a', 'f')}/`,
    `https://sts.windows.net.example.com/${TENANT}/`,
    `http://sts.windows.net/${TENANT}/`,
  ])("%s is not the tenant's issuer", (other) => expect(normaliseIssuer(other)).not.toBe(normaliseIssuer(v2)));

  test("Entra's sub never stands in for its oid", () => expect(() => idIn({ iss: v2, sub: 's' })).toThrow('profile'));

  const people = { nameOf: async ({ subject }) => (subject === 'bob' ? 'bob@example.com' : undefined) };
  test.each([
    [{ iss, sub: 'bob', client_id: 'cli' }, 'bob@example.com (signed in)'],
    [{ iss: v2, oid: 'never-in-a-browser', scp: 'decide' }, 'own (signed in)'],
    [{ iss: v2, oid: 'app', roles: ['decide'] }, 'own (token)'],
    [{ iss: v2, oid: 'app', idtyp: 'app', scp: 'decide' }, 'own (token)'],
    [{ iss, sub: '0oa1', cid: '0oa1', scp: ['decide'] }, 'own (token)'],
    [{ iss, sub: 'bob', client_id: 'bob' }, 'own (token)'],
    [{ iss, sub: 'ci@clients', azp: 'ci', gty: 'client-credentials' }, 'own (token)'],
    [{ iss, sub: 'a-service-account', azp: 'ci', email: 'ci@example.com', scp: 'decide' }, 'own (token)'],
  ])('%j decide as %s', async (claims, text) => {
    expect(deciderText(await resolveDecider(people, { name: 'own', via: 'token' }, holderIn(claims)))).toBe(text);
  });
});

describe('a destroy', () => {
  const named = { path: 'apply-code', allowDestroy: ['x.a'] };
  const orphans = () => reconcile([seen({ kind: 'orphan', destroys: ['x.a'], destroyCount: 1 })]);

  test.each([
    ['bob@example.com', person('1'), 'bob', person('1'), 'somebody else'],
    ['bob@example.com', person('1'), 'Bob@example.com', person('2'), 'somebody else'],
    ['bob@example.com', person('1'), 'bob@example.com', person('2', 'https://new.example.com'), 'somebody else'],
    ['bob@example.com', person('1'), 'bob', null, 'somebody else'],
    ['1', undefined, 'bob@example.com', person('1'), 'somebody else'],
    ['bob@example.com', person('1'), 'ci', program('2'), 'not known to stand for one'],
    ['ci', program('2'), 'bob@example.com', person('1'), 'came from the token of ci'],
    ['ci', program('2'), 'kim', null, 'came from the token of ci'],
    ['bob@example.com', person('1'), 'kim@example.com', person('2'), undefined],
    ['Bob Lee', person('1'), 'Bob Lee', person('2'), undefined],
    ['bob@example.com', undefined, 'kim@example.com', person('2'), undefined],
  ])('approved by %s (%j), then by %s (%j), is refused for: %s', (actor, signedIn, other, otherSignedIn, reason) => {
    const run = orphans();
    expect(run.approve({ path: 'apply-code', actor }, { signedIn }).accepted).toBe(true);
    const reply = run.approve({ ...named, actor: other }, { signedIn: otherSignedIn });
    expect(reply).toMatchObject(reason ? refusedFor(reason) : { accepted: true });
    expect(run.status().phase).toBe(reason ? 'awaiting-second-approval' : 'awaiting-apply');
  });

  test("that a program approved goes on with two people, and a program cannot take a person's place", () => {
    const run = orphans();
    const ci = () => run.approve({ path: 'apply-code', actor: 'ci' }, { signedIn: program('ci') });
    ci();
    run.approve({ path: 'apply-code', actor: 'bob' }, { signedIn: person('1') });
    expect(ci()).toEqual(refusedFor('two people'));
    run.approve({ ...named, actor: 'kim' }, { signedIn: person('2') });
    expect(run.state.cases[0].approval).toMatchObject({ actor: 'bob', second: { actor: 'kim' } });
  });

  test('keeps its second approval when a first one from before the upgrade is sent again', () => {
    const run = orphans();
    run.approve({ path: 'apply-code' }, { isUnverified: true });
    run.second(named);
    expect(run.approve({ path: 'apply-code' }).accepted).toBe(true);
    expect(run.status().phase).toBe('awaiting-apply');
  });
});

test.each([
  [person('1'), 'lee (signed in)'],
  [program('1'), 'lee (token)'],
  [null, 'lee (stated)'],
  [undefined, 'lee'],
])('every decision by %j is recorded as by %s', (signedIn, text) => {
  const run = reconcile();
  const about = { case: 'c1', actor: 'lee' };
  const why = { actor: 'lee', reason: 'r' };
  const messages = {
    approve: { ...about, ...why, path: 'revert-live', digest: 'd1' },
    reject: { ...about, ...why },
    assign: { ...about, owner: 'other' },
    note: { ...about, text: 'n' },
    check: { ...why, set: { sku: 'B1' } },
    pause: { ...why, until: at(100) },
    resume: { actor: 'lee' },
    accept: why,
  };
  run.state.lastCheck.error = { kind: 'unconfigured', message: '' };
  for (const [name, payload] of Object.entries(messages)) run.send(name, payload, { signedIn });
  const decisions = run.state.unsavedJournal.filter(({ actor }) => actor);
  expect(decisions.map((entry) => deciderText(entry as never))).toEqual(Object.keys(messages).map(() => text));
  expect(run.state.lastReconcile.why).toContain(`${text} gave it up`);
});

test('the import that an adoption approves is signed in as the adoption was', () => {
  const run = reconcile([seen({ kind: 'orphan' })]);
  run.approve({ path: 'adopt' }, { signedIn: person('1') });
  run.plan(seen({ kind: 'orphan' }), seen({ id: 'c2', kind: 'unmanaged', heirOf: 'c1' }));
  expect(run.state.cases[1].approval).toMatchObject({ path: 'import', signedIn: person('1') });
});

describe('a reject', () => {
  const rejection = { case: 'c1', actor: 'kim', reason: 'no' };
  function changed({ isApproved }) {
    const run = reconcile();
    run.plan(seen({ digest: 'd2' }, { grew: true }));
    if (isApproved) run.approve({ digest: 'd2' });
    return run;
  }

  test.each([
    ['d1', true, 'changed after you looked'],
    ['d1', false, 'changed after you looked'],
    [undefined, true, 'give its digest'],
    [undefined, false, undefined],
    ['D2', true, undefined],
  ])('with the digest %s, of changed findings (approved: %s), is refused for: %s', (digest, isApproved, reason) => {
    const run = changed({ isApproved });
    expect(run.send('reject', { ...rejection, digest })).toMatchObject(
      reason ? refusedFor(reason) : { accepted: true },
    );
    const [{ approval, rejection: recorded }] = run.state.cases;
    expect([approval !== null, recorded !== null]).toEqual(reason ? [isApproved, false] : [false, true]);
  });

  test('needs no digest while the findings are those that the case opened with, if that is known', () => {
    const known = reconcile();
    const unknown = reconcile();
    delete unknown.state.cases[0].firstDigest;
    for (const run of [known, unknown]) run.approve();
    expect([known, unknown].map((run) => run.send('reject', rejection).accepted)).toEqual([true, false]);
  });

  test('in an old history has the effect that it had', () => {
    const run = changed({ isApproved: true });
    expect(run.send('reject', { ...rejection, digest: 'd2' }, { isUnverified: true }).accepted).toBe(false);
    expect(run.send('reject', rejection, { isUnverified: true }).accepted).toBe(true);
  });
});

describe('a sender', () => {
  const scratch = scratchFolder();
  const store = openStore({ store: join(scratch.folder, 'store') });
  const url = 'https://drift.example.com';
  const signIn = { url, oidc: { issuer: ISSUER, clientId: 'c' } };
  const configOf = (console, accesses) => {
    const usual = { engine: 'terraform', repo: './infra', schedule: '0 7 * * *', owner: 'team' };
    const environments = Object.entries(accesses).map(([name, access]) => [
      name,
      { ...usual, directory: name, access },
    ]);
    return parseConfig(JSON.stringify({ environments: Object.fromEntries(environments), console }), '/etc/dw.yaml');
  };
  const payload = { case: 'c1', path: 'revert-live', digest: 'd1', actor: 'lee', reason: 'r' };
  const approval = { environment: 'prod', name: 'approve', payload };
  const verify = (message, config = configOf(signIn, { prod: {} })) =>
    verifySender({ store, config: async () => config }, message);
  const signed = async (now = Date.parse(at(0)), key = undefined) => ({
    ...payload,
    signature: sign(key ?? (await store.consoleKey()), approval, person('1'), now),
  });
  const open = { requireSignIn: false };
  const closed = { requireSignIn: true };
  const demand = `prod takes only approvers who have signed in. Approve at ${url}/environments/prod/cases/c1`;

  test.each([
    [{}, {}, undefined],
    [signIn, {}, demand],
    [signIn, open, undefined],
    [{ ...signIn, access: open }, {}, undefined],
    [{ ...signIn, access: open }, closed, demand],
  ])('who states a name, under %j and %j, is refused for: %s', async (console, prod, refusal) => {
    expect(await verify(approval, configOf(console, { prod }))).toEqual({ signedIn: null, refusal });
  });

  test("who states a name is refused with a form's request id too", async () => {
    expect((await verify({ ...approval, payload: { ...payload, requestId: 'r1' } })).refusal).toBe(demand);
  });

  test('who states a name cannot hand over to an environment that demands more', async () => {
    const handOver = { ...approval, environment: 'dev', payload: { ...payload, path: 'adopt', into: 'PROD' } };
    expect((await verify(handOver, configOf(signIn, { dev: open, prod: {} }))).refusal).toMatch(/^prod takes only/);
  });

  test('who states a name meets the same demands with several approvals at once', async () => {
    const { actor, ...first } = payload;
    const many = (environment, ...approvals) => ({ environment, name: 'approveMany', payload: { actor, approvals } });
    const atItsPage = demand.replace('/cases/c1', '');
    expect((await verify(many('prod', { case: 'malformed' }, first))).refusal).toBe(atItsPage);
    expect((await verify({ ...many('prod'), payload: { unheardOf: true } })).refusal).toBe(atItsPage);
    const config = configOf(signIn, { dev: open, prod: {} });
    expect((await verify(many('dev', first), config)).refusal).toBeUndefined();
    const handOver = { ...first, case: 'c2', path: 'adopt', into: 'prod' };
    expect((await verify(many('dev', first, handOver), config)).refusal).toMatch(/^prod takes only/);
  });

  test('meets the last demand of an environment that has left the configuration', async () => {
    const console = { ...signIn, access: open };
    for (const accesses of [{ prod: open }, { prod: closed }, { dev: {} }])
      await store.access.sync(configOf(console, accesses));
    expect((await verify(approval, configOf(console, { dev: {} }))).refusal).toBe(demand);
  });

  test.each([
    ['another environment', (sent) => ({ environment: 'dev', payload: sent })],
    ['another message', (sent) => ({ name: 'reject', payload: sent })],
    ['another name', (sent) => ({ payload: { ...sent, actor: 'kim' } })],
    ['an added destroy', (sent) => ({ payload: { ...sent, allowDestroy: ['x.a'] } })],
    ['another person', (sent) => ({ payload: { ...sent, signature: { ...sent.signature, signedIn: person('2') } } })],
    ['a later end', (sent) => ({ payload: { ...sent, signature: { ...sent.signature, until: at(9000) } } })],
    ['another key', async () => ({ payload: await signed(undefined, randomBytes(32)) })],
    ['a bare claim', (sent) => ({ payload: { ...sent, signature: { signedIn: person('1') } } })],
    ['no object', (sent) => ({ payload: { ...sent, signature: true } })],
  ])('is not taken as signed in with %s', async (_, alter) => {
    expect(await verify({ ...approval, ...(await alter(await signed())) })).toEqual({
      signedIn: null,
      refusal: expect.stringContaining("not the console's"),
    });
  });

  test('is believed once, for ten minutes, and never on the word of a payload', async () => {
    const run = reconcile();
    const send = async (sent) => run.send('approve', sent, await verify({ ...approval, payload: sent }));
    const fresh = await signed();
    expect(run.send('approve', fresh)).toEqual(refusedFor('unknown field "signature"'));
    expect(run.approve({ signedIn: person('1') })).toEqual(refusedFor('unknown field "signedIn"'));
    expect(await send(await signed(Date.parse(at(-10))))).toEqual(refusedFor('expired'));
    expect((await send(fresh)).accepted).toBe(true);
    expect(run.state.cases[0].approval.signedIn).toEqual(person('1'));
    run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' });
    expect(await send(fresh)).toEqual(refusedFor('has been used'));
    expect(run.status().refused.at(-1).signedIn).toBeNull();
  });
});

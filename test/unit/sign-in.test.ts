import { Hono } from 'hono';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { stringify } from 'yaml';
import { parseConfig } from '../../src/config/load.js';
import { describeCliClient, Provider } from '../../src/console/access/provider.js';
import { roleIn } from '../../src/console/access/roles.js';
import { requireSameSite } from '../../src/console/access/same-site.js';

const TENANT = '11111111-2222-3333-4444-555555555555';
const OTHER_TENANT = '99999999-2222-3333-4444-555555555555';
const APP = 'aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee';
const ENTRA = `https://login.microsoftonline.com/${TENANT}/v2.0`;
const GOOGLE = 'https://accounts.google.com';
const OWN = 'https://login.example.com';
const { privateKey, publicKey } = await generateKeyPair('RS256');

function configWith(oidc, access = {}, own = {}) {
  const prod = { engine: 'terraform', repo: './infra', owner: 'platform', schedule: '0 * * * *', ...own };
  const site = { url: 'https://drift.example.com', oidc: { clientId: 'console', ...oidc }, access };
  return parseConfig(stringify({ console: site, environments: { prod } }), '/c/c.yaml');
}

/** The console's client of a provider. `fetch` answers in the provider's place, so nothing leaves this process. */
function providerAt(issuer, settings = {}, metadata = {}, userinfo = undefined) {
  const sign = (claims) =>
    new SignJWT({ iss: issuer, aud: 'api', sub: 'ada', ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .setIssuedAt()
      .setExpirationTime('1h')
      .sign(privateKey);
  const tokenRequests = [];
  let idClaims;
  const fetch = async (url, { headers, body }) => {
    if (String(url).endsWith('/keys')) return Response.json({ keys: [await exportJWK(publicKey)] });
    if (String(url).endsWith('/userinfo')) return Response.json(userinfo ?? {}, { status: userinfo ? 200 : 401 });
    const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
    if (!String(url).endsWith('/token'))
      return Response.json({ issuer, jwks_uri: `${issuer}/keys`, ...endpoints, ...metadata });
    tokenRequests.push([new Headers(headers).get('authorization'), body.get('client_secret')]);
    const idToken = await sign({ aud: 'console', nonce: 'n', ...idClaims });
    return Response.json({ access_token: 'opaque', token_type: 'bearer', id_token: idToken });
  };
  const { oidc } = configWith({ issuer, audience: 'api', cliClientId: 'cli', ...settings }).console;
  const provider = new Provider(oidc, 'secret', 'https://drift.example.com/auth/callback', fetch);
  return {
    tokenRequests,
    async asks(isSwitch = false) {
      const address = await provider.begin({ state: 's', nonce: 'n', verifier: 'v'.repeat(43) }, isSwitch);
      return Object.fromEntries(new URL(address).searchParams);
    },
    verify: async (claims) => provider.verifyToken(await sign(claims)),
    device: async (claims, holder) => provider.verifyDeviceSignIn(await sign({ aud: 'cli', ...claims }), holder),
    signIn(claims) {
      idClaims = claims;
      return provider.finish('?code=c&state=s', { state: 's', nonce: 'n', verifier: 'v'.repeat(43) });
    },
  };
}

describe("Entra's v1.0 access tokens", () => {
  const v1 = { iss: `https://sts.windows.net/${TENANT}/`, aud: `api://${APP}`, ver: '1.0', oid: 'id', appid: 'cli' };
  const user = { ...v1, scp: 'user_impersonation', upn: 'ada@example.com', groups: ['sre'] };

  test.each([APP, `api://${APP}`])('are taken for the audience %s, as the person in the browser', async (audience) => {
    const entra = providerAt(ENTRA, { audience });
    const inBrowser = await entra.signIn({
      oid: 'id',
      sub: 'other',
      preferred_username: 'ada@example.com',
      groups: ['sre'],
    });
    expect(await entra.verify(user)).toEqual(inBrowser);
    expect(inBrowser).toMatchObject({ name: 'ada@example.com', identity: { subject: 'id', isPerson: true } });
    expect(await entra.verify({ ...v1, aud: APP, sub: 'id' })).toMatchObject({
      name: 'id',
      identity: { isPerson: false },
    });
  });

  test.each([
    [{ iss: `https://sts.windows.net/${OTHER_TENANT}/` }, 'another issuer'],
    [{ iss: `https://sts.example.com/${TENANT}/` }, 'another issuer'],
    [{ aud: 'https://management.azure.com/' }, '"aud"'],
    [{ aud: APP, appid: undefined, scp: undefined }, 'it is an ID token'],
    [{ groups: undefined, hasgroups: true }, 'more groups than the provider sends'],
  ])('are refused with %j', async (claims, message) => {
    await expect(providerAt(ENTRA, { audience: `api://${APP}` }).verify({ ...user, ...claims })).rejects.toThrow(
      message,
    );
  });

  test('are asked for by scope, since Entra refuses a resource', () => {
    const { oidc } = configWith({ issuer: ENTRA, audience: `api://${APP}`, cliClientId: 'cli' }).console;
    const scope = `openid email profile offline_access api://${APP}/.default`;
    expect(describeCliClient(oidc)).toEqual({ issuer: ENTRA, clientId: 'cli', scope, target: {} });
  });
});

describe('the claims that Entra documents', () => {
  const OID = '00000000-0000-0000-66f3-3332eca7ea81';
  const GROUP = '0760b6cf-170e-4a14-91b3-4b78e0739963';
  const graph = { userinfo_endpoint: 'https://graph.microsoft.com/oidc/userinfo' };
  const entra = (settings = {}) => providerAt(ENTRA, { audience: APP, ...settings }, graph);
  const member = { ver: '2.0', tid: TENANT, oid: OID, sub: 'pairwise', preferred_username: 'ada@example.com' };
  const access = { ...member, aud: APP, sub: 'another', azp: 'cli', scp: 'access_as_user' };
  const overage = { _claim_names: { groups: 'src1' }, _claim_sources: { src1: { endpoint: 'https://graph.example' } } };

  test('give one person with object ids for groups, in the browser and in a v2.0 token', async () => {
    const identity = { issuer: `entra:${TENANT}`, subject: OID, isPerson: true };
    const ada = { name: 'ada@example.com', groups: [GROUP], identity };
    expect(await entra().signIn({ ...member, groups: [GROUP] })).toEqual(ada);
    expect(await entra().verify({ ...access, groups: [GROUP] })).toEqual(ada);
  });

  test('are enough without Microsoft Graph, for somebody in no group', async () => {
    expect(await entra().signIn(member)).toMatchObject({ groups: [] });
  });

  test('of an overage are refused, unless app roles stand in for groups', async () => {
    await expect(entra().signIn({ ...member, ...overage })).rejects.toThrow('more groups');
    await expect(entra().verify({ ...access, ...overage })).rejects.toThrow('more groups');
    const withRoles = await entra({ groupsClaim: 'roles' }).signIn({ ...member, ...overage, roles: ['Approver'] });
    expect(withRoles.groups).toEqual(['Approver']);
  });

  test.each([
    [{ email: 'ada.l@example.com' }, 'ada.l@example.com'],
    [{ email: 'ada.l@example.com', xms_edov: true }, 'ada.l@example.com'],
    [{ email: 'the.boss@example.com', xms_edov: false }, 'ada@example.com'],
    [{ email: 'eve@other.com', upn: 'eve_other.com#EXT#@example.com', idp: 'live.com', acct: 1 }, 'eve@other.com'],
  ])('%j, with no email_verified, name %s', async (claims, name) => {
    expect(await entra().signIn({ ...member, ...claims })).toMatchObject({ name });
  });

  test.each([
    { iss: `https://sts.windows.net/${TENANT}/`, ver: '1.0', appid: 'ci', appidacr: '1' },
    { ver: '2.0', azp: 'ci', azpacr: '2' },
    { ver: '2.0', azp: 'ci', idtyp: 'app' },
  ])('of the app-only token %j are a program with its roles', async (claims) => {
    const token = { aud: APP, tid: TENANT, oid: OID, sub: OID, roles: ['Approver'], ...claims };
    expect(await entra({ groupsClaim: 'roles' }).verify(token)).toMatchObject({
      name: OID,
      groups: ['Approver'],
      identity: { isPerson: false },
    });
  });

  test.each([
    ['api://driftwarden', 'api://driftwarden/'],
    ['api://driftwarden/', 'api://driftwarden'],
    [APP, `api://${APP}/`],
  ])('may give the audience %s as %s', async (audience, aud) => {
    expect(await entra({ audience }).verify({ ...access, aud })).toMatchObject({ name: 'ada@example.com' });
  });

  test("of a shared tenant's access token count only with a domain, and from the token's own tenant", async () => {
    const [shared, issuer] = ['organizations', '{tenantid}'].map((tenant) => ENTRA.replace(TENANT, tenant));
    const verify = (settings, claims) =>
      providerAt(shared, { audience: APP, ...settings }, { issuer }).verify({
        ...access,
        iss: ENTRA,
        upn: 'ada@example.com',
        ...claims,
      });
    const domains = ['example.com'];
    expect(await verify({ domains }, {})).toMatchObject({ identity: { issuer: `entra:${TENANT}` } });
    await expect(verify({}, {})).rejects.toThrow('another issuer');
    await expect(verify({ domains }, { tid: OTHER_TENANT })).rejects.toThrow('another issuer');
    await expect(verify({ domains }, { upn: 'eve@other.com' })).rejects.toThrow('domains');
  });
});

describe('the claims that Okta documents', () => {
  const ORG = 'https://example.okta.com';
  const UID = '00uid4BxXw6I6TV4m0g3';
  const serverAt = (issuer, base) => (userinfo) => {
    const endpoints = { authorization_endpoint: `${base}/v1/authorize`, userinfo_endpoint: `${base}/v1/userinfo` };
    const metadata = { ...endpoints, claims_supported: ['sub', 'email', 'email_verified'] };
    return providerAt(issuer, { audience: 'api://default' }, metadata, userinfo);
  };
  const org = serverAt(ORG, `${ORG}/oauth2`);
  const custom = serverAt(`${ORG}/oauth2/default`, `${ORG}/oauth2/default`);
  const thin = { ver: 1, sub: UID, idp: '00ok1u7AsAkrwdZL3z0g3', amr: ['pwd'], email: 'ada@example.com' };
  const full = { sub: UID, email: 'ada@example.com', email_verified: true, groups: ['Everyone', 'sre'] };
  const access = { ver: 1, aud: 'api://default', sub: 'ada@example.com', uid: UID, cid: '0oa1', scp: ['openid'] };

  test('need the scope for groups at the org server, which a custom server would refuse', async () => {
    expect((await org().asks()).scope).toBe('openid email profile groups');
    expect((await custom().asks()).scope).toBe('openid email profile');
  });

  test('of a thin ID token are completed from userinfo, for that subject alone', async () => {
    expect(await org(full).signIn(thin)).toMatchObject({ name: 'ada@example.com', groups: ['Everyone', 'sre'] });
    await expect(org({ ...full, sub: '00uother' }).signIn(thin)).rejects.toThrow('The sign-in failed');
  });

  test('of a thin ID token with groups do not hide an unverified address', async () => {
    const signIn = custom({ ...full, email_verified: false }).signIn({ ...thin, groups: ['sre'] });
    await expect(signIn).rejects.toThrow('has not verified');
  });

  test("of a custom server's access token give the person in the browser, or a program", async () => {
    expect(await custom().verify({ ...access, groups: full.groups })).toEqual(await custom(full).signIn(thin));
    expect(await custom().verify({ ...access, sub: '0oa1', uid: undefined })).toMatchObject({
      name: '0oa1',
      identity: { isPerson: false },
    });
  });

  test('of an access token are refused from the org server, and from another custom server', async () => {
    await expect(org().verify(access)).rejects.toThrow('custom authorization server');
    await expect(custom().verify({ ...access, iss: `${ORG}/oauth2/aus1` })).rejects.toThrow('another issuer');
  });
});

test.each([
  [ENTRA, 'select_account'],
  [GOOGLE, 'select_account'],
  [OWN, 'login'],
])('to switch user, %s is sent prompt=%s', async (issuer, prompt) => {
  expect(await providerAt(issuer).asks(true)).toMatchObject({ prompt });
  expect(await providerAt(issuer).asks()).not.toHaveProperty('prompt');
});

const FROM_PROVIDER = { origin: OWN, 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };

test.each([
  ['GET', { host: 'drift.example.com:443' }, 200],
  ['GET', { host: 'drift.example.com:8443' }, 421],
  ['GET', FROM_PROVIDER, 200],
  ['GET', { ...FROM_PROVIDER, 'sec-fetch-dest': 'empty' }, 403],
  ['POST', FROM_PROVIDER, 403],
  ['POST', { origin: OWN }, 403],
])('behind a proxy, a %s with %j gets %i', async (method, headers, status) => {
  const app = new Hono()
    .all('/', (c) => {
      requireSameSite(c, 'https://drift.example.com', true);
      return c.text('');
    })
    .onError((error, c) => c.text('', error.status));
  expect((await app.request('/', { method, headers: { host: 'drift.example.com', ...headers } })).status).toBe(status);
});

const IN_HEADER = [`Basic ${btoa('console:secret')}`, null];
const IN_BODY = [null, 'secret'];

test.each([
  [['client_secret_basic'], undefined, IN_HEADER],
  [undefined, undefined, IN_HEADER],
  [['client_secret_basic', 'client_secret_post'], undefined, IN_BODY],
  [['client_secret_basic', 'client_secret_post'], 'client_secret_basic', IN_HEADER],
  [undefined, 'client_secret_post', IN_BODY],
])('a provider that offers %j gets the secret as it should, with the setting %s', async (offered, method, sent) => {
  const own = providerAt(OWN, { clientAuthMethod: method }, { token_endpoint_auth_methods_supported: offered });
  await own.signIn({ email: 'ada@example.com' });
  expect(own.tokenRequests).toEqual([sent]);
});

test('the secret is not sent to an endpoint that is plain HTTP', async () => {
  const own = providerAt(OWN, {}, { token_endpoint: 'http://login.example.com/token' });
  await expect(own.signIn({})).rejects.toThrow('http://login.example.com is not https');
  expect(own.tokenRequests).toEqual([]);
});

describe("'*' in an access list", () => {
  test.each([
    GOOGLE,
    'https://GitLab.com/',
    'https://login.microsoftonline.com/Common/v2.0',
    'https://login.microsoftonline.com/consumers/v2.0',
    'https://login.microsoftonline.us/organizations/v2.0',
    'https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0',
  ])('needs a domain at %s', (issuer) => {
    expect(() => configWith({ issuer }, { viewers: '*' })).toThrow(
      /console.access.viewers has '\*'.*console.oidc.domains/,
    );
    expect(() => configWith({ issuer }, {}, { access: { approvers: ['sre', '*'] } })).toThrow('prod.access.approvers');
    expect(configWith({ issuer, domains: 'Example.com' }, { viewers: '*' }).console.oidc.domains).toEqual([
      'example.com',
    ]);
  });

  test.each([ENTRA, OWN, 'https://gitlab.example.com'])('needs none at %s', (issuer) => {
    expect(configWith({ issuer }, { viewers: '*' }).console.access.viewers).toEqual(['*']);
  });

  test('admits no stranger through the stored list of a removed environment', () => {
    const last = new Map([['removed', { viewers: ['*'] }]]);
    const roleOf = (mayBeStranger) =>
      roleIn(configWith({ issuer: GOOGLE }), { via: 'session', groups: ['*'], mayBeStranger }, 'removed', last);
    expect([roleOf(true), roleOf(false)]).toEqual([null, 'viewer']);
  });
});

const verified = (email) => ({ email, email_verified: true });

test.each([
  [GOOGLE, { ...verified('ada@example.com'), hd: 'example.com' }, true],
  [GOOGLE, verified('ada@example.com'), false],
  [GOOGLE, { ...verified('ada@example.com'), hd: 'other.com' }, false],
  [OWN, verified('ada@Example.com'), true],
  [OWN, { email: 'ada@example.com', hd: 'example.com' }, false],
  [OWN, verified('ada@notexample.com'), false],
  [OWN, verified('ada@example.com@other.com'), false],
  [ENTRA, { upn: 'ada@example.com' }, true],
  [ENTRA, { email: 'ada@example.com', xms_edov: true }, true],
  [ENTRA, { ...verified('ada@example.com'), preferred_username: 'ada@example.com' }, false],
  [ENTRA, { upn: 'eve_other.com#EXT#@example.com' }, false],
  [ENTRA, { upn: 'eve_other.com_EXT_@example.com' }, false],
])('at %s, %j is in example.com: %s', async (issuer, claims, isIn) => {
  const provider = providerAt(issuer, { domains: ['example.com'] });
  const all = { oid: 'id', ...claims };
  const outcomes = await Promise.allSettled([provider.signIn(all), provider.verify({ ...all, appid: 'cli' })]);
  const wanted = isIn
    ? { status: 'fulfilled' }
    : { reason: { status: 403, message: expect.stringContaining('domains') } };
  expect(outcomes).toMatchObject([wanted, wanted]);
});

describe('a sign-in by device code', () => {
  const ada = { issuer: OWN, subject: 'ada' };
  const named = { email: 'ada@example.com' };

  test("gives the person's name", async () => {
    expect(await providerAt(OWN).device(named, ada)).toBe('ada@example.com');
  });

  test.each([
    [{}, { isPerson: false }, "a program's"],
    [{}, { subject: 'pipeline' }, 'another subject'],
    [{ aud: 'pipeline' }, {}, '"aud"'],
    [{ azp: 'pipeline' }, {}, 'another client'],
    [{ scope: 'openid' }, {}, 'it is an access token'],
    [{ email_verified: false }, {}, 'has not verified'],
  ])('makes nobody a person with %j for %j', async (claims, holder, message) => {
    await expect(providerAt(OWN).device({ ...named, ...claims }, { ...ada, ...holder })).rejects.toThrow(message);
  });

  test('cannot make one person into two, where each client sees another id', async () => {
    const pairwise = { subject_types_supported: ['pairwise'] };
    await expect(providerAt(OWN, { nameClaim: 'name' }, pairwise).device({ name: 'Ada' }, ada)).rejects.toThrow(
      'another id',
    );
    expect(await providerAt(OWN, {}, pairwise).device(named, ada)).toBe('ada@example.com');
  });
});

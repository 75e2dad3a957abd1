import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { BLANK_RECORD, withFailure } from '../../src/domain/notify/channel.js';
import { DAY, HOUR, instant } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { inspect } from '../../src/operator/inspect.js';
import { fixture } from '../support/cli.js';
import { consoleOf, Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { edited, findingOf } from '../support/plans.js';
import { useStack } from '../support/stack.js';

const MARKUP = `"'><x-injected>`;
const ACCOUNTS = {
  vera: { groups: ['staff', 'unnamed'] },
  ada: { groups: ['sre'] },
  bob: { groups: ['sre'] },
  sam: { groups: ['security'] },
  nina: { groups: [] },
  eve: { groups: ['sre'], email_verified: false },
};

const ago = (span) => instant(Date.now() - span);
const resized = (size) => findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size } }));
const priced = (finding, keepLive) => ({
  ...finding,
  cost: { status: 'priced', keepLive, applyCode: -keepLive, parts: [], note: '' },
});

function marked() {
  const finding = findingOf(
    edited(`aws_vpc.a["${MARKUP}"]`, { state: { tags: {} }, live: { tags: { [MARKUP]: `${MARKUP}\u202e` } } }),
  );
  const caller = { name: `caller${MARKUP}`, principal: MARKUP, event: MARKUP, basis: MARKUP, via: MARKUP };
  const named = {
    ...caller,
    kind: 'unrecognised',
    time: ago(HOUR),
    confidence: 'high',
    evidence: { [MARKUP]: MARKUP },
  };
  return { ...finding, caller: named, attribution: { status: 'named', note: '', callers: [named], leads: [] } };
}

const cases = {};
let oidc, local, localUrl, url;

/** Checks are recorded and not planned. Decisions go to the real workflow, which starts from their checkpoint. */
const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  for (const name of ['prod', 'orphans', 'quiet', 'new']) stack.environment(name);
  // Nothing is ever sent for it, since no workflow of its runs.
  stack.environment('vault', { github: { repository: 'acme/infra', apiUrl: url }, notify: { issue: true } });
  stack.environment('marked', { owner: MARKUP });
  stack.environment('late', { schedule: '@every 52w' });
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  const record = async (name, fill) => {
    const checks = new RecordedChecks(openStore(config), config.environments.get(name));
    await fill(checks);
    await checks.save();
    cases[name] = checks.state.cases.map(({ id, digest }) => ({
      path: `/environments/${name}/cases/${id}`,
      digest,
    }))[0];
  };
  await record('prod', async (checks) => {
    await checks.check(ago(2 * HOUR), [resized('large')]);
    cases.before = checks.state.cases[0].digest;
    await checks.check(ago(HOUR), [priced(resized('huge'), 500)]);
  });
  const known = { pipeline: [], service: [], person: [] };
  const files = { file: fixture('azure-orphans/plan.json'), inventory: fixture('azure-orphans/inventory.json') };
  const orphans = (await inspect({ ...files, auditLogs: [], known })).findings.filter(
    ({ cause }) => cause === 'orphaned',
  );
  await record('orphans', (checks) => checks.check(ago(2 * DAY), orphans));
  await record('marked', (checks) => checks.check(ago(HOUR), [marked()], { warnings: [MARKUP] }));
  await record('vault', (checks) => checks.check(ago(HOUR), [resized('secretive')]));
  await record('late', (checks) => checks.check(ago(400 * DAY)));
  await record('quiet', async (checks) => {
    for (let hours = 70; hours > 0; hours--) await checks.check(ago(hours * 1000));
  });
  await stack.start();
  localUrl = consoleOf(stack.printed);
  local = new Visitor(localUrl);
  await until('the schedules', async () => (await local.json('/api/environments')).counts.clean === 1);
});
afterAll(() => oidc.stop());

const names = async (query = '', visitor = local) =>
  (await visitor.json(`/api/environments?${query}`)).environments.items.map(({ environment }) => environment);

const step = journey();

describe('the fleet', () => {
  step('has what needs a person first, and what is late or unchecked is not green', async () => {
    const { items } = (await local.json('/api/environments')).environments;
    expect(items.map(({ environment, standing }) => `${environment} ${standing}`)).toEqual([
      ...['orphans', 'marked', 'prod', 'vault'].map((name) => `${name} needs-person`),
      'late unwatched',
      'new unwatched',
      'quiet clean',
    ]);
    expect(items[0]).toMatchObject({ openCases: 1, overdueCases: 1, nextCheckAt: expect.stringMatching(/T00:00/) });
    expect((await local.get('/?q=late')).text).toMatch(/class="badge bad">Late</);
    expect((await local.get('/?q=quiet')).text).toContain('class="badge good"');
  });

  step.each([
    ['q=AWS_INSTANCE+prod', ['prod']],
    ['q=caller', ['marked']],
    ['verdict=Clean&owner=', ['late', 'quiet']],
    ['standing=unwatched&size=1&page=9', ['new']],
    [`owner=${encodeURIComponent(MARKUP)}`, ['marked']],
  ])('%s', async (query, wanted) => expect(await names(query)).toEqual(wanted));

  step('metrics have every series that the example alerts use', async () => {
    const { text } = await local.get('/metrics');
    const of = (name) => `{environment="${name}",owner="platform-team"`;
    for (const line of [
      `driftwarden_verdict${of('prod')},verdict="drift"} 1`,
      `driftwarden_verdict${of('new')},verdict="unknown"} 1`,
      `driftwarden_overdue_cases${of('orphans')}} 1`,
      `driftwarden_check_late${of('late')}} 1`,
      `driftwarden_plan_duration_seconds${of('quiet')}} 40`,
      `driftwarden_last_good_check_age_seconds${of('late')}} 3456`,
      'driftwarden_worker_up{task_queue="driftwarden"} 1',
    ])
      expect(text).toContain(line);
    expect(text).not.toContain(`driftwarden_last_good_check_age_seconds${of('new')}`);
    const documented = new Set(
      readFileSync(packageFile('docs/reference/console.md'), 'utf8').match(/driftwarden_\w+/g),
    );
    expect(documented).toEqual(new Set(text.match(/driftwarden_\w+/g)));
  });

  step("a case links to its environment's issue, and a channel that is down shows", async () => {
    const { outbox } = openStore({ store: join(stack.folder, '.driftwarden/store') });
    const issue = 'https://github.example/acme/infra/issues/7';
    await outbox.saveRecord(
      'vault',
      'issue',
      withFailure({ ...BLANK_RECORD, receipt: { url: issue } }, 'it answers 502', ago(0)),
    );
    await until('the failure', async () => (await local.get('/')).text.includes('notify.issue is failing'));
    expect((await local.get(cases.vault.path)).text).toMatch(new RegExp(`href="${issue}".*it answers 502`, 's'));
  });

  step('past checks are paged across the files that hold them', async () => {
    const { checks } = await local.json('/api/checks?environment=QUIET&size=15&page=2');
    expect([checks.total, checks.items.length, checks.items[0].number, checks.items.at(-1).number]).toEqual([
      70, 15, 55, 41,
    ]);
  });
});

describe('another site', () => {
  const note = { text: 'hello' };
  step.each([
    ['a name that points here', { host: 'evil.example' }],
    ['a name that starts like loopback', { host: '127.0.0.1.evil.example' }],
    ['its origin', { origin: 'https://evil.example' }],
    ['another port of this machine', { origin: 'http://127.0.0.1:1' }],
    ['a sandboxed frame', { origin: 'null' }],
    ['a script tag', { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'script' }],
    ['a proxy', { 'x-forwarded-for': '192.0.2.1' }],
  ])('can neither read nor act through %s', async (_, headers) => {
    expect((await local.get('/api/environments', headers)).status).toBe(403);
    expect((await local.post(`/api${cases.prod.path}/note`, note, headers)).status).toBe(403);
    expect((await local.submit(cases.prod.path, { decision: 'note', ...note }, headers)).status).toBe(403);
  });

  step('has no token for a form, and cannot send JSON as a form would', async () => {
    expect((await local.submit(cases.prod.path, { decision: 'note', ...note, csrf: '' })).status).toBe(403);
    expect((await local.post(`/api${cases.prod.path}/note`, note, { 'content-type': 'text/plain' })).status).toBe(415);
    expect((await local.json(`/api${cases.prod.path}`)).timeline.map(({ type }) => type)).not.toContain('note');
  });

  step('may link here, to a page that allows no frame, no inline script and no other host', async () => {
    const { status, headers } = await local.get('/', { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' });
    expect([status, headers['cache-control'], headers['access-control-allow-origin']]).toEqual([
      200,
      'no-store',
      undefined,
    ]);
    expect(headers['content-security-policy']).toMatch(/^(?:[a-z-]+ '(?:self|none)'(?:; |$))+$/);
    expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  });
});

step('markup in a tag, an address, a caller, an owner, a note or a query is text on every page', async () => {
  expect((await local.submit(cases.marked.path, { decision: 'note', text: MARKUP, actor: MARKUP })).status).toBe(303);
  const refused = await local.submit(cases.marked.path, {
    decision: 'approve',
    path: MARKUP,
    reason: `</textarea>${MARKUP}`,
  });
  const typed = encodeURIComponent(MARKUP);
  const found = await local.crawl(
    `/?q=${typed}`,
    `${cases.marked.path}?q=${typed}&done=${typed}`,
    `/environments/${typed}`,
  );
  const pages = [refused, ...found.values()].filter(({ headers }) => headers['content-type'].includes('html'));
  expect(pages.length).toBeGreaterThan(50);
  expect(pages.filter(({ text }) => /<x-injected|\u202e/.test(text)).map(({ url }) => url.href)).toEqual([]);
  expect(pages.filter(({ status }) => status !== 200).map(({ status }) => status)).toEqual([409, 404]);
  for (const shown of [
    'aws_vpc.a[&quot;&quot;&#39;&gt;&lt;x-injected&gt;',
    'caller&quot;&#39;&gt;&lt;x-injected&gt;',
    '&lt;U+202E&gt;',
  ])
    expect(found.get(cases.marked.path).text).toContain(shown);
});

describe('decisions', () => {
  const approval = { path: 'update-code', reason: 'r', caller: 'pat' };

  step.each([
    ['/api/environments?page=0', 400, '"page" must be a whole number'],
    ['/api/history?days=x', 400, '"days" must be a whole number'],
    ['/api/environments/nope', 404, 'no environment "nope"'],
    ['/api/environments/prod/cases/nope', 404, 'has no case "nope"'],
    ['/api/environments/prod/checks/..%2F..', 404, 'no report'],
  ])('%s says what is wrong', async (path, status, message) => {
    const response = await local.get(path);
    expect([response.status, response.json().error.message]).toEqual([status, expect.stringContaining(message)]);
  });

  step.each([
    ['tick', {}, 404, 'not one of'],
    ['check', { set: { adminLogin: 'x' }, reason: 'r' }, 400, 'not a Bicep environment'],
    ['pause', [], 400, 'JSON object'],
    ['pause', { until: 'tomorrow' }, 400, '"until" must be a time'],
    ['pause', { reason: 'x'.repeat(600_000) }, 413, '512 KiB'],
  ])('a bad %s is refused at once', async (name, body, status, message) => {
    // The server may close the connection before all of a large body is sent, so only its length is.
    const large = status === 413 && { 'content-length': JSON.stringify(body).length };
    expect(await local.post(`/api/environments/quiet/${name}`, large ? {} : body, large || {})).toEqual({
      status,
      error: { message: expect.stringContaining(message) },
    });
  });

  step('an approval of older findings is refused with what changed', async () => {
    const { status, changes } = await local.post(`/api${cases.prod.path}/approve`, {
      ...approval,
      digest: cases.before,
    });
    const live = (value) => ({ attributes: [{ live: value }] });
    expect({ status, changes }).toMatchObject({
      status: 409,
      changes: [{ address: 'aws_instance.app', before: live('large'), after: live('huge') }],
    });
    expect(await local.post(`/api${cases.prod.path}/approve`, { ...approval, digest: 'other' })).toMatchObject({
      changes: null,
    });
  });

  step("a form's consent counts for its own path alone, and not once somebody else has decided", async () => {
    const { path } = cases.prod;
    const form = { decision: 'approve', ...approval, 'noise:acceptCost': 'yes' };
    expect(await local.submit(path, form)).toMatchObject({
      status: 409,
      text: expect.stringContaining('adds $500.00 a month'),
    });
    const { terms } = (await local.json(`/api${path}`)).choices;
    expect((await local.submit(path, { decision: 'reject', reason: 'no', actor: 'kim' })).status).toBe(303);
    expect(await local.submit(path, { ...form, path: 'revert-live', terms })).toMatchObject({
      status: 409,
      text: expect.stringMatching(/changed after you looked.*kim \(stated\) rejected it/s),
    });
    await local.submit(path, { decision: 'assign', owner: 'payments' });
    await local.submit(path, { decision: 'note', text: 'later', hold: '7d' });
    await local.submit(path, {
      ...form,
      path: 'revert-live',
      'revert-live:rollback': 'resize it',
      'update-code:ref': 'mine',
    });
    const shown = await local.json(`/api${path}`);
    expect(shown).toMatchObject({
      phase: 'awaiting-revert',
      owner: 'payments',
      approval: { caller: 'pat', rollback: 'resize it' },
    });
    expect([shown.approval.ref, shown.dueAt > ago(-6 * DAY)]).toEqual([undefined, true]);
  });

  step('a destroy is pictured, and its form has all that a second approver has to name', async () => {
    const { path } = cases.orphans;
    const first = await local.submit(path, { decision: 'approve', path: 'apply-code', reason: 'r', actor: 'lee' });
    const { text } = await local.get(first.headers.location);
    expect(text).toMatch(/<strong>9<\/strong> tracked.*<strong>4<\/strong> untracked.*examplelabusers/s);
    const fields = [...text.matchAll(/name="(csrf|digest|terms|allowDestroy|acceptUn\w+)"\s+value="(.*?)"/g)].map(
      (match) => match.slice(1),
    );
    const send = (some) => {
      const body = new URLSearchParams([
        ...Object.entries({ decision: 'approve', path: 'apply-code', reason: 'r', actor: 'kim' }),
        ...some,
      ]);
      return local.get(path, {}, 'POST', body.toString());
    };
    expect((await send(fields.filter(([name]) => name !== 'acceptUntracked'))).status).toBe(409);
    expect((await send(fields)).status).toBe(303);
    expect((await local.json(`/api${path}`)).approval.second).toMatchObject({ actor: 'kim', acceptUntracked: 4 });
  });

  step('a pause shows at once, and is in the audit trail, which a spreadsheet reads as text', async () => {
    await local.submit('/environments/quiet', { decision: 'pause', for: '1h', actor: '=1+1' });
    expect(await local.json('/api/environments/quiet')).toMatchObject({
      standing: 'unwatched',
      paused: { actor: '=1+1' },
    });
    expect(await local.post('/api/environments/quiet/resume')).toMatchObject({ status: 200, accepted: true });
    const trail = () => local.json('/api/audit.json?environment=quiet');
    await until('the record', async () => (await trail()).entries.length === 2);
    expect((await trail()).entries[0]).toMatchObject({ type: 'paused', actor: '=1+1' });
    expect((await local.get('/api/audit.csv?environment=quiet')).text).toContain(`"paused","'=1+1"`);
  });
});

describe('beyond loopback', () => {
  step.each([
    [['console', '--host', '0.0.0.0'], {}, 'does not serve "0.0.0.0" without sign-in'],
    [['up'], { url: 'https://drift.example.com' }, 'does not serve https://drift.example.com without sign-in'],
    [['console'], { metricsTokenEnv: 'ABSENT' }, 'ABSENT, which console.metricsTokenEnv names, is not set'],
  ])('%s with %j does not start', async (args, console, message) => {
    writeFileSync(join(stack.folder, 'other.yaml'), JSON.stringify({ environments: {}, console }));
    expect((await stack.json(...args, '--config', 'other.yaml')).error.message).toContain(message);
  });
});

describe('with sign-in', () => {
  const signedIn = async (user) => {
    const visitor = new Visitor(url);
    await visitor.signIn(user);
    return visitor;
  };
  step.setUp(async () => {
    const access = { viewers: 'staff', approvers: 'sre' };
    stack.config.console = { url, oidc: oidc.settings, access, metricsTokenEnv: 'METRICS_TOKEN' };
    stack.environment('vault', { access: { viewers: [], approvers: 'security' } });
    await stack.startConsole({ ...oidc.env, METRICS_TOKEN: 'scrape-me' }, '--port', new URL(url).port);
  });

  step('a stranger gets nothing but /healthz', async () => {
    const stranger = new Visitor(url);
    const paths = [
      '/healthz',
      '/',
      '/history',
      '/api/environments',
      '/api/audit.csv',
      '/metrics',
      '/auth/callback?code=x',
    ];
    const statuses = await Promise.all(paths.map(async (path) => (await stranger.get(path)).status));
    expect(statuses).toEqual([200, 302, 302, 401, 401, 401, 401]);
    expect((await stranger.post('/api/environments/quiet/check')).status).toBe(401);
    expect((await stranger.get('/', { host: 'localhost' })).status).toBe(421);
  });

  step('a viewer sees their environments alone, on every page, and can do nothing', async () => {
    const vera = await signedIn('vera');
    expect(await vera.json('/api/me')).toMatchObject({
      name: 'vera@example.com',
      groups: ['staff'],
      roles: { prod: 'viewer' },
    });
    const found = await vera.crawl('/api/environments', '/api/history', '/api/checks', '/api/me', '/metrics');
    expect([...found].filter(([, { text }]) => /\bvault\b|secretive/.test(text)).map(([path]) => path)).toEqual([]);
    for (const path of [
      cases.vault.path,
      '/api/environments/VAULT',
      '/api/audit.json?environment=vault',
      '/history?environment=vault',
    ])
      expect((await vera.get(path)).status).toBe(404);
    for (const name of ['approve', 'reject', 'assign', 'note']) {
      expect((await vera.post(`/api${cases.marked.path}/${name}`)).status).toBe(403);
      expect((await vera.submit(cases.marked.path, { decision: name })).status).toBe(403);
    }
    for (const name of ['check', 'verify', 'pause', 'resume', 'accept'])
      expect((await vera.post(`/api/environments/quiet/${name}`)).status).toBe(403);
    expect(await names('', await signedIn('nina'))).toEqual([]);
  });

  step(
    'an approver cannot give another name, use the token of another session or hand over to a hidden environment',
    async () => {
      const ada = await signedIn('ada');
      const again = await signedIn('ada');
      const { path, digest } = cases.marked;
      await ada.post(`/api${path}/approve`, { path: 'revert-live', digest, reason: 'r', actor: 'the boss' });
      expect((await ada.json(`/api${path}`)).approval.actor).toBe('ada@example.com');
      const [, csrf] = /name="csrf" value="(.*?)"/.exec((await again.get('/')).text);
      expect((await ada.submit(path, { decision: 'note', text: 'n', csrf })).status).toBe(403);
      const adoption = { path: 'adopt', digest: cases.orphans.digest, reason: 'r', into: 'vault' };
      expect((await ada.post(`/api${cases.orphans.path}/approve`, adoption)).status).toBe(404);
    },
  );

  step('an edited cookie, an unverified address and a way back to another site come to nothing', async () => {
    const vera = await signedIn('vera');
    const sessionOf = (visitor) => {
      const [text, signature] = visitor.cookies.get('driftwarden-session').split('.');
      return { signature, ...JSON.parse(Buffer.from(text, 'base64url').toString()) };
    };
    const { signature, until: expiry, content } = sessionOf(vera);
    // She gives herself the groups of an approver.
    const { marks } = sessionOf(await signedIn('ada')).content;
    expect(marks).not.toBe(content.marks);
    const promoted = Buffer.from(JSON.stringify({ until: expiry, content: { ...content, marks } })).toString(
      'base64url',
    );
    vera.cookies.set('driftwarden-session', `${promoted}.${signature}`);
    expect((await vera.get('/api/me')).status).toBe(401);
    expect(await new Visitor(url).signIn('eve')).toMatchObject({
      status: 403,
      text: expect.stringContaining('has not verified'),
    });
    expect((await new Visitor(url).signIn('vera', '/auth/sign-in?next=//127.0.0.1:1/')).url.origin).toBe(url);
  });

  step("a program has its access token's roles, and the metrics token opens the metrics alone", async () => {
    const bearer = (token, more = {}) => new Visitor(url, { authorization: `Bearer ${token}`, ...more });
    expect(await bearer(await oidc.tokenOf('ada')).json('/api/me')).toMatchObject({
      name: 'ada',
      roles: { prod: 'approver' },
    });
    expect((await bearer(await oidc.tokenOf('ada', 'urn:another')).get('/api/me')).status).toBe(401);
    const foreign = await oidc.tokenWith({ iss: 'https://id.example.com', sub: 'ada' });
    expect((await bearer(foreign).get('/api/me')).status).toBe(401);
    expect((await bearer('scrape-me', { host: '10.0.0.7' }).get('/metrics')).text).toContain('environment="vault"');
    expect((await bearer('scrape-me').get('/api/environments')).status).toBe(401);
  });

  step(
    'a bare signal, a made-up signature and the CLI cannot approve an open reconcile, and are told where to',
    async () => {
      const { path, digest } = cases.orphans;
      const id = path.split('/').at(-1);
      const ada = await signedIn('ada');
      expect(await ada.post(`/api${path}/reject`, { digest: 'older', reason: 'r' })).toMatchObject({ status: 409 });
      expect((await ada.submit(path, { decision: 'reject', reason: 'begin again' })).status).toBe(303);

      const approval = { case: id, path: 'apply-code', digest, actor: 'ada@example.com', reason: 'r' };
      const signedInAs = { issuer: oidc.settings.issuer, subject: 'ada', isPerson: true };
      const handle = stack.client().workflow.getHandle('drift/orphans');
      await handle.signal('approve', approval);
      await handle.signal('approve', {
        ...approval,
        signature: { signedIn: signedInAs, id: 'i', until: '2999', mac: 'm' },
      });
      await handle.signal('note', { case: id, actor: 'lee', text: 'after both' });
      expect((await stack.approve('orphans', id, 'apply-code')).error.message).toContain(`Approve at ${url}${path}`);

      const shown = await stack.json('show', 'orphans', id);
      expect(shown).toMatchObject({
        approval: null,
        rejection: { digest, signedIn: signedInAs },
        nextStep: { commands: [], signal: null, approveAt: url + path },
      });
      expect(shown.timeline.slice(-4, -1)).toMatchObject([
        { type: 'refused', text: expect.stringContaining('only approvers who have signed in') },
        { type: 'refused', text: expect.stringContaining("signature is not the console's") },
        { type: 'note', signedIn: null },
      ]);
      expect((await stack.run('show', 'orphans', id)).stdout).toMatch(
        new RegExp(
          `rejected by ada@example.com \\(signed in\\).*note by lee \\(stated\\).*to approve: ${url}${path}`,
          's',
        ),
      );
    },
  );

  step('a destroy takes two people: not a program, and not one person with a browser and a token', async () => {
    const { path, digest } = cases.orphans;
    const holding = (token) => new Visitor(url, { authorization: `Bearer ${token}` });
    const bob = await signedIn('bob');
    const program = holding(await oidc.tokenOf('ada'));
    const tokenOf = async (sub) => holding(await oidc.tokenWith({ sub, groups: ['sre'] }));
    const approve = (visitor, more = {}) =>
      visitor.post(`/api${path}/approve`, { path: 'apply-code', digest, reason: 'r', ...more });

    expect((await approve(program)).status).toBe(200);
    const { destroys } = (await bob.json(`/api${path}`)).choices.second;
    const named = { allowDestroy: destroys, acceptUntracked: 4, acceptUnchecked: true };
    expect((await approve(bob, named)).reason).toContain('first approval came from the token of ada');
    expect((await bob.get(path)).text).toMatch(/ada \(token\) does not count.*type="radio" name="path"/s);
    expect((await approve(bob)).status).toBe(200);

    expect((await approve(await tokenOf('bob'), named)).reason).toContain('bob@example.com gave the first approval');
    for (const other of [program, await tokenOf('pairwise-of-bob')])
      expect((await approve(other, named)).reason).toContain('is not known to stand for one');
    expect((await approve(await tokenOf('ada'), named)).status).toBe(200);
    expect((await bob.get(path)).text).toContain('by bob@example.com (signed in) and ada@example.com (signed in)');
    const audited = `"second-approval","ada@example.com".*"signed in","${oidc.settings.issuer}","ada"`;
    await until('the record', async () => new RegExp(audited).test((await bob.get('/api/audit.csv')).text));
  });

  step('a signed decision that is copied from the history is refused, and every history replays', async () => {
    const handle = stack.client().workflow.getHandle('drift/orphans');
    const sent = (await handle.fetchHistory()).events
      .map((event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input)
      .findLast((input) => input?.name === 'reject');
    const copy = JSON.parse(String(sent.args.payloads[0].data));
    expect((await handle.executeUpdate('reject', { args: [copy] })).reason).toContain('signature has been used');
    expect(await stack.replayErrors()).toEqual([]);
  });

  step('an environment that leaves the configuration keeps its lists', async () => {
    const ada = await signedIn('ada');
    delete stack.config.environments.vault;
    stack.saveConfig();
    const before = await signedIn('sam');
    const engineOf = async (visitor) => (await visitor.json('/api/environments/vault')).engine;
    await until('the removal', async () => (await engineOf(before)) === null);
    expect((await (await signedIn('sam')).json('/api/me')).roles).toEqual({ vault: 'approver' });
    expect((await ada.get(cases.vault.path)).status).toBe(404);
  });

  step('roles follow the configuration; without Temporal nothing is green, and the record is still there', async () => {
    const vera = await signedIn('vera');
    stack.environment('vault', { access: { viewers: '*' } });
    await until('the new role', async () => (await names('', vera)).includes('vault'));
    expect(await names('standing=clean', vera)).toEqual(['quiet']);

    await stack.stopWorker();
    await until('the outage', async () => /Temporal does not answer/.test((await vera.get('/')).text));
    expect(await names('standing=clean', vera)).toEqual([]);
    expect((await vera.get('/')).text).not.toMatch(/(?:badge|tile) good/);
    expect((await vera.json(`/api${cases.prod.path}`)).approval.path).toBe('revert-live');
    expect((await vera.json('/api/history')).openCases).toBe(4);
  });
});

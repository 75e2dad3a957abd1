// The choice of a route, as pure functions. Nothing here opens a connection.
import { existsSync, readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { checkProxies, proxyFor } from '../../src/infra/http/proxy.js';
import { trustIn, withTrust } from '../../src/infra/http/trust.js';
import { childEnvironment } from '../../src/infra/process/environment.js';
import { clientOptions, workerOptions } from '../../src/infra/temporal/route.js';
import { scratchFolder } from '../support/cli.js';

const PROXY = 'http://proxy.test:3128';
const BOTH = { HTTPS_PROXY: PROXY, HTTP_PROXY: PROXY };
const routeOf = (url, env) => proxyFor(new URL(url), env)?.url.origin ?? 'direct';

test.each([
  ['https://a.test', {}, 'direct'],
  ['https://a.test', { https_proxy: PROXY }, PROXY],
  ['https://a.test', { HTTPS_PROXY: PROXY, https_proxy: 'http://other.test' }, PROXY],
  ['https://a.test', { HTTPS_PROXY: '', https_proxy: ` ${PROXY}/ ` }, PROXY],
  ['https://a.test', { HTTPS_PROXY: 'me:word@proxy.test:3128' }, PROXY],
  ['https://a.test', { HTTP_PROXY: PROXY }, 'direct'],
  ['http://a.test', { HTTP_PROXY: PROXY }, PROXY],
  ['http://a.test', { HTTPS_PROXY: PROXY }, 'direct'],
  ['https://a.test', { ...BOTH, no_proxy: 'a.test' }, 'direct'],
])('%s with %j goes to %s', (url, env, route) => {
  expect(routeOf(url, env)).toBe(route);
});

test.each([
  ['a.test', ['a.test', 'b.a.test', 'A.TEST.', 'a.test:8443'], ['ba.test', 'a.test.example']],
  ['.a.test', ['b.a.test'], ['a.test']],
  ['*.A.test', ['c.b.a.test'], ['a.test']],
  ['x.test, y.test z.test,', ['x.test', 'y.test', 'z.test'], ['a.test']],
  ['a.test:443', ['a.test'], ['a.test:8443']],
  ['192.0.2.0/24,198.51.100.7', ['192.0.2.9', '198.51.100.7'], ['198.51.100.70', '203.0.113.1']],
  ['2001:db8::/48,[2001:db8:1::1]:443', ['[2001:db8::5]', '[2001:db8:1::1]'], ['[2001:db8:1::1]:80']],
  ['192.0.2.0/99,192.0.2.0/,/,.,2.9', [], ['192.0.2.9', 'a.test']],
  ['x.test,*', ['a.test', '192.0.2.9'], []],
])('NO_PROXY=%s', (NO_PROXY, direct, proxied) => {
  const isDirect = (host) => routeOf(`https://${host}`, { ...BOTH, NO_PROXY }) === 'direct';
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test.each([
  'localhost:7233',
  'app.localhost',
  '127.0.0.1',
  '127.9.9.9',
  '[::1]',
  '[::ffff:127.0.0.1]',
  '169.254.169.254',
  '169.254.170.2',
  '[fd00:ec2::23]',
  '[fe80::1]',
])('%s never goes through a proxy', (host) => {
  expect(['http', 'https'].map((scheme) => routeOf(`${scheme}://${host}`, BOTH))).toEqual(['direct', 'direct']);
});

test('a password is decoded, and is no part of the URL that libraries get', () => {
  const proxy = proxyFor(new URL('https://a.test'), { https_proxy: 'http://CORP%5Cme:p@ss%2F100%@proxy.test' });
  expect(proxy).toMatchObject({ variable: 'https_proxy', login: { username: 'CORP\\me', password: 'p@ss/100%' } });
  expect(proxy.url.href).toBe('http://proxy.test/');
});

test.each(['http://me:can#ary@proxy.test', 'http://canary:12/3@proxy.test', 'http://me:canary@proxy.test:port'])(
  '%s is refused, and not quoted',
  (HTTPS_PROXY) => {
    const message = /^HTTPS_PROXY does not hold a proxy's URL\. Write it as \S+ and percent-encode the password\.$/;
    expect(() => routeOf('https://a.test', { HTTPS_PROXY })).toThrow(message);
    expect(() => checkProxies({ HTTPS_PROXY })).toThrow(message);
  },
);

test('a SOCKS proxy is refused by the clients, and left to git and the engines', () => {
  const env = { HTTPS_PROXY: 'socks5://proxy.test:1080' };
  expect(() => routeOf('https://a.test', env)).toThrow('neither http nor https');
  expect(() => checkProxies(env)).not.toThrow();
});

describe("a program's variables", () => {
  test('have each setting in both cases, and keep this machine out of the proxy', () => {
    const env = childEnvironment({ https_proxy: 'proxy.test:3128', NO_PROXY: 'a.test' });
    expect(env).toMatchObject({ HTTPS_PROXY: PROXY, https_proxy: PROXY, no_proxy: env.NO_PROXY });
    expect(env.NO_PROXY.split(',')).toEqual(expect.arrayContaining(['a.test', '127.0.0.1', '169.254.169.254']));
    expect(childEnvironment(env)).toEqual(env);
    expect(childEnvironment({ ...BOTH, no_proxy: '*' }).NO_PROXY).toBe('*');
  });

  test("take an environment's own setting over the worker's, whatever the case", () => {
    const routeWith = (own) => routeOf('https://a.test', childEnvironment(BOTH, [], own));
    expect(routeWith({ https_proxy: 'http://own.test' })).toBe('http://own.test');
    expect(routeWith({ https_proxy: '' })).toBe('direct');
    expect(routeWith({ no_proxy: 'a.test' })).toBe('direct');
  });

  test('hold the password in a form that is redacted whole', () => {
    const { HTTPS_PROXY } = childEnvironment({ HTTPS_PROXY: 'me:can@ary@proxy.test:3128' });
    expect(new Redactor([]).text(`cannot use ${HTTPS_PROXY}`)).not.toMatch(/can\b|ary/);
  });
});

describe('the authorities', () => {
  const scratch = scratchFolder();
  const pem = (body) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----`;
  const NODE_EXTRA_CA_CERTS = scratch.write(
    'a.pem',
    Buffer.from(`\uFEFF${pem('A').replaceAll('\n', '\r\n')}`, 'utf16le'),
  );
  const SSL_CERT_FILE = scratch.write('b.pem', `# A comment\n${pem('B')}\n`);

  test('of every setting are added to the public ones, in a file that lasts as long as the program', async () => {
    const given = await withTrust({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }, async (env) => {
      const bundle = readFileSync(env.SSL_CERT_FILE, 'utf8');
      expect([pem('A'), pem('B'), rootCertificates[0]].map((part) => bundle.includes(part))).toEqual([
        true,
        true,
        true,
      ]);
      return env;
    });
    expect(given.GIT_SSL_CAINFO).toBe(given.SSL_CERT_FILE);
    expect(existsSync(given.SSL_CERT_FILE)).toBe(false);
  });

  test("leave git's own setting alone, and a program that has none", async () => {
    const unchanged = async (env) => env;
    expect((await withTrust({ SSL_CERT_FILE, GIT_SSL_CAINFO: 'own' }, unchanged)).GIT_SSL_CAINFO).toBe('own');
    expect(await withTrust({ PATH: '/bin' }, unchanged)).toEqual({ PATH: '/bin' });
  });

  test('name a setting whose file gives none', () => {
    expect(trustIn({ SSL_CERT_FILE: '/nowhere.pem' }).problem).toMatch(/^SSL_CERT_FILE names \/nowhere.pem/);
  });

  test("do not widen the one that Temporal's own settings name, or turn TLS on", () => {
    const tls = { serverRootCACertificate: Buffer.from(pem('C')) };
    for (const optionsOf of [clientOptions, workerOptions]) {
      expect(optionsOf({ address: 'a.test', tls }, { SSL_CERT_FILE }).tls).toBe(tls);
      expect(optionsOf({ address: 'a.test' }, { SSL_CERT_FILE }).tls).toBeUndefined();
      expect(optionsOf({ address: 'a.test', apiKey: 'k', tls: false }, { SSL_CERT_FILE }).tls).toBe(false);
    }
  });
});

test("Temporal's SDK cannot speak TLS to a proxy, which is said", () => {
  expect(() => clientOptions({ address: 'a.test:7233' }, { HTTPS_PROXY: 'https://proxy.test' })).toThrow(
    'add a.test:7233 to NO_PROXY',
  );
});

// Decides whether a request goes through a proxy. The rules are Go's, so that a client and an engine take one route.
import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { UserError } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';

export interface Proxy {
  /** The variable that names it. Errors give this, and no part of its value, which may hold a password. */
  variable: string;
  /** Its scheme, host and port, without the credentials. */
  url: URL;
  login: { username: string; password: string } | undefined;
}

const PROXIES = ['HTTPS_PROXY', 'HTTP_PROXY'];

/**
 * This machine, and the endpoints that give it credentials. A proxy cannot reach them, and must not see their answers.
 * The single addresses repeat their ranges for git, whose older releases know no ranges.
 */
const ALWAYS_DIRECT = [
  ...['localhost', '127.0.0.1', '127.0.0.0/8', '::1'],
  ...['169.254.169.254', '169.254.0.0/16', 'fe80::/10', 'fd00:ec2::/32', 'metadata.google.internal'],
];

function settingIn(env: NodeJS.ProcessEnv, name: string): { variable: string; value: string } | undefined {
  return [name, name.toLowerCase()]
    .map((variable) => ({ variable, value: env[variable]?.trim() ?? '' }))
    .find(({ value }) => value);
}

/** A proxy is often written with no scheme, or with a bare "@" in its password, which would escape redaction. */
function asUrl(value: string): string {
  const escaped = value.replace(/@(?=.*@)/g, '%40');
  return /^[a-z][a-z\d+.-]*:\/\//i.test(value) ? escaped : `http://${escaped}`;
}

function directHosts(env: NodeJS.ProcessEnv): string[] {
  const listed =
    settingIn(env, 'NO_PROXY')
      ?.value.toLowerCase()
      .split(/[\s,]+/) ?? [];
  return listed.includes('*') ? ['*'] : unique([...listed.filter(Boolean), ...ALWAYS_DIRECT]);
}

/** A URL's host as a socket takes it: an IPv6 address has no brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

function isInRange(address: string, range: string): boolean {
  const [start = '', prefix] = range.split('/');
  const familyOf = (text: string): 'ipv4' | 'ipv6' => (isIP(text) === 6 ? 'ipv6' : 'ipv4');
  const width = isIP(start) === 6 ? 128 : 32;
  if (!isIP(start) || !/^\d+$/.test(prefix ?? '0') || Number(prefix) > width) return false;
  const addresses = new BlockList();
  addresses.addSubnet(start, Number(prefix ?? width), familyOf(start));
  return addresses.check(address, familyOf(address));
}

function covers(entry: string, url: URL): boolean {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  const name = (bracketed ?? plain ?? entry).replace(/^\*(?=\.)|\.$/g, '');
  const host = hostOf(url).replace(/\.$/, '');
  if (name === '*') return true;
  if (isIP(host)) return isInRange(host, name);
  return name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

function proxyNamed(env: NodeJS.ProcessEnv, name: string): Proxy | undefined {
  const setting = settingIn(env, name);
  if (!setting) return undefined;
  const { variable, value } = setting;
  const given = URL.canParse(asUrl(value)) ? new URL(asUrl(value)) : undefined;
  // A "/", "?" or "#" in a password ends the host early, and the rest of the password would be taken for a path.
  if (!given?.hostname || `${given.pathname}${given.search}${given.hash}`.includes('@'))
    throw new UserError(
      `${variable} does not hold a proxy's URL. Write it as http://USER:PASSWORD@HOST:PORT, and percent-encode the password.`,
    );
  const login = { username: unescape(given.username), password: unescape(given.password) };
  return {
    variable,
    url: new URL(`${given.protocol}//${given.host}`),
    login: login.username || login.password ? login : undefined,
  };
}

/** The proxy for a request, or undefined if it goes direct. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): Proxy | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  if (!settingIn(env, name) || directHosts(env).some((entry) => covers(entry, url))) return undefined;
  const proxy = proxyNamed(env, name);
  if (proxy && !/^https?:$/.test(proxy.url.protocol))
    throw new UserError(
      `${proxy.variable} names a proxy that is neither http nor https, which driftwarden cannot use.`,
    );
  return proxy;
}

/** Refuses a proxy's URL that a program would ignore, or quote in an error with its password. */
export function checkProxies(env: NodeJS.ProcessEnv): void {
  for (const name of PROXIES) proxyNamed(env, name);
}

export const NAME_THE_AUTHORITY =
  'If a proxy inspects TLS, name its authority in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE.';

/** How curl and Go word a refusal by the network. Neither gives it a code. */
const ADVICE: [said: RegExp, advice: string][] = [
  [
    /Proxy\s+Authentication\s+Required|code 407 from proxy|tunnel failed, response 407/i,
    'The proxy wants another user and password (407). Put them in the URL in HTTPS_PROXY.',
  ],
  [
    /code 403 from proxy|tunnel failed, response 403|"https:[^"\s]+":\s+Forbidden/,
    'The proxy does not allow this host (403). Have it allowed, or add it to NO_PROXY.',
  ],
  [
    /signed\s+by\s+unknown\s+authority|certificate verification failed|SSL certificate problem: (?:unable|self)/,
    NAME_THE_AUTHORITY,
  ],
  [/proxyconnect|could(?: not|n't) resolve proxy/i, "Check the proxy's host and port in HTTPS_PROXY."],
];

/** Adds the setting to mend to a message, if what git or an engine said is a refusal by the network. */
export function withNetworkAdvice(message: string, said: string): string {
  const advice = ADVICE.find(([pattern]) => pattern.test(said))?.[1];
  return advice ? `${message.replace(/\.$/, '')}. ${advice}` : message;
}

export function proxyHeaders({ login }: Proxy): Record<string, string> {
  if (!login) return {};
  return { 'proxy-authorization': `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}` };
}

/**
 * The proxy settings in both letter cases, because Go prefers the upper and git the lower. A setting in `own` replaces
 * the inherited one whatever its case, even if it is empty.
 */
export function proxyVariables(inherited: NodeJS.ProcessEnv, own: NodeJS.ProcessEnv = {}): Record<string, string> {
  const isIn = (env: NodeJS.ProcessEnv, name: string): boolean => (env[name] ?? env[name.toLowerCase()]) !== undefined;
  const chosen: Record<string, string> = {};
  for (const name of [...PROXIES, 'NO_PROXY']) {
    const source = [own, inherited].find((env) => isIn(env, name));
    const value = source && (settingIn(source, name)?.value ?? '');
    if (value !== undefined) chosen[name] = value && name !== 'NO_PROXY' ? asUrl(value) : value;
  }
  if (PROXIES.some((name) => chosen[name])) chosen.NO_PROXY = directHosts(chosen).join(',');
  return Object.fromEntries(
    Object.entries(chosen).flatMap(([name, value]) => [name, name.toLowerCase()].map((spelling) => [spelling, value])),
  );
}

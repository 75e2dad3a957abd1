import { randomUUID } from 'node:crypto';
import { Hono, type Context, type Handler } from 'hono';
import { admitsStrangers } from '../../config/access.js';
import type { OidcSettings } from '../../config/console.js';
import { messageOf } from '../../domain/errors.js';
import { MINUTE } from '../../domain/time.js';
import { fetchWith } from '../../infra/http/fetch.js';
import { readForm } from '../forms.js';
import { signedOutPage } from '../parts/layout.js';
import { Problem } from '../problem.js';
import type { Services } from '../services.js';
import type { Site } from '../visit.js';
import { describeCliClient, Provider, type Attempt, type CliClient, type Identified, type Person } from './provider.js';
import { groupsNamedIn, type User } from './roles.js';
import { derive, SignedCookie } from './secrets.js';

const TIME_TO_SIGN_IN = 15 * MINUTE;
const LONGEST_RETURN = 1000;

export interface SignIn {
  routes: Hono;
  /** Records that the holder of the request's access token has signed in by device code, and so is a person. */
  rememberPerson: Handler<Site>;
  describeCliClient: () => CliClient;
  identify: (c: Context, bearer: string | undefined) => Promise<User | undefined>;
}

/** Sessions live in cookies, so any console that shares the store can answer any request. */
export function createSignIn(
  { key, fleet, formerAccess, log }: Services,
  url: string,
  oidc: OidcSettings,
  secret?: string,
): SignIn {
  const provider = new Provider(oidc, secret, `${url}/auth/callback`, fetchWith(process.env));
  const mayBeStranger = admitsStrangers(oidc);
  // A change of the domains ends every session, since each was admitted by the earlier list.
  const purpose = [url, oidc.issuer, oidc.clientId, ...(oidc.domains ?? [])];
  const cookie = <T>(name: string, lifetime: number): SignedCookie<T> =>
    new SignedCookie(name, derive(key, name, ...purpose), lifetime, url.startsWith('https:'));
  const sessions = cookie<Partial<Identified> & Person & { id: string }>('driftwarden-session', oidc.sessionLength);
  const attempts = cookie<Attempt & { next: string }>('driftwarden-attempt', TIME_TO_SIGN_IN);

  const identify: SignIn['identify'] = async (c, bearer) => {
    if (bearer !== undefined)
      return { ...(await provider.verifyToken(bearer)), mayBeStranger, via: 'token', csrf: randomUUID() };
    const session = await sessions.read(c);
    if (!session?.identity) return undefined;
    const { id, name, groups, identity } = session;
    return { name, groups, identity, mayBeStranger, via: 'session', csrf: derive(key, 'csrf', id) };
  };

  const routes = new Hono();
  routes
    .get('/sign-in', async (c) => {
      const asked = c.req.query('next') ?? '/';
      const next = asked.startsWith('/') && asked.length < LONGEST_RETURN ? asked : '/';
      const { attempt, url: there } = await provider.begin();
      await attempts.write(c, { ...attempt, next });
      return c.redirect(there);
    })
    .get('/callback', async (c) => {
      const attempt = await attempts.read(c);
      if (!attempt) throw new Problem(401, 'This sign-in took too long, or began in another browser.');
      attempts.clear(c);
      const { name, groups, identity } = await provider.finish(new URL(c.req.url).search, attempt);
      const snapshot = await fleet.current();
      await snapshot.operator.store.people.remember(identity, name).catch((error: unknown) => {
        log.warn(`The store could not record that ${name} signed in: ${messageOf(error)}`);
      });
      // A person may be in hundreds of groups and a cookie is small, so only the configured groups are kept.
      const named = new Set(groupsNamedIn(snapshot.config, await formerAccess.lists(snapshot)));
      await sessions.write(c, { id: randomUUID(), name, identity, groups: groups.filter((group) => named.has(group)) });
      log.info(`${name} signed in to the console`);
      // The path is appended to the console's own origin, so it cannot redirect to another site.
      return c.redirect(new URL(url + attempt.next).href);
    })
    .post('/sign-out', async (c) => {
      const user = await identify(c, undefined);
      if (user) await readForm(c, user);
      sessions.clear(c);
      return c.redirect('/auth/signed-out', 303);
    })
    .get('/signed-out', (c) => c.html(signedOutPage()));

  const rememberPerson: SignIn['rememberPerson'] = async (c) => {
    const { user, snapshot } = c.var.visit;
    if (user.via !== 'token' || !user.identity) throw new Problem(401, 'Send the access token of this sign-in.');
    const name = await provider.verifyDeviceSignIn(await c.req.text(), user.identity);
    await snapshot.operator.store.people.remember(user.identity, name);
    log.info(`${name} signed in from the command line`);
    return c.json({ name });
  };
  return { routes, identify, rememberPerson, describeCliClient: () => describeCliClient(oidc) };
}

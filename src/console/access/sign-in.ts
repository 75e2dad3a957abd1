import { randomUUID } from 'node:crypto';
import { Hono, type Context, type Handler } from 'hono';
import { admitsStrangers } from '../../config/access.js';
import type { OidcSettings } from '../../config/console.js';
import { messageOf } from '../../domain/errors.js';
import { fetchWith } from '../../infra/http/fetch.js';
import { leavingPage, signedOutPage, signInFailedPage } from '../pages/sign-in.js';
import { Problem } from '../problem.js';
import type { Services } from '../services.js';
import type { Site } from '../visit.js';
import { Attempts, errandIn, pathOrHome, type Errand } from './attempts.js';
import { describeCliClient, Provider, type CliClient } from './provider.js';
import type { User } from './roles.js';
import { derive } from './secrets.js';
import { Sessions } from './sessions.js';

export interface SignIn {
  routes: Hono;
  /** Records that the holder of the request's access token has signed in by device code, and so is a person. */
  rememberPerson: Handler<Site>;
  describeCliClient: () => CliClient;
  identify: (c: Context, bearer: string | undefined) => Promise<User | undefined>;
}

/** Whatever stops a sign-in, the page that says so still leads to where the person was going. */
function orRetry(c: Context, errand: Errand, answer: Promise<Response>): Promise<Response> {
  return answer.catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    return c.html(signInFailedPage(error.message, errand), error.status);
  });
}

export function createSignIn(services: Services, url: string, oidc: OidcSettings, secret?: string): SignIn {
  const { fleet, log } = services;
  const provider = new Provider(oidc, secret, `${url}/auth/callback`, fetchWith(process.env));
  const mayBeStranger = admitsStrangers(oidc);
  // A change of the domains ends every session, since each was admitted by the earlier list.
  const key = Buffer.from(derive(services.key, 'sign-in', url, oidc.issuer, oidc.clientId, ...(oidc.domains ?? [])));
  const sessions = new Sessions(services, key, oidc, url.startsWith('https:'));
  const attempts = new Attempts(key, url.startsWith('https:'));

  const identify: SignIn['identify'] = async (c, bearer) => {
    if (bearer !== undefined)
      return { ...(await provider.verifyToken(bearer)), mayBeStranger, via: 'token', csrf: randomUUID() };
    const session = await sessions.read(c);
    return session && { ...session, mayBeStranger, via: 'session' };
  };

  /** The page that `next` names, or else the console's page that the request came from. */
  function nextOf({ req }: Context): string {
    const referer = req.header('referer');
    return pathOrHome(req.query('next') ?? (referer?.startsWith(`${url}/`) ? referer.slice(url.length) : undefined));
  }

  async function begin(c: Context, errand: Errand): Promise<Response> {
    const attempt = attempts.create(errand);
    const there = await provider.begin(attempt, errand.isSwitch);
    await attempts.keep(c, attempt);
    await sessions.markBrowser(c);
    // The content security policy stops a form, such as a filter, that is redirected to another site.
    const mayBeForm = c.req.header('sec-fetch-site') === 'same-origin' && errand.next.includes('?');
    return mayBeForm ? c.html(leavingPage(there), 200, { refresh: `0; url=${there}` }) : c.redirect(there);
  }

  async function finish(c: Context, state: string, { next, isSwitch }: Errand): Promise<Response> {
    const attempt = await attempts.take(c, state);
    if (attempt) {
      const person = await provider.finish(new URL(c.req.url).search, attempt);
      const { store } = (await fleet.current()).operator;
      await store.people.remember(person.identity, person.name).catch((error: unknown) => {
        log.warn(`The store could not record that ${person.name} signed in: ${messageOf(error)}`);
      });
      await sessions.start(c, person);
      log.info(`${person.name} signed in to the console`);
    } else if (isSwitch || !(await sessions.read(c))) {
      throw new Problem(401, 'This sign-in took too long, or began in another browser.');
    }
    // The path is appended to the console's own origin, so it cannot redirect to another site.
    return c.redirect(new URL(url + next).href);
  }

  const routes = new Hono();
  routes
    .on('GET', ['/sign-in', '/switch-user'], (c) => {
      const errand = { next: nextOf(c), isSwitch: c.req.path.endsWith('/switch-user') };
      return orRetry(c, errand, begin(c, errand));
    })
    .get('/callback', (c) => {
      const state = c.req.query('state') ?? '';
      const errand = errandIn(state);
      return orRetry(c, errand, finish(c, state, errand));
    })
    // This takes no form token, so that it works from any page that is still open. Another site's form is refused anyway.
    .post('/sign-out', (c) => {
      sessions.end(c);
      return c.redirect(`/auth/signed-out?next=${encodeURIComponent(nextOf(c))}`, 303);
    })
    .get('/signed-out', (c) => c.html(signedOutPage(nextOf(c))));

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

import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Hono, type Context } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { etag } from 'hono/etag';
import { messageOf, NotFound, UserError } from '../domain/errors.js';
import { packageFile } from '../infra/files/paths.js';
import { temporalFaultIn } from '../infra/temporal/health.js';
import { readListening } from '../operator/status.js';
import { localUsers } from './access/local-user.js';
import type { User } from './access/roles.js';
import { browserRules, requireSameSite } from './access/same-site.js';
import { isSameSecret, type Secrets } from './access/secrets.js';
import { Typed } from './forms.js';
import { outagePage, problemPage, unsentPage } from './parts/layout.js';
import { Problem } from './problem.js';
import { apiRoutes } from './routes/api.js';
import { cliRoutes } from './routes/cli.js';
import { inboxRoutes } from './routes/inbox-page.js';
import { pageRoutes } from './routes/pages.js';
import { unmanagedRoutes } from './routes/unmanaged.js';
import type { Services } from './services.js';
import { Visit, type Site, type SiteContext } from './visit.js';

const TYPES: Record<string, string> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** One route for each file, so that no request ever names a path on the disk. */
async function assetRoutes(): Promise<Hono> {
  const folder = packageFile('dist/console/assets');
  const routes = new Hono();
  routes.use(etag());
  for (const name of await readdir(folder)) {
    const type = TYPES[extname(name)];
    if (type === undefined) continue;
    const content = new Uint8Array(await readFile(join(folder, name)));
    const caching = name.endsWith('.woff2') ? 'max-age=604800' : 'no-cache';
    routes.get(`/${name}`, (c) => c.body(content, 200, { 'content-type': type, 'cache-control': caching }));
  }
  return routes;
}

/**
 * Large enough for an approval of fifty destroys, each with an address of a thousand characters that is encoded twice.
 */
const LARGEST_BODY = 512 * 1024;

const isForPrograms = ({ req: { path } }: Context): boolean => path.startsWith('/api/') || path === '/metrics';
const bearerToken = (c: Context): string | undefined =>
  /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];

function toProblem(error: unknown, { log }: Services): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof UserError) return new Problem(error instanceof NotFound ? 404 : 503, error.message);
  const fault = temporalFaultIn(error);
  if (fault) return new Problem(503, fault.message);
  const { cause } = error as Error;
  log.error(`The console could not answer: ${messageOf(error)}${cause ? `: ${messageOf(cause)}` : ''}`);
  return new Problem(500, 'The console could not answer. Its log has the cause. Check Temporal and the store first.');
}

export async function createApp(services: Services, given: Secrets & { usualName?: string }): Promise<Hono<Site>> {
  const { url, oidc } = services.settings;
  const signIn =
    url && oidc && (await import('./access/sign-in.js')).createSignIn(services, url, oidc, given.clientSecret);
  const isScraper = (c: Context): boolean =>
    c.req.path === '/metrics' && !!given.metricsToken && isSameSecret(bearerToken(c) ?? '', given.metricsToken);
  const identifyLocal = localUsers(services.key, given.usualName);

  async function identify(c: SiteContext): Promise<User | undefined> {
    if (isScraper(c)) return { name: 'metrics', groups: [], via: 'scraper', csrf: '' };
    return signIn ? signIn.identify(c, bearerToken(c)) : identifyLocal(c);
  }

  const app = new Hono<Site>();
  app.use(browserRules(url), async (c, next) => {
    c.header('cache-control', 'no-store');
    // Prometheus scrapes each replica at the replica's own address, not at the console's URL.
    if (!isScraper(c)) requireSameSite(c, url, !!signIn);
    await next();
  });
  const onError = (): never => {
    throw new Problem(413, `A request may be up to ${LARGEST_BODY / 1024} KiB.`);
  };
  app.post('*', bodyLimit({ maxSize: LARGEST_BODY, onError }));
  app.route('/assets', await assetRoutes());
  if (signIn) app.route('/auth', signIn.routes);
  app.get('/api/login', (c) => c.json({ client: signIn ? signIn.describeCliClient() : null }));

  app.use(async (c, next) => {
    // A form is read first, so that its text can be given back whatever fails after this.
    if (c.req.method === 'POST' && !isForPrograms(c))
      c.set('typed', new Typed(new URLSearchParams(await c.req.text())));
    const user = await identify(c);
    if (user) {
      const snapshot = await services.fleet.current();
      c.set('visit', new Visit(services, user, snapshot, await services.formerAccess.lists(snapshot), c.var.typed));
      return next();
    }
    if (isForPrograms(c) || c.req.method !== 'GET' || c.req.header('sec-fetch-dest') === 'empty')
      throw new Problem(401, 'You are not signed in, or your session has ended.');
    const { pathname, search } = new URL(c.req.url);
    return c.redirect(`/auth/sign-in?next=${encodeURIComponent(pathname + search)}`);
  });
  app.get('/metrics', async (c) => {
    const { buildMetrics } = await import('./metrics.js');
    const { index, snapshot } = c.var.visit;
    const listening = await readListening(
      snapshot.operator,
      index.rows.map(({ environment }) => environment),
    );
    const registry = buildMetrics(index.rows, snapshot, listening);
    return c.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
  if (signIn) app.post('/api/login', signIn.rememberPerson);
  app.route('/api/cli', cliRoutes());
  app.route('/', unmanagedRoutes());
  app.route('/api', apiRoutes());
  app.route('/inbox', inboxRoutes());
  app.route('/', pageRoutes());
  app.all('*', () => {
    throw new NotFound('There is nothing at this address.');
  });

  app.onError((error, c) => {
    const { status, message } = toProblem(error, services);
    if (status === 401) c.header('www-authenticate', 'Bearer');
    // A person who follows a link to a download gets a page.
    if (isForPrograms(c) && c.req.header('sec-fetch-dest') !== 'document')
      return c.json({ error: { message } }, status);
    const { visit, typed } = c.var as Partial<Site['Variables']>;
    const { pathname, search } = new URL(c.req.url);
    if (typed) return c.html(unsentPage(visit, status, message, typed, pathname + search), status);
    // Any other address would answer with a download or a redirect, which cannot replace the page.
    const keepsTrying = status === 503 && c.req.method === 'GET' && visit !== undefined && !isForPrograms(c);
    return c.html(keepsTrying ? outagePage(visit, message) : problemPage(visit, status, message), status);
  });
  return app;
}

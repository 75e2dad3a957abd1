// The unmanaged resources, as pages and for programs. The console only reads listings; a worker makes them.
import { Hono } from 'hono';
import { z } from 'zod';
import { unmanagedUrl, withQuery } from '../../domain/console-paths.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { paginate } from '../../domain/lists.js';
import { hasPlaces } from '../../domain/watch/scope.js';
import { isListing, pickImports, requestListing, type ImportPick, type PickResult } from '../../operator/picks.js';
import { readUnmanaged, type UnmanagedView } from '../../operator/unmanaged.js';
import { actorOf } from '../access/local-user.js';
import { readForm } from '../forms.js';
import { scopePage, scopesPage } from '../pages/unmanaged.js';
import { renderNotice, type Outcome } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext, Visit } from '../visit.js';
import { readBody } from './api.js';
import { pagingFrom, parseQuery } from './reads.js';

const ROWS = 20;

const PICK = z.strictObject({
  ids: z.array(z.string()),
  withdraw: z.boolean().optional(),
  actor: z.string().optional(),
});
const LISTING = z.strictObject({ environments: z.array(z.string()).min(1) });

async function read(visit: Visit, names: string[]): Promise<UnmanagedView> {
  const { operator, config } = visit.snapshot;
  return visit.conceal(await readUnmanaged(operator.store, config, names));
}

function withScope(visit: Visit): string[] {
  const { environments } = visit.snapshot.config;
  return visit.names().filter((name) => {
    const environment = environments.get(name);
    return environment && hasPlaces(environment.scope);
  });
}

/** A page still shows what is stored while Temporal is away. */
const isBusy = ({ snapshot }: Visit, names: string[]): Promise<boolean> =>
  isListing(snapshot.operator, names).catch(() => false);

/** Like a check, a listing is for an approver to ask for. Returns the environments for which it was asked. */
async function askForListing(visit: Visit, typed: string[]): Promise<string[]> {
  const names = typed.map((name) => visit.resolve(name)).filter((name) => visit.roleIn(name) === 'approver');
  if (names.length === 0) throw new Problem(403, 'Only an approver may ask for a new listing.');
  await requestListing(visit.snapshot.operator, names);
  return names;
}

async function pick(
  visit: Visit,
  typed: string,
  { actor, ...picked }: ImportPick & { actor?: string },
): Promise<PickResult> {
  const { actor: own, signedIn } = await visit.decider();
  const environment = visit.resolveToDecide(typed, own);
  const decider = { actor: String(actorOf(visit, { actor }, own)), signedIn };
  return visit.conceal(await pickImports(visit.snapshot.operator, environment, picked, decider));
}

async function showAll(c: SiteContext): Promise<Response> {
  const { visit } = c.var;
  const names = withScope(visit);
  const shown = paginate(names, pagingFrom(parseQuery(c), ROWS));
  const [{ environments }, busy] = await Promise.all([read(visit, shown.items), isBusy(visit, shown.items)]);
  return c.html(scopesPage(visit, { ...shown, items: environments }, { names, isListing: busy }));
}

async function showOne(c: SiteContext, outcome: Outcome, status: 200 | Problem['status'] = 200): Promise<Response> {
  const { visit } = c.var;
  const name = visit.resolve(c.req.param('environment') ?? '');
  // Asked first: a listing that ends in between must not leave an old list on a page that has stopped following.
  const busy = await isBusy(visit, [name]);
  const [view] = (await read(visit, [name])).environments;
  if (!view) throw new NotFound(`${name} has no scope, so nothing is listed for it.`);
  const shown = { query: parseQuery(c), showsApart: c.req.query('show') === 'apart', isListing: busy };
  return c.html(scopePage(visit, view, shown, renderNotice(outcome)), status);
}

async function postOne(c: SiteContext): Promise<Response> {
  const { visit } = c.var;
  const name = visit.resolve(c.req.param('environment') ?? '');
  try {
    const form = await readForm(c, visit.user);
    if (form.has('list')) {
      await askForListing(visit, [name]);
      return c.redirect(unmanagedUrl(name), 303);
    }
    const withdraw = form.has('withdraw');
    const ids = form.getAll(withdraw ? 'withdraw' : 'id').map((packed) => Buffer.from(packed, 'base64url').toString());
    const actor = form.get('actor')?.trim();
    const result = await pick(visit, name, { ids, withdraw, actor: actor === '' ? undefined : actor });
    if (!result.accepted) return await showOne(c, { refusal: result.reason }, 409);
    const done = `${withdraw ? 'withdraw' : 'pick'}${result.nextCheck === null ? '-later' : ''}`;
    return c.redirect(withQuery(unmanagedUrl(name), { ...parseQuery(c), done }), 303);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return showOne(c, { failure: error.message }, error instanceof Problem ? error.status : 503);
  }
}

export function unmanagedRoutes(): Hono<Site> {
  const routes = new Hono<Site>();
  routes.get('/unmanaged', showAll);
  routes.post('/unmanaged', async (c) => {
    await readForm(c, c.var.visit.user);
    await askForListing(c.var.visit, withScope(c.var.visit));
    return c.redirect('/unmanaged', 303);
  });
  routes.get('/environments/:environment/unmanaged', (c) => showOne(c, { done: c.req.query('done') }));
  routes.post('/environments/:environment/unmanaged', postOne);

  routes.get('/api/unmanaged', async (c) =>
    c.json((await read(c.var.visit, c.var.visit.names(parseQuery(c).environment))) as object),
  );
  routes.get('/api/unmanaged/listing', async (c) => {
    const { visit } = c.var;
    return c.json({ isListing: await isListing(visit.snapshot.operator, visit.names(parseQuery(c).environment)) });
  });
  routes.post('/api/unmanaged/listing', async (c) => {
    const { data } = LISTING.safeParse(await readBody(c));
    if (!data) throw new Problem(400, 'Send "environments", a list of names.');
    return c.json({ environments: await askForListing(c.var.visit, data.environments) });
  });
  routes.post('/api/environments/:environment/picks', async (c) => {
    const { data } = PICK.safeParse(await readBody(c));
    if (!data) throw new Problem(400, 'Send "ids", a list of texts. The only other fields are "withdraw" and "actor".');
    const result = await pick(c.var.visit, c.req.param('environment'), data);
    return c.json(result, result.accepted ? 200 : 409);
  });
  return routes;
}

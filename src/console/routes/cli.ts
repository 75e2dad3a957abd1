// What the command line reads when it is given --server. Its decisions go to the same routes as any program's.
import { Hono } from 'hono';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { NotFound } from '../../domain/errors.js';
import { embeddedJson } from '../../domain/json.js';
import { MINUTE } from '../../domain/time.js';
import { packageVersion } from '../../infra/files/paths.js';
import { isId, isShownInConsole } from '../../infra/store/layout.js';
import { impactedBy } from '../../infra/store/trials.js';
import { DEPTHS } from '../../operator/check.js';
import { DirectOperations } from '../../operator/direct-operations.js';
import { storedEvidence } from '../../operator/stored-evidence.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext, Visit } from '../visit.js';

/** Releases that differ only in their last number have the same views. */
const seriesOf = (version: string): string => version.split('.').slice(0, 2).join('.');

const parameter = (c: SiteContext, name: string): string => c.req.query(name) ?? '';

const environmentOf = (c: SiteContext): string => c.var.visit.resolve(parameter(c, 'environment'));

function operationsOf({ var: { visit }, req }: SiteContext): DirectOperations {
  const { url, oidc } = visit.services.settings;
  // Without sign-in the console may be at the end of a tunnel, so its address is the one that the request has.
  const server = url && oidc ? url : new URL(req.url).origin;
  return new DirectOperations(visit.snapshot.operator, {
    server,
    maySee: (name, access) => visit.maySee(name, access),
  });
}

function requireShown(key: string): void {
  if (isShownInConsole(key)) return;
  throw new Problem(
    403,
    'The console serves only reports, fixes and their summaries. A raw plan, a log or any other file needs access to the store, so run the command with the configuration file and not through the console.',
  );
}

/** A file that is not JSON, or names no hidden environment, is served byte for byte. */
function concealFile(visit: Visit, content: Buffer): Buffer {
  const stored = embeddedJson(content.toString());
  const shown = visit.conceal(stored);
  return shown === stored ? content : Buffer.from(`${JSON.stringify(shown, null, 2)}\n`);
}

const fingerprint = z.string().regex(/^[\da-f]{64}$/);
const PLAN_QUESTION = z.object({
  state: fingerprint,
  changes: z.array(z.object({ address: z.string(), fingerprint })),
});

/** Each answer says whether a guess at an approved change was right, and such a change may hold a secret. */
const MISSES = { most: 20, within: 10 * MINUTE };

/** It only reads, so a viewer may ask. It is a POST because a URL is logged, and would be too short. */
function matchRoute(): (c: SiteContext) => Promise<Response> {
  const misses = new LRUCache<string, { count: number }>({ max: 10_000, ttl: MISSES.within });
  return async (c) => {
    const environment = environmentOf(c);
    const { data: question } = PLAN_QUESTION.safeParse(embeddedJson(await c.req.text()));
    if (!question) throw new Problem(400, 'Send the fingerprints of a plan as JSON.');
    const asker = JSON.stringify([c.var.visit.user.name, environment]);
    const tally = misses.get(asker) ?? { count: 0 };
    if (tally.count >= MISSES.most)
      throw new Problem(
        429,
        `Too many of your plans differed from what is approved in ${environment}. Try again in ten minutes.`,
      );
    // It counts as a miss until the answer is known, so that requests which run at once cannot pass the limit.
    tally.count += 1;
    misses.set(asker, tally, { noUpdateTTL: true });
    const answer = await operationsOf(c).matchApproved(environment, question);
    if (answer.isSameState && answer.approved.length === question.changes.length) tally.count -= 1;
    return c.json(answer);
  };
}

export function cliRoutes(): Hono<Site> {
  const version = packageVersion();
  const cli = new Hono<Site>();
  cli.use((c, next) => {
    if (seriesOf(c.req.header('driftwarden-version') ?? version) === seriesOf(version)) return next();
    throw new Problem(
      400,
      `The console runs driftwarden ${version}. Install a ${seriesOf(version)} release to use it.`,
    );
  });

  // The operations below know nothing of roles, so each answer is concealed here.
  cli.use(async (c, next) => {
    await next();
    if (c.res.ok) c.res = c.json(c.var.visit.conceal((await c.res.json()) as object));
  });

  // Every command starts with one of these three, so none answers from a store that is not the workers'.
  cli.on('GET', ['/name', '/configured', '/fleet'], async (c, next) => {
    await c.var.visit.snapshot.operator.requireOwnStore();
    await next();
  });
  cli.get('/name', async (c) => {
    // The direct error lists every environment, which only a console without roles may do.
    if (c.var.visit.user.via === 'local') await operationsOf(c).environmentName(parameter(c, 'environment'));
    return c.json(environmentOf(c));
  });
  cli.get('/configured', async (c) => c.json(await operationsOf(c).configured()));
  cli.get('/fleet', async (c) => c.json((await operationsOf(c).fleetStatus()) as object));

  cli.get('/status', async (c) => c.json((await operationsOf(c).status(environmentOf(c))) as object));
  cli.get('/approved', async (c) => c.json(await operationsOf(c).approved(environmentOf(c))));
  cli.post('/approved', matchRoute());
  for (const [path, read] of [
    ['/case', 'showCase'],
    ['/preparing', 'isPreparing'],
    ['/rollback', 'rollback'],
  ] as const)
    cli.get(path, async (c) => c.json((await operationsOf(c)[read](environmentOf(c), parameter(c, 'case'))) as object));
  cli.get('/progress', async (c) => {
    const environment = environmentOf(c);
    const number = Number(parameter(c, 'number'));
    const depth = DEPTHS.find((known) => known === parameter(c, 'depth'));
    if (!depth || !Number.isSafeInteger(number) || number < 1)
      throw new Problem(400, `Give a check's "number", and a "depth" of ${DEPTHS.join(', ')}.`);
    return c.json((await operationsOf(c).checkProgress(environment, number, depth)) as object);
  });
  cli.get('/report', async (c) => {
    const environment = environmentOf(c);
    if (!isId(parameter(c, 'check'))) throw new NotFound('"check" is not the id of a check.');
    return c.json((await operationsOf(c).report(environment, parameter(c, 'check'))) as object);
  });
  cli.get('/evidence', async (c) => {
    const { visit } = c.var;
    const path = parameter(c, 'path');
    const found = await storedEvidence(visit.snapshot.operator.store, environmentOf(c), path, requireShown);
    if ('content' in found) return c.json({ base64: concealFile(visit, found.content).toString('base64') });
    const isShown = (environment: string | undefined): boolean =>
      environment === undefined || visit.maySee(environment);
    return c.json({ names: found.names.filter((name) => isShown(impactedBy(name))) });
  });
  return cli;
}

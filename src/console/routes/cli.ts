// What the command line reads when it is given --server. Its decisions go to the same routes as any program's.
import { Hono } from 'hono';
import { NotFound } from '../../domain/errors.js';
import { packageVersion } from '../../infra/files/paths.js';
import { isId, isShownInConsole } from '../../infra/store/layout.js';
import { DEPTHS } from '../../operator/check.js';
import { DirectOperations } from '../../operator/direct-operations.js';
import { storedEvidence } from '../../operator/stored-evidence.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext } from '../visit.js';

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
    'The console serves only reports, fixes and their summaries. A raw plan, a log or any other file needs access to the store: give --config in place of --server.',
  );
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
    const { store } = c.var.visit.snapshot.operator;
    const found = await storedEvidence(store, environmentOf(c), parameter(c, 'path'), requireShown);
    return c.json('names' in found ? found : { base64: found.content.toString('base64') });
  });
  return cli;
}

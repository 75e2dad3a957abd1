import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { Hono } from 'hono';
import { environmentUrl } from '../../domain/console-paths.js';
import { NotFound } from '../../domain/errors.js';
import { embeddedJson, isObject, type JsonObject } from '../../domain/json.js';
import { paginate } from '../../domain/lists.js';
import { describeUnreadable } from '../../infra/files/json-syntax.js';
import { NO_TEMPORAL } from '../../infra/temporal/health.js';
import { listApproved } from '../../operator/approved.js';
import { asCsv, asJson, auditTrail, type AuditEntry } from '../../operator/audit.js';
import { isSettled } from '../../operator/batch.js';
import { caseJson, type CaseView } from '../../operator/case-view.js';
import { NoReply } from '../../operator/replies.js';
import { findRows } from '../pages/fleet.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext, Visit } from '../visit.js';
import { decisionNamed, submit, type Target } from './decisions.js';
import { filterIn, queryOf, readVisitorsInbox, submitMany } from './inbox.js';
import {
  findingsPage,
  pagingFrom,
  parseQuery,
  readCase,
  readChecks,
  readEnvironment,
  readFate,
  readHistory,
  readReport,
} from './reads.js';

const DEFAULT_PAGE_SIZE = 100;

const EXPORTS = {
  json: { write: asJson, type: 'application/json' },
  csv: { write: asCsv, type: 'text/csv; charset=utf-8' },
};

const download = (name: string, type: string): Record<string, string> => ({
  'content-type': type,
  'content-disposition': `attachment; filename="${name}"`,
});

/**
 * Reads all of a download before any of it is sent, because a status cannot be taken back. It is held compressed, so
 * that a large fleet's audit trail fits in memory.
 */
async function readWhole(text: AsyncIterable<string>): Promise<ReadableStream> {
  const packed: Buffer[] = [];
  await pipeline(text, createGzip(), async (chunks: AsyncIterable<Buffer>) => {
    for await (const chunk of chunks) packed.push(chunk);
  });
  return Readable.toWeb(Readable.from(packed).pipe(createGunzip())) as ReadableStream;
}

async function* visitorsTrail(visit: Visit, environments: string[]): AsyncGenerator<AuditEntry[]> {
  for await (const entries of auditTrail(visit.snapshot.operator.store, environments)) yield visit.conceal(entries);
}

/** For an answer that has no field in which to say that it is incomplete. */
function requireStore({ snapshot: { storeProblem } }: Visit): void {
  if (storeProblem) throw new Problem(503, storeProblem);
}

export async function readBody(c: SiteContext): Promise<JsonObject> {
  // This blocks cross-site requests: a form cannot send this type, and another site's script needs a CORS preflight to.
  if (!/^application\/json\s*(?:;|$)/i.test(c.req.header('content-type') ?? ''))
    throw new Problem(415, 'Send "Content-Type: application/json".');
  const text = await c.req.text();
  const body = embeddedJson(text.trim() || '{}');
  if (!body) throw new Problem(400, `The body must be a JSON object: ${describeUnreadable(text)}.`);
  if (!isObject(body)) throw new Problem(400, 'The body must be a JSON object.');
  return body;
}

async function post(c: SiteContext, target: Target, typed: string): Promise<Response> {
  const name = decisionNamed(typed, target);
  try {
    const answer = await submit(c.var.visit, target, name, await readBody(c));
    return c.json(answer, answer.accepted ? 200 : 409);
  } catch (error) {
    if (!(error instanceof NoReply)) throw error;
    const follow = `/api${environmentUrl(target.environment)}/decisions/${error.updateId}`;
    return c.json({ error: { message: error.message }, follow }, 503);
  }
}

async function requestedCase({ var: { visit } }: SiteContext, target: Required<Target>): Promise<CaseView> {
  return readCase(visit, await visit.environment(target.environment), target.case);
}

export function apiRoutes(): Hono<Site> {
  const api = new Hono<Site>();
  api.get('/me', async ({ var: { visit }, json }) => {
    const { actor: name, signedIn } = await visit.decider();
    return json({
      name,
      signedIn,
      groups: visit.user.groups,
      roles: Object.fromEntries(visit.names().map((name) => [name, visit.roleIn(name)])),
    });
  });

  api.get('/environments', (c) => {
    const { index, snapshot } = c.var.visit;
    const query = parseQuery(c);
    const environments = paginate(findRows(c.var.visit, query), pagingFrom(query, DEFAULT_PAGE_SIZE));
    return c.json({ asOf: snapshot.at, problems: snapshot.problems, counts: index.counts, environments });
  });
  api.get('/environments/:environment', async (c) => {
    const { row, step, watch, notifications } = await readEnvironment(c.var.visit, c.req.param('environment'));
    return c.json({ ...row, step, watch, notifications });
  });
  api.get('/environments/:environment/approved', async ({ var: { visit }, req, json }) =>
    json(visit.conceal(await listApproved(visit.snapshot.operator, visit.resolve(req.param('environment'))))),
  );
  api.get('/environments/:environment/checks/:id', async (c) =>
    c.json((await readReport(c.var.visit, c.req.param('environment'), c.req.param('id'))).report as object),
  );
  api.get('/environments/:environment/cases/:case', async (c) => {
    const view = await requestedCase(c, c.req.param());
    const findings = findingsPage(view.findings, parseQuery(c), DEFAULT_PAGE_SIZE);
    const addresses = findings.items.map(({ address }) => address);
    return c.json({
      ...caseJson(view),
      findings,
      addresses,
      choices: view.choices,
      // `stakes` is the API's name for this field.
      stakes: view.destroyTotals,
    } as object);
  });
  api.get('/environments/:environment/cases/:case/patch', async (c) => {
    const { id, patch, phase } = await requestedCase(c, c.req.param());
    if (patch === null) throw new NotFound(`Case ${id} has no proven patch: it is ${phase}.`);
    return c.body(patch, 200, download(`${id}.patch`, 'text/plain; charset=utf-8'));
  });
  api.get('/environments/:environment/decisions/:id', async (c) => {
    const { fate } = await readFate(c.var.visit, c.req.param('environment'), c.req.param('id'));
    if (fate === null) throw new Problem(503, NO_TEMPORAL);
    return c.json(typeof fate === 'string' ? { status: fate } : { status: 'answered', ...fate });
  });
  api.post('/environments/:environment/:decision', (c) =>
    post(c, { environment: c.req.param('environment') }, c.req.param('decision')),
  );
  api.post('/environments/:environment/cases/:case/:decision', (c) => post(c, c.req.param(), c.req.param('decision')));

  api.get('/inbox', async (c) => c.json((await readVisitorsInbox(c.var.visit, filterIn(queryOf(c)))) as object));
  api.post('/inbox/:decision', async (c) => {
    const results = await submitMany(c.var.visit, c.req.param('decision'), await readBody(c));
    const accepted = results.every(isSettled);
    return c.json({ accepted, results }, accepted ? 200 : 409);
  });

  api.get('/checks', async (c) => {
    requireStore(c.var.visit);
    const query = parseQuery(c);
    return c.json({ checks: await readChecks(c.var.visit, query.environment, pagingFrom(query, DEFAULT_PAGE_SIZE)) });
  });
  api.get('/history', async (c) => {
    const query = parseQuery(c);
    const history = await readHistory(c.var.visit, query);
    return c.json({ ...history, closedCases: paginate(history.closedCases, pagingFrom(query, DEFAULT_PAGE_SIZE)) });
  });
  for (const [format, { write, type }] of Object.entries(EXPORTS)) {
    api.get(`/audit.${format}`, async (c) => {
      const { visit } = c.var;
      const names = visit.names(parseQuery(c).environment);
      requireStore(visit);
      const body = await readWhole(write(visitorsTrail(visit, names)));
      return c.body(body, 200, download(`driftwarden-audit.${format}`, type));
    });
  }
  return api;
}

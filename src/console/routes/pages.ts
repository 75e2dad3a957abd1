import { Hono } from 'hono';
import { caseUrl, environmentUrl } from '../../domain/console-paths.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { paginate } from '../../domain/lists.js';
import { changesSince } from '../../operator/changes.js';
import type { Answer } from '../../operator/decide.js';
import { NoReply, PAGE_WAIT } from '../../operator/replies.js';
import { formToMessage, readForm, requestIdOf } from '../forms.js';
import { casePage } from '../pages/case/index.js';
import { newsSince } from '../pages/case/news.js';
import { purposeOfNote } from '../pages/case/next-step.js';
import { checkPage } from '../pages/check.js';
import { environmentPage } from '../pages/environment.js';
import { findRows, fleetPage } from '../pages/fleet.js';
import { historyPage } from '../pages/history.js';
import { doneAs, renderNotice, type Outcome } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext } from '../visit.js';
import { decisionNamed, submit, type Target } from './decisions.js';
import {
  findingsPage,
  pagingFrom,
  parseQuery,
  readCase,
  readChecks,
  readEnvironment,
  readEnvironmentPage,
  readFate,
  readHistory,
  readReport,
} from './reads.js';

const ROWS = 20;
const FINDINGS = 15;

type Status = 200 | Problem['status'];

async function show(c: SiteContext, target: Target, given: Outcome, status: Status = 200): Promise<Response> {
  const { visit } = c.var;
  const waiting = c.req.query('waiting');
  const outcome = waiting ? { ...given, followed: await readFate(visit, target.environment, waiting) } : given;
  if (target.case === undefined)
    return c.html(
      environmentPage(visit, await readEnvironment(visit, target.environment), renderNotice(outcome)),
      status,
    );
  const parent = await readEnvironmentPage(visit, target.environment);
  const view = await readCase(visit, parent, target.case);
  const query = parseQuery(c);
  const findings = findingsPage(view.findings, query, FINDINGS);
  const news = newsSince(view, visit.typed?.fields.get('seen') ?? c.req.query('seen'));
  const notice = renderNotice({ ...outcome, news });
  return c.html(casePage(visit, parent, view, { findings, query, notice }), status);
}

const OTHER_NOTE =
  'the case has changed since you began this note, and the note would now do something else. Read the case again';

/** An approval carries its terms. A note has none, yet it closes a case that has come to wait for one. */
async function isForAnotherNote({ var: { visit } }: SiteContext, page: Target): Promise<boolean> {
  if (page.case === undefined || !visit.typed?.fields.has('purpose')) return false;
  const { operator } = visit.snapshot;
  const { state } = await operator.state(visit.resolve(page.environment));
  const view = await visit.services.views.caseView(operator, state, page.case);
  await visit.services.fleet.records.learn(state);
  return view.open && !visit.typed.isFor('note', purposeOfNote(view));
}

/** A form posts to its own page. A refusal shows that page as it is now, with the user's input still in the form. */
async function post(c: SiteContext, page: Target): Promise<Response> {
  const { visit } = c.var;
  const environment = visit.resolveToDecide(page.environment);
  const typed = visit.typed?.fields.get('decision') ?? '';
  // `verify` is sent from a case's page, but applies to the whole environment.
  const target = typed === 'verify' ? { environment } : page;
  const name = decisionNamed(typed, target);
  const back = page.case === undefined ? environmentUrl(environment) : caseUrl(environment, page.case);
  let answer: Answer;
  try {
    const form = await readForm(c, visit.user);
    const sending = { requestId: requestIdOf(form, visit.user, back), leaving: { after: PAGE_WAIT } };
    answer =
      name === 'note' && (await isForAnotherNote(c, page))
        ? { accepted: false, reason: OTHER_NOTE }
        : await submit(visit, target, name, formToMessage(form, name), sending);
  } catch (error) {
    if (error instanceof NoReply) return c.redirect(`${back}?waiting=${error.updateId}`, 303);
    if (!(error instanceof UserError) || error instanceof NotFound) throw error;
    return show(c, page, { failure: error.message }, error instanceof Problem ? error.status : 503);
  }
  if (!answer.accepted) return show(c, page, { refusal: answer.reason, changes: answer.changes }, 409);
  return c.redirect(`${back}?done=${doneAs(name, answer)}`, 303);
}

export function pageRoutes(): Hono<Site> {
  const pages = new Hono<Site>();
  pages.get('/', (c) => {
    const { visit } = c.var;
    const query = parseQuery(c);
    return c.html(fleetPage(visit, query, paginate(findRows(visit, query), pagingFrom(query, ROWS))));
  });
  pages.get('/history', async (c) => {
    const { visit } = c.var;
    const query = parseQuery(c);
    const paging = pagingFrom(query, ROWS);
    const history = await readHistory(visit, query);
    const checks = query.view === 'checks' ? await readChecks(visit, query.environment, paging) : null;
    return c.html(
      historyPage(visit, query, history, checks ? { checks } : { cases: paginate(history.closedCases, paging) }),
    );
  });
  pages.get('/environments/:environment/checks/:id', async (c) => {
    const { row, report } = await readReport(c.var.visit, c.req.param('environment'), c.req.param('id'));
    const query = parseQuery(c);
    return c.html(checkPage(c.var.visit, row, report, findingsPage(report.findings, query, FINDINGS), query));
  });

  pages.get('/environments/:environment', (c) => show(c, c.req.param(), { done: c.req.query('done') }));
  pages.post('/environments/:environment', (c) => post(c, c.req.param()));
  pages.get('/environments/:environment/cases/:case', async (c) => {
    const { done, since } = c.req.query();
    if (!since) return show(c, c.req.param(), { done });
    const { operator } = c.var.visit.snapshot;
    const { state } = await c.var.visit.environment(c.req.param('environment'));
    const changes = await changesSince(operator.store, state, c.req.param('case'), since);
    return show(c, c.req.param(), { changes: c.var.visit.conceal(changes) });
  });
  pages.post('/environments/:environment/cases/:case', (c) => post(c, c.req.param()));
  return pages;
}

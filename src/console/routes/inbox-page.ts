// The inbox's pages. The list posts a choice of cases, and the page that shows them posts the decision.
import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { caseStatus } from '../../domain/cases/status.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { groupBy, unique } from '../../domain/lists.js';
import { instant } from '../../domain/time.js';
import { DECISION_NAMES, isSettled, MOST_SELECTED, type CaseResult } from '../../operator/batch.js';
import { updateIdFor, verdictOf } from '../../operator/decide-many.js';
import { GROUPINGS, type Inbox } from '../../operator/inbox.js';
import { pathFieldName, readForm, unpackCase } from '../forms.js';
import { inboxPage } from '../pages/inbox/list.js';
import { reviewPage, waitingPage, type Review } from '../pages/inbox/review.js';
import { renderNotice } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext } from '../visit.js';
import { filterIn, queryOf, readVisitorsInbox, submitMany } from './inbox.js';
import { pagingFrom, parseQuery, readFate } from './reads.js';

const NOTHING: Inbox = { cases: [], partly: [], problems: [] };

/** The filter's form sends its empty fields too. */
const filledIn = (c: SiteContext): URLSearchParams =>
  new URLSearchParams([...queryOf(c)].filter(([, value]) => value.trim()));

/** A filter that is not valid stays in its form, to be corrected. */
async function showList(c: SiteContext, failure?: string): Promise<Response> {
  const { visit } = c.var;
  const query = filledIn(c);
  const grouping = GROUPINGS.find((known) => known === query.get('group')) ?? 'caller';
  const view = { query, grouping, paging: pagingFrom(parseQuery(c), MOST_SELECTED) };
  try {
    const inbox = await readVisitorsInbox(visit, filterIn(query, ['group', 'page']));
    return c.html(inboxPage(visit, inbox, view, failure && renderNotice({ failure })), failure ? 400 : 200);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return c.html(inboxPage(visit, NOTHING, view, renderNotice({ failure: error.message })), error.status);
  }
}

async function showReview(
  c: SiteContext,
  listed: string[],
  review: Omit<Review, 'back' | 'chosen'>,
  status: 200 | Problem['status'],
): Promise<Response> {
  const { visit } = c.var;
  const { cases } = await readVisitorsInbox(visit, { open: true }).catch((error: unknown) => {
    // What became of a decision is shown even if the store has failed since.
    if (review.results) return NOTHING;
    throw error;
  });
  const current = new Map(cases.map((driftCase) => [`${driftCase.environment}/${driftCase.id}`, driftCase]));
  const chosen = listed.map(unpackCase).map((seen) => ({ seen, now: current.get(`${seen.environment}/${seen.id}`) }));
  return c.html(reviewPage(visit, { ...review, chosen, back: `/inbox?${filledIn(c).toString()}` }), status);
}

function decide(
  { var: { visit } }: SiteContext,
  form: URLSearchParams,
  ticked: string[],
  sent: string,
): Promise<CaseResult[]> {
  const text = (key: string): string | undefined => {
    const value = form.get(key)?.replaceAll('\r\n', '\n').trim();
    return value === '' ? undefined : value;
  };
  const path = text('path');
  if (path === undefined) throw new Problem(400, 'Choose a decision.');
  if (ticked.length === 0) throw new Problem(400, 'Tick at least one case.');
  const accepted = form.getAll(pathFieldName(path, 'acceptCost'));
  const cases = ticked.map((packed) => ({ ...unpackCase(packed), acceptCost: accepted.includes(packed) }));
  const common = { cases, actor: text('actor'), reason: text('reason') };
  if (path === 'reject') return submitMany(visit, path, common, sent);
  if (path === 'assign') return submitMany(visit, path, { ...common, owner: text('owner') }, sent);
  const own = (key: string): string | undefined => text(pathFieldName(path, key));
  const options = { caller: own('caller'), rollback: own('rollback'), expires: own('expires') };
  return submitMany(visit, 'approve', { ...common, path, ...options, forAll: own('forAll') ? true : undefined }, sent);
}

/** The address holds all that is needed to follow the cases that wait, so that any console can answer it. */
function waitingUrl(form: URLSearchParams, sent: string, waiting: CaseResult[]): string {
  const decision = DECISION_NAMES.find((name) => name === form.get('path')) ?? 'approve';
  const query = new URLSearchParams({ decision, sent });
  for (const [environment, own] of groupBy(waiting, (result) => result.environment))
    query.append('in', [environment, ...own.map(({ id }) => id)].join(' '));
  return `/inbox/waiting?${query.toString()}`;
}

async function showWaiting(c: SiteContext): Promise<Response> {
  const { visit } = c.var;
  const query = queryOf(c);
  const decision = DECISION_NAMES.find((name) => name === query.get('decision'));
  const listed = query.getAll('in').flatMap((own) => {
    const [typed = '', ...ids] = own.split(' ');
    return ids.map((id, position) => ({ environment: visit.resolve(typed), id, position }));
  });
  if (!decision || listed.length === 0 || listed.length > MOST_SELECTED)
    throw new NotFound('This address names no decision.');
  const follow = async ({ environment, id, position }: (typeof listed)[number]): Promise<CaseResult> => {
    const { fate } = await readFate(visit, environment, updateIdFor(decision, query.get('sent') ?? '', id));
    const { state } = visit.services.fleet.records.get(environment);
    const driftCase = state.cases.find((candidate) => candidate.id === id);
    const phase = driftCase ? caseStatus(driftCase, state, instant(Date.now())).phase : null;
    const unasked = { outcome: 'unknown', reason: 'Temporal cannot be asked. This page keeps asking' } as const;
    return { environment, id, phase, ...(fate ? verdictOf(fate, position) : unasked) };
  };
  return c.html(waitingPage(visit, await Promise.all(listed.map(follow))));
}

const wordsIn = (texts: string[]): string[] => unique(texts.flatMap((text) => text.split(' ')).filter(Boolean));

async function post(c: SiteContext): Promise<Response> {
  const typed = new URLSearchParams(await c.req.text());
  const ticked = wordsIn(typed.getAll(typed.has('group') ? 'group' : 'case'));
  const listed = typed.has('decision') ? wordsIn(typed.getAll('listed')) : ticked;
  if (listed.length === 0) return showList(c, 'Tick at least one case, or choose a group.');
  if (listed.length > MOST_SELECTED) return showList(c, `One decision takes at most ${MOST_SELECTED} cases.`);
  // Choosing cases records nothing, so it needs no token.
  if (!typed.has('decision')) return showReview(c, listed, { ticked }, 200);

  const sent = randomUUID();
  let results: CaseResult[];
  try {
    results = await decide(c, await readForm(c, c.var.visit.user), ticked, sent);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return showReview(c, listed, { ticked, failure: error.message }, error instanceof Problem ? error.status : 503);
  }
  if (c.var.typed) c.var.typed.isRecorded = results.some(isSettled);
  const waiting = results.filter(({ outcome }) => outcome === 'waiting');
  const follow = waiting.length ? waitingUrl(typed, sent, waiting) : undefined;
  if (follow && waiting.length === results.length) return c.redirect(follow, 303);
  const isLeft = (result: CaseResult | undefined): boolean =>
    !result || !(isSettled(result) || waiting.includes(result));
  const left = ticked.filter((_, index) => isLeft(results[index]));
  return showReview(c, left, { ticked, results, follow }, left.length ? 409 : 200);
}

export function inboxRoutes(): Hono<Site> {
  const inbox = new Hono<Site>();
  inbox.get('/', (c) => showList(c));
  inbox.get('/waiting', showWaiting);
  inbox.post('/', post);
  return inbox;
}

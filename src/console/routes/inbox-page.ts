// The inbox's pages. The list posts a choice of cases, and the page that shows them posts the decision.
import { Hono } from 'hono';
import { UserError } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import { isSettled, MOST_SELECTED, type CaseResult } from '../../operator/decide-many.js';
import { GROUPINGS, type Inbox } from '../../operator/inbox.js';
import { pathFieldName, readForm, unpackCase } from '../forms.js';
import { inboxPage } from '../pages/inbox/list.js';
import { reviewPage, type Review } from '../pages/inbox/review.js';
import { renderNotice } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext } from '../visit.js';
import { filterIn, queryOf, readVisitorsInbox, submitMany } from './inbox.js';
import { pagingFrom, parseQuery } from './reads.js';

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

function decide({ var: { visit } }: SiteContext, form: URLSearchParams, ticked: string[]): Promise<CaseResult[]> {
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
  if (path === 'reject') return submitMany(visit, path, common);
  if (path === 'assign') return submitMany(visit, path, { ...common, owner: text('owner') });
  const own = (key: string): string | undefined => text(pathFieldName(path, key));
  const options = { caller: own('caller'), rollback: own('rollback'), expires: own('expires') };
  return submitMany(visit, 'approve', { ...common, path, ...options, forAll: own('forAll') ? true : undefined });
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

  let results: CaseResult[];
  try {
    results = await decide(c, await readForm(c, c.var.visit.user), ticked);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return showReview(c, listed, { ticked, failure: error.message }, error instanceof Problem ? error.status : 503);
  }
  if (c.var.typed) c.var.typed.isRecorded = results.some(isSettled);
  const left = ticked.filter((_, index) => !results[index] || !isSettled(results[index]));
  return showReview(c, left, { ticked, results }, left.length ? 409 : 200);
}

export function inboxRoutes(): Hono<Site> {
  return new Hono<Site>().get('/', (c) => showList(c)).post('/', post);
}

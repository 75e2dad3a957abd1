// Reads the inbox and decides on a selection, for the API and for the page.
import type { Context } from 'hono';
import { FILTER_LISTS, parseFilter, type TypedFilter } from '../../domain/cases/selection.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { cutText } from '../../domain/text.js';
import { sign } from '../../infra/signatures.js';
import { DECISION_NAMES, parseDecision, parseSelection, type CaseResult } from '../../operator/batch.js';
import { decideMany, type Authority } from '../../operator/decide-many.js';
import { readInbox, type Inbox } from '../../operator/inbox.js';
import { actorOf } from '../access/local-user.js';
import { Problem } from '../problem.js';
import type { Visit } from '../visit.js';

const FILTER_NAMES = [...FILTER_LISTS, 'since', 'until', 'partly', 'open'];

function asBadRequest<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof UserError ? new Problem(400, error.message) : error;
  }
}

/** A misspelt filter would select too much, so any parameter that is not a filter or among `others` is refused. */
export function filterIn(query: URLSearchParams, others: string[] = []): TypedFilter {
  const stray = [...query.keys()].find((name) => !FILTER_NAMES.includes(name) && !others.includes(name));
  if (stray !== undefined) throw new Problem(400, `"${cutText(stray, 40)}" is not one of ${FILTER_NAMES.join(', ')}.`);
  const flag = (name: string): boolean => {
    const value = query.get(name)?.toLowerCase() ?? 'false';
    if (value !== 'true' && value !== 'false') throw new Problem(400, `"${name}" must be true or false.`);
    return value === 'true';
  };
  return {
    ...Object.fromEntries(FILTER_LISTS.map((name) => [name, query.getAll(name)])),
    since: query.get('since') ?? undefined,
    until: query.get('until') ?? undefined,
    partly: flag('partly'),
    open: flag('open'),
  };
}

export const queryOf = (c: Context): URLSearchParams => new URL(c.req.url).searchParams;

export async function readVisitorsInbox(visit: Visit, typed: TypedFilter): Promise<Inbox> {
  const filter = asBadRequest(() => parseFilter(typed, Date.now()));
  const { records } = visit.services.fleet;
  const names = visit.names();
  await records.refresh(names);
  const stateOf = (name: string): EnvironmentState => {
    const { state, problem } = records.get(name);
    if (problem) throw new UserError(problem);
    return state;
  };
  return visit.conceal(await readInbox(visit.snapshot.operator.store, names, stateOf, filter));
}

/** The user's role is looked up for each case, so a case of another team is refused alone. `followedAs` is for a page. */
export async function submitMany(
  visit: Visit,
  typed: string,
  { cases, ...given }: Record<string, unknown>,
  followedAs?: string,
): Promise<CaseResult[]> {
  const name = DECISION_NAMES.find((known) => known === typed);
  if (!name) throw new NotFound(`"${cutText(typed, 40)}" is not one of ${DECISION_NAMES.join(', ')}.`);
  const { snapshot, services } = visit;
  const { actor: own, signedIn } = await visit.decider();
  const actor = actorOf(visit, given, own);
  const batch = asBadRequest(() => ({
    cases: parseSelection(cases),
    decision: parseDecision(name, { ...given, actor }),
  }));
  const authority: Authority = {
    resolve: (environment) => visit.resolveToDecide(environment, own),
    sign: (environment, message, payload) =>
      signedIn
        ? { ...payload, signature: sign(services.key, { environment, name: message, payload }, signedIn) }
        : payload,
    learn: (state) => services.fleet.records.learn(state),
    followedAs,
  };
  const results = await decideMany(snapshot.operator, authority, batch);
  // Each result names its environment as the user typed it.
  return results.map((result) => ({ ...result, ...visit.conceal({ reason: result.reason }) }));
}

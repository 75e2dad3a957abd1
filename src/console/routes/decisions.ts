import { parseMessage, type MessageName, type Messages } from '../../domain/cases/messages.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { cutText } from '../../domain/text.js';
import { sign } from '../../infra/signatures.js';
import { decide, decideOnFindings, type Answer } from '../../operator/decide.js';
import type { Leaving, Operator } from '../../operator/operator.js';
import { overrideValues } from '../../operator/parameters.js';
import { actorOf } from '../access/local-user.js';
import { Problem } from '../problem.js';
import type { Visit } from '../visit.js';

const ON_CASE: MessageName[] = ['approve', 'reject', 'assign', 'note'];
const ON_ENVIRONMENT: MessageName[] = ['check', 'verify', 'pause', 'resume', 'accept'];

export interface Target {
  environment: string;
  case?: string;
}

export function decisionNamed(typed: string, target: Target): MessageName {
  const known = target.case === undefined ? ON_ENVIRONMENT : ON_CASE;
  const name = known.find((decision) => decision === typed);
  if (name) return name;
  throw new NotFound(`"${cutText(typed, 40)}" is not one of ${known.join(', ')}.`);
}

/**
 * Validates an override against the template first, so that a secure parameter's value never reaches a workflow's
 * history.
 */
async function withTypedValues(
  operator: Operator,
  environment: string,
  payload: Messages[MessageName],
): Promise<Messages[MessageName]> {
  const { set } = payload as Messages['check'];
  if (!set) return payload;
  const settings = Object.entries(set).map(([name, value]) => ({ name, value }));
  try {
    return { ...payload, set: await overrideValues(operator, environment, settings) };
  } catch (error) {
    throw error instanceof UserError ? new Problem(400, error.message) : error;
  }
}

/** Every decision from a form or the API reaches the workflow through this function. */
export async function submit(
  visit: Visit,
  target: Target,
  name: MessageName,
  { terms, ...given }: Record<string, unknown>,
  { requestId, leaving }: { requestId?: string; leaving?: Leaving } = {},
): Promise<Answer> {
  const { snapshot, services } = visit;
  const { actor: own, signedIn } = await visit.decider();
  const environment = visit.resolveToDecide(target.environment, own);
  const actor = actorOf(visit, given, own);
  const isOnFindings = name === 'approve' || name === 'reject';
  const parsed = parseMessage(name, {
    ...given,
    ...(isOnFindings && { terms }),
    actor,
    ...(target.case !== undefined && { case: target.case }),
  });
  if ('problem' in parsed) throw new Problem(400, `${parsed.problem}.`);
  const typed = await withTypedValues(snapshot.operator, environment, parsed.payload);
  // `into` opens an approved case in another environment, so the user must be an approver there too.
  const { into } = typed as Messages['approve'];
  const payload = {
    ...typed,
    ...(into && { into: visit.resolveToDecide(into, own) }),
    ...(requestId && { requestId }),
  };

  const signature = signedIn && sign(services.key, { environment, name, payload }, signedIn);
  const sent = (signature ? { ...payload, signature } : payload) as Messages[MessageName];
  const answer = await (isOnFindings
    ? decideOnFindings(snapshot.operator, services.fleet, environment, name, sent as Messages[typeof name], leaving)
    : decide(snapshot.operator, services.fleet, environment, name, sent, leaving));
  return answer.changes ? { ...answer, changes: visit.conceal(answer.changes) } : answer;
}

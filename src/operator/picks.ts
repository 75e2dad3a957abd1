// What a person can do about the unmanaged resources: have them listed again, and pick some to import.
import { randomUUID } from 'node:crypto';
import { findTaskQueue } from '../config/lookups.js';
import type { Decider } from '../domain/cases/deciders.js';
import { messageOf, UserError } from '../domain/errors.js';
import type { PendingImport } from '../domain/fixes/imports.js';
import { groupBy, unique } from '../domain/lists.js';
import { SENSITIVE } from '../domain/secrets/masks.js';
import { cutText } from '../domain/text.js';
import { instant } from '../domain/time.js';
import { hasPlaces } from '../domain/watch/scope.js';
import { inPlainWords } from '../infra/temporal/health.js';
import type { Environment } from '../ports/environment.js';
import { INVENTORY_WORKFLOW, inventoryIdOf, RUN_SUMMARIES } from '../workflows/contracts.js';
import { listSignal } from '../workflows/messages.js';
import type { Operator } from './operator.js';
import { Scopes, type ScopeView } from './unmanaged.js';

/** One pick is one case and one pull request, which a person has to review. */
export const MOST_PICKED = 100;

export interface ImportPick {
  /** As the list gives them. */
  ids: string[];
  /** Takes back an earlier pick. */
  withdraw?: boolean;
}

export type PickResult =
  | { accepted: false; reason: string }
  | {
      accepted: true;
      ids: string[];
      /** The check that opens or ends the case. Null if none could be asked for, and `problems` then says why. */
      nextCheck: number | null;
      problems: string[];
    };

const byQueue = ({ config }: Operator, names: string[]): Map<string, string[]> =>
  groupBy(names, (name) => findTaskQueue(config, name));

/** Asks the workers to list these environments' scopes. Requests that arrive during a listing share the next. */
export async function requestListing(operator: Operator, names: string[]): Promise<void> {
  const queues = [...byQueue(operator, names)];
  for (const [, [name = '']] of queues)
    if (!(await operator.hasWorker(name))) throw new UserError(operator.noWorker(name));
  for (const [taskQueue, own] of queues) {
    const start = { workflowId: inventoryIdOf(taskQueue), taskQueue, staticSummary: RUN_SUMMARIES.inventory };
    await operator.client.workflow
      .signalWithStart(INVENTORY_WORKFLOW, { ...start, signal: listSignal, signalArgs: [own] })
      .catch(inPlainWords);
  }
}

/** Whether a worker is listing on behalf of any of these environments' task queues. */
export async function isListing(operator: Operator, names: string[]): Promise<boolean> {
  for (const [taskQueue, [name]] of byQueue(operator, names))
    if ((await operator.running(inventoryIdOf(taskQueue))) && (await operator.hasWorker(name))) return true;
  return false;
}

/** A person may type an id in another letter case. That is taken only where it leaves no doubt. */
function findById<T extends { id: string }>(all: T[], typed: string): T | undefined {
  const alike = all.filter(({ id }) => id.toLowerCase() === typed.toLowerCase());
  return (
    alike.find(({ id }) => id === typed) ?? (unique(alike.map(({ id }) => id)).length === 1 ? alike[0] : undefined)
  );
}

function whyNotPicked({ environment, unmanaged, setApart }: ScopeView, typed: string): string | undefined {
  const id = cutText(typed, 300);
  if (typed === SENSITIVE) return 'an id that holds a secret cannot be written into code, so import that one yourself';
  const resource = findById(unmanaged, typed);
  if (resource)
    return resource.taken && `${id} has been picked already, or has a case in ${resource.taken.environment}`;
  const apart = findById(setApart, typed);
  return apart
    ? `${id} is set apart, because ${apart.why}`
    : `${id} is not among the unmanaged resources of ${environment}`;
}

async function savePick(
  operator: Operator,
  environment: Environment,
  typed: string[],
  decider: Decider,
): Promise<string | { ids: string[]; problems: string[] }> {
  const { store, config } = operator;
  const scopes = await Scopes.read(store, config);
  const view = await scopes.viewOf(environment);
  const refusal = typed.map((id) => whyNotPicked(view, id)).find(Boolean);
  if (refusal) return refusal;
  const ids = unique(typed.flatMap((id) => findById(view.unmanaged, id)?.id ?? []));
  const { listings } = await scopes.listingsOf(environment);
  const items = listings.flatMap(({ resources, feed }) =>
    resources
      .filter(({ id }) => ids.includes(id))
      .map(({ id, key, type, name }): PendingImport => ({ id, key, type, name, feed })),
  );
  // Picks are read in the order of their names, so the latest word on a resource counts.
  const pick = `pick-${Date.now()}-${randomUUID().slice(0, 8)}`;
  const from = { ...decider, pick, at: instant(Date.now()), isInDoubt: view.problems.length > 0 };
  await store.estate.savePendingImports(environment.name, { from, items });
  return { ids, problems: view.problems };
}

async function withdrawPick(
  { store }: Operator,
  { name }: Environment,
  typed: string[],
): Promise<string | { ids: string[]; problems: string[] }> {
  const picks = [...(await store.estate.pendingImports(name))].filter(([, { from }]) => 'pick' in from);
  const open = picks.flatMap(([, { items }]) => items.filter(({ ended }) => !ended));
  const missing = typed.find((id) => !findById(open, id));
  if (missing !== undefined) return `${cutText(missing, 300)} is not picked for ${name}`;
  const ids = unique(typed.flatMap((id) => findById(open, id)?.id ?? []));
  for (const [key, pending] of picks) {
    const own = pending.items.filter(({ id, ended }) => !ended && ids.includes(id));
    for (const item of own) item.ended = 'unwatched';
    if (own.length) await store.estate.endPendingImports(key, pending);
  }
  return { ids, problems: [] };
}

/**
 * Records all of a pick or none of it, and asks for a check. That check opens one case for the resources, which then
 * needs an approval like any other.
 */
export async function pickImports(
  operator: Operator,
  name: string,
  { ids, withdraw }: ImportPick,
  decider: Decider,
): Promise<PickResult> {
  const refuse = (reason: string): PickResult => ({ accepted: false, reason });
  const environment = operator.config.environments.get(name);
  const typed = unique(ids.map((id) => id.trim()).filter(Boolean));
  if (!environment || !(withdraw === true || hasPlaces(environment.scope))) return refuse(`${name} has no scope`);
  if (typed.length === 0) return refuse('pick at least one resource');
  if (typed.length > MOST_PICKED) return refuse(`one pick takes at most ${MOST_PICKED} resources`);
  if (!/^[^\p{Cc}]{1,256}$/u.test(decider.actor.trim())) return refuse('a name is one line of up to 256 characters');
  const saved = await (withdraw
    ? withdrawPick(operator, environment, typed)
    : savePick(operator, environment, typed, decider));
  if (typeof saved === 'string') return refuse(saved);

  const reply = await operator
    .send(name, 'check', { actor: decider.actor })
    .catch((error: unknown) => ({ accepted: false as const, reason: messageOf(error) }));
  if (reply.accepted) return { accepted: true, ...saved, nextCheck: reply.nextCheck };
  const later = `It is recorded, and takes effect with the next check. None could be started now: ${reply.reason}`;
  return { accepted: true, ids: saved.ids, nextCheck: null, problems: [...saved.problems, later] };
}

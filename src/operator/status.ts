import type { ScheduleDescription } from '@temporalio/client';
import pLimit from 'p-limit';
import { listEventQueues } from '../config/lookups.js';
import type { Config } from '../config/schema.js';
import { initialState, type EnvironmentState } from '../domain/cases/state.js';
import { statusOf, type EnvironmentStatus } from '../domain/cases/status.js';
import { remedyFor } from '../domain/findings/remedies.js';
import { BLANK_RECORD, channelStatus, type ChannelStatus } from '../domain/notify/channel.js';
import { digestOf, listChannels, withoutDigest } from '../domain/notify/routes.js';
import { instant, type Instant } from '../domain/time.js';
import { findingsOf } from '../domain/triage/snapshot.js';
import type { Feed } from '../domain/watch/feed.js';
import { listeningProblem, type Listening } from '../domain/watch/listening.js';
import { listProblems } from '../infra/store/damage.js';
import { skipUnreadable } from '../infra/store/parse.js';
import { describeSchedule } from '../infra/temporal/schedules.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { snapshotReader } from '../services/cases.js';
import { notifyIdOf } from '../workflows/contracts.js';
import { findStoreProblem } from './check.js';
import type { Operator } from './operator.js';
import { judgeStanding, sortByUrgency, type Judgement } from './standing.js';
import { leftConfiguration, SILENT_WORKER } from './troubles.js';

const PARALLEL_LOOKUPS = 32;

export interface OperatorStatus extends EnvironmentStatus, Judgement {
  production: boolean;
  nextCheckAt: Instant | null;
  /**
   * The audit logs that are polled for the environment, then its event queues. Null if the watch is off. It has no logs
   * until a check has listed its resources.
   */
  watch: { log: string; readUntil: Instant | null; problem: string | null; isQueue?: true }[] | null;
  notifications: ChannelStatus[];
  /** What to do, if the last check failed. */
  remedy: string | null;
}

/** The top-level `problems` are those that belong to no single environment. */
export interface FleetStatus {
  environments: OperatorStatus[];
  problems: string[];
}

/** Whether an environment may be named to whoever asks. */
type MaySee = (environment: string) => boolean;

export function channelNames({ environments }: Config, environment: string): string[] {
  const notify = environments.get(environment)?.notify;
  return (notify ? listChannels(notify) : []).flatMap(({ name, route }) =>
    route.digest ? [name, digestOf(name)] : name,
  );
}

export async function readChannels(
  { config, store: { outbox } }: Operator,
  environment: string,
): Promise<ChannelStatus[]> {
  const channels = channelNames(config, environment);
  const pending = channels.length ? await outbox.pending(environment) : [];
  const statuses = await Promise.all(
    channels.map(async (channel) => {
      const { length } = pending.filter((pending) => pending.channel === channel);
      const record = await outbox.record(environment, channel).catch(skipUnreadable);
      return channelStatus(channel, record ?? BLANK_RECORD, length, instant(Date.now()));
    }),
  );
  // A digest is listed only while there is something to say of it.
  return statuses.filter(
    ({ channel, pending, failure, givenUp }) =>
      channel === withoutDigest(channel) || pending > 0 || (failure ?? givenUp),
  );
}

export function scheduleProblems(
  config: Config,
  environment: string,
  schedule: { state: { paused: boolean; note?: string } } | undefined,
  successors: string[] = [],
): string[] {
  if (!config.environments.has(environment)) return [leftConfiguration(successors)];
  if (!schedule) return ['This environment has no schedule yet. A worker creates it when it starts.'];
  return schedule.state.paused
    ? [`The schedule is paused in Temporal: ${schedule.state.note ?? 'no reason was given'}.`]
    : [];
}

/** What the store says of the watch, read once for any number of environments. */
interface Watches {
  feeds: Feed[];
  listening: Map<string, Listening | undefined>;
}

/** How the listening goes, for each event queue of these environments. */
export async function readListening({ config, store }: Operator, names: string[]): Promise<Watches['listening']> {
  const queues = listEventQueues(
    config,
    names.flatMap((name) => config.environments.get(name) ?? []),
  );
  return new Map(
    await Promise.all(queues.map(async ({ address }) => [address, await store.push.listening(address)] as const)),
  );
}

export async function readWatches(operator: Operator, names: string[]): Promise<Watches> {
  return { feeds: await operator.store.estate.feeds(), listening: await readListening(operator, names) };
}

export function watchStatus(config: Config, name: string, { feeds, listening }: Watches): OperatorStatus['watch'] {
  const environment = config.environments.get(name);
  if (config.watchInterval === 0 || !environment?.watch) return null;
  const own = feeds.filter(({ environments }) => environments.includes(name));
  const queues = listEventQueues(config, [environment]).map(({ address }) => {
    const problem = listeningProblem(listening.get(address), instant(Date.now()));
    const readUntil = problem ? null : (listening.get(address)?.notedAt ?? null);
    return { log: address, readUntil, problem, isQueue: true as const };
  });
  return [...own.map(({ key, readUntil, problem }) => ({ log: key, readUntil, problem })), ...queues];
}

interface ReadState {
  /** Undefined if neither the workflow nor the checkpoint can be read. */
  state: EnvironmentState | undefined;
  problems: string[];
}

async function readState(operator: Operator, environment: string): Promise<ReadState> {
  const running = await operator.runningWorkflow(environment);
  const [obstacle, live] = await Promise.all([
    // An environment that was removed from the configuration needs a worker only while its workflow is running.
    running || operator.config.environments.has(environment) ? operator.obstacle(environment, running) : undefined,
    running ? operator.queryState(environment) : null,
  ]);
  const state = live ?? (await operator.savedState(environment).catch(skipUnreadable));
  const trouble = obstacle ?? (live === undefined ? SILENT_WORKER : undefined);
  const problems = trouble ? [`${trouble}${state && !live ? ' This is the last saved status.' : ''}`] : [];
  const stuck = running && findStoreProblem(running);
  return { state, problems: stuck ? [...problems, stuck] : problems };
}

/**
 * Finds helper workflows that keep failing. A stuck tick blocks every later tick, and a stuck channel blocks its
 * notifications.
 */
async function failingHelpers(
  operator: Operator,
  environment: string,
  schedule: ScheduleDescription | undefined,
  channels: ChannelStatus[],
): Promise<string[]> {
  const ticks = schedule?.info.runningActions.map(({ workflow }) => workflow.workflowId) ?? [];
  const senders = channels.flatMap(({ channel, pending }) => (pending ? notifyIdOf(environment, channel) : []));
  return (await Promise.all([...ticks, ...senders].map((id) => operator.failingTaskIn(id)))).flatMap(
    (problem) => problem ?? [],
  );
}

/** For a removed environment: the configured environments that now plan the same state, as after a rename. */
async function findSuccessors({ config, store }: Operator, environment: string): Promise<string[]> {
  if (config.environments.has(environment)) return [];
  return (await store.stateSharers(environment)).filter((name) => config.environments.has(name));
}

type Unjudged = Omit<OperatorStatus, 'standing' | 'watched' | 'lateSince' | 'production'>;

/** The result's `problems` leave out damaged documents, which are known only once everything has been read. */
async function readStatus(
  operator: Operator,
  environment: string,
  watches: Watches,
  maySee: MaySee,
): Promise<Unjudged> {
  const { config, store, client } = operator;
  const [{ state, problems }, schedule, notifications, successors] = await Promise.all([
    readState(operator, environment),
    describeSchedule(client, environment),
    readChannels(operator, environment),
    findSuccessors(operator, environment),
  ]);
  const status = statusOf(state ?? initialState(environment), instant(Date.now()));
  const read = snapshotReader(store);
  for (const shown of status.cases.filter(({ addresses, findingCount }) => addresses.length < findingCount)) {
    const driftCase = [...(state?.cases ?? []), ...(state?.lastReconcile?.cases ?? [])].find(
      ({ id }) => id === shown.id,
    );
    const stored = driftCase && (await read(driftCase).catch(skipUnreadable));
    if (stored) shown.addresses = findingsOf(stored).map(({ address }) => address);
  }

  problems.push(...(await failingHelpers(operator, environment, schedule, notifications)));
  problems.push(
    ...scheduleProblems(
      config,
      environment,
      schedule,
      successors.filter((name) => maySee(name)),
    ),
  );
  const next = schedule?.state.paused ? undefined : schedule?.info.nextActionTimes[0];
  const watch = watchStatus(config, environment, watches);
  const phase = state ? status.phase : 'unknown';
  const remedy = status.lastCheck?.error ? remedyFor(status.lastCheck.error, CLOUD_RULES).text : null;
  return { ...status, remedy, phase, nextCheckAt: next ? instant(next) : null, problems, watch, notifications };
}

function judge({ environments }: Config, status: Unjudged, damage: string[]): OperatorStatus {
  const settings = environments.get(status.environment);
  const problems = [...status.problems, ...damage];
  const isChannelFailing = status.notifications.some(({ failure }) => failure);
  return {
    ...status,
    ...judgeStanding(status, { settings, problems, isChannelFailing }, Date.now()),
    production: settings?.production ?? false,
  };
}

export async function environmentStatus(
  operator: Operator,
  environment: string,
  maySee: MaySee,
): Promise<OperatorStatus> {
  const { inspection, damage } = operator.store;
  const status = await readStatus(operator, environment, await readWatches(operator, [environment]), maySee);
  await inspection.quick(environment, status.lastCheck?.number);
  const damaged = await damage.current();
  return judge(operator.config, status, [...listProblems(damaged, environment), ...listProblems(damaged, undefined)]);
}

export async function fleetStatus(operator: Operator, maySee: MaySee): Promise<FleetStatus> {
  const { config, store } = operator;
  const names = (await operator.environmentNames()).filter((name) => maySee(name));
  const watches = await readWatches(operator, names);
  const limit = pLimit(PARALLEL_LOOKUPS);
  const all = await Promise.all(names.map((name) => limit(() => readStatus(operator, name, watches, maySee))));
  const damaged = await store.damage.current();
  const shared = listProblems(damaged, undefined);
  const environments = all.flatMap((status) => {
    const own = listProblems(damaged, status.environment);
    const isShown = status.waiting !== null || own.length > 0 || config.environments.has(status.environment);
    if (!isShown) return [];
    // What belongs to no single environment counts against each, and is listed once.
    const judged = judge(config, status, [...own, ...shared]);
    return { ...judged, problems: judged.problems.filter((problem) => !shared.includes(problem)) };
  });
  return { environments: sortByUrgency(environments), problems: shared };
}

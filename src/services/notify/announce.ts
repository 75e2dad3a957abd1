import { createHash } from 'node:crypto';
import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { unique } from '../../domain/lists.js';
import { isUnsettled } from '../../domain/notify/channel.js';
import { nextIncident } from '../../domain/notify/incidents.js';
import { buildNotice, type Audience } from '../../domain/notify/notice.js';
import { digestOf } from '../../domain/notify/routes.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import { NOTIFY_WORKFLOW, notifyIdOf, RUN_SUMMARIES } from '../../workflows/contracts.js';
import { newsSignal } from '../../workflows/messages.js';
import type { Dependencies } from '../dependencies.js';
import { queueHandoffs } from './handoffs.js';
import { describeChannels, incidentsOf, routerOf } from './routing.js';

export const hashJson = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex');

/** The settings that decide where an environment's notifications go. */
export function channelSettings(environment: Environment): unknown[] {
  return [{ ...environment.notify, groupFor: undefined }, findGitHost(environment)?.settings(environment)];
}

/** A digest that changes whenever the environment's page may have changed. */
export function computeEdition(state: EnvironmentState, environment: Environment): string {
  return hashJson([
    state.lastCheck?.id,
    state.journalLength,
    state.ledger,
    state.cases,
    ...channelSettings(environment),
  ]);
}

/** Call this before the checkpoint is saved, because afterwards its journal entries are no longer in the state. */
export async function queueNotices(dependencies: Dependencies, config: Config, state: EnvironmentState): Promise<void> {
  const { store, log, openNotifiers, parentEnv } = dependencies;
  const environment = config.environments.get(state.environment);
  if (!environment) return;
  const notifiers = await openNotifiers(environment, parentEnv);
  await queueHandoffs(dependencies, environment, notifiers, state);
  const channels = describeChannels(environment, notifiers);
  const queuesOf = routerOf(environment, channels);
  for (const { name, route, manner } of channels) {
    const interest = notifiers.get(name)?.interest;
    if (!interest || manner === 'incidents') continue;
    for (const queue of [name, digestOf(name)]) {
      // What is sent at once for one of its subjects is not repeated in the digest for another.
      const hears: Audience = (subjects) => {
        const queues = queuesOf(subjects);
        return queues.includes(queue) && (queue === name || !queues.includes(name));
      };
      const notice = buildNotice(state, interest, { hears, isForOwners: Boolean(route.owners?.length) });
      if (notice) await store.outbox.add(queue, notice);
    }
  }
  const isUnheard: Audience = (subjects) => channels.length > 0 && queuesOf(subjects).length === 0;
  const unheard = buildNotice(state, 'alerts', { hears: isUnheard, isForOwners: true })?.events ?? [];
  for (const { type, case: driftCase } of unheard.filter((event) => event.case?.risk !== 'none')) {
    const what = driftCase ? `case ${driftCase.id}, which ${driftCase.owner} owns` : 'the environment';
    log.warn(`${environment.name}: no channel takes the "${type}" of ${what}. Add a route for it under notify`);
  }
}

/** Starts the workflow of each channel that has something to say, even if somebody had terminated it. */
export async function wakeChannels(dependencies: Dependencies, config: Config, state: EnvironmentState): Promise<void> {
  const { store, client, openNotifiers, parentEnv } = dependencies;
  const environment = config.environments.get(state.environment);
  if (!environment || state.journalLength === 0) return;
  const notifiers = [...(await openNotifiers(environment, parentEnv))];
  if (notifiers.length === 0) return;
  const due = (await store.outbox.pending(environment.name)).map(({ channel }) => channel);
  for (const [channel] of notifiers.filter(([, { pageLimit }]) => pageLimit)) {
    // A record that cannot be read is for the channel to report; the checkpoint must not wait for it.
    const record = await store.outbox.record(environment.name, channel).catch(() => undefined);
    const isShown = isUnsettled(state) || record?.page?.isOpen;
    if (isShown && record?.page?.edition !== computeEdition(state, environment)) due.push(channel);
  }
  for (const [channel, { incidents }] of notifiers) {
    if (!incidents) continue;
    const record = await store.outbox.record(environment.name, channel).catch(() => undefined);
    const planned = record && incidentsOf({ environment, notifiers: new Map(notifiers), state, channel, record });
    if (!planned || nextIncident(planned)) due.push(channel);
  }
  for (const channel of unique(due)) {
    await client.workflow.signalWithStart(NOTIFY_WORKFLOW, {
      workflowId: notifyIdOf(environment.name, channel),
      taskQueue: findTaskQueue(config, environment.name),
      args: [environment.name, channel],
      staticSummary: RUN_SUMMARIES.notify(environment.name, channel),
      signal: newsSignal,
    });
  }
}

import { createHash } from 'node:crypto';
import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { unique } from '../../domain/lists.js';
import { isUnsettled } from '../../domain/notify/channel.js';
import { buildNotice } from '../../domain/notify/notice.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import { NOTIFY_WORKFLOW, notifyIdOf, RUN_SUMMARIES } from '../../workflows/contracts.js';
import { newsSignal } from '../../workflows/messages.js';
import type { Dependencies } from '../dependencies.js';

export const hashJson = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex');

/** The settings that decide where an environment's notifications go. */
export function channelSettings(environment: Environment): unknown[] {
  return [environment.notify, findGitHost(environment)?.settings(environment)];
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
  const { store, openNotifiers, parentEnv } = dependencies;
  const environment = config.environments.get(state.environment);
  for (const [channel, { interest }] of environment ? await openNotifiers(environment, parentEnv) : []) {
    const notice = buildNotice(state, interest);
    if (notice) await store.outbox.add(channel, notice);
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

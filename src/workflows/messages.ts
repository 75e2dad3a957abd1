// The workflows' signals, updates and queries, for their handlers and for clients.
import type { SignalDefinition, UpdateDefinition } from '@temporalio/common';
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import type { EnvironmentStatus } from '../domain/cases/status.js';

// Signals make Temporal's own CLI and UI enough to operate `drift`. A refused signal shows in the status.
export const approveSignal = defineSignal<[Messages['approve']]>('approve');
export const approveManySignal = defineSignal<[Messages['approveMany']]>('approveMany');
export const rejectSignal = defineSignal<[Messages['reject']]>('reject');
export const assignSignal = defineSignal<[Messages['assign']]>('assign');
export const noteSignal = defineSignal<[Messages['note']]>('note');
export const acceptSignal = defineSignal<[Messages['accept']]>('accept');
export const pauseSignal = defineSignal<[Messages['pause']]>('pause');
export const resumeSignal = defineSignal<[Messages['resume']]>('resume');
export const checkSignal = defineSignal<[Messages['check']]>('check');
export const verifySignal = defineSignal<[Messages['verify']]>('verify');
export const tickSignal = defineSignal('tick');

// An update has the name, the payload and the validation of its signal, and also answers.
export const approveUpdate = defineUpdate<Reply, [Messages['approve']]>('approve');
export const approveManyUpdate = defineUpdate<Reply, [Messages['approveMany']]>('approveMany');
export const rejectUpdate = defineUpdate<Reply, [Messages['reject']]>('reject');
export const assignUpdate = defineUpdate<Reply, [Messages['assign']]>('assign');
export const noteUpdate = defineUpdate<Reply, [Messages['note']]>('note');
export const acceptUpdate = defineUpdate<Reply, [Messages['accept']]>('accept');
export const pauseUpdate = defineUpdate<Reply, [Messages['pause']]>('pause');
export const resumeUpdate = defineUpdate<Reply, [Messages['resume']]>('resume');
export const checkUpdate = defineUpdate<Reply, [Messages['check']]>('check');
export const verifyUpdate = defineUpdate<Reply, [Messages['verify']]>('verify');
export const tickUpdate = defineUpdate<Reply, [Messages['tick']]>('tick');

/** Both queries answer null while the checkpoint loads. */
export const statusQuery = defineQuery<EnvironmentStatus | null>('status');
export const stateQuery = defineQuery<EnvironmentState | null>('state');

/** From a worker that has seen a branch under a fix move. The workflow then reads the branches itself. */
export const branchesMovedSignal = defineSignal('branchesMoved');

/** Tells `driftNotify` to look at its outbox again. */
export const newsSignal = defineSignal('news');

interface Definitions<Name extends MessageName> {
  signal: SignalDefinition<[Messages[Name]]> | SignalDefinition;
  update: UpdateDefinition<Reply, [Messages[Name]]>;
  /** Temporal lists it with the workflow's metadata. */
  description: string;
}

export const MESSAGES: { [Name in MessageName]: Definitions<Name> } = {
  approve: { signal: approveSignal, update: approveUpdate, description: 'Approve one path for a case' },
  approveMany: { signal: approveManySignal, update: approveManyUpdate, description: 'Approve several cases together' },
  reject: { signal: rejectSignal, update: rejectUpdate, description: 'Reject a case, or take back its approval' },
  assign: { signal: assignSignal, update: assignUpdate, description: 'Give a case another owner' },
  note: { signal: noteSignal, update: noteUpdate, description: 'Record what happened to a case, or hold it' },
  accept: { signal: acceptSignal, update: acceptUpdate, description: 'End a reconcile whose plan cannot exit 0' },
  pause: { signal: pauseSignal, update: pauseUpdate, description: 'Hold checks until a given time' },
  resume: { signal: resumeSignal, update: resumeUpdate, description: 'End a pause' },
  check: { signal: checkSignal, update: checkUpdate, description: 'Plan now' },
  verify: { signal: verifySignal, update: verifyUpdate, description: 'Plan now, after a merge or an apply' },
  tick: { signal: tickSignal, update: tickUpdate, description: 'Plan once the pipeline is quiet, as a Schedule asks' },
};

/** Gives `driftInventory` the environments whose scopes to list. */
export const listSignal = defineSignal<[string[]]>('list');

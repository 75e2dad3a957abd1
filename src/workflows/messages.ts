import {
  CancellationScope,
  condition,
  defineQuery,
  defineUpdate,
  patched,
  rootCause,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import { receive, type Delivery, type Reply } from '../domain/cases/decisions.js';
import { MESSAGE_NAMES } from '../domain/cases/messages.js';
import { needsVerifying, STATED, type Sender } from '../domain/cases/deciders.js';
import { statusOf } from '../domain/cases/status.js';
import { STATE_QUERY, STATUS_QUERY } from './contracts.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { verifySender } from './activities.js';

/** Nothing if it has to be verified. A run that was open at the upgrade takes the patch with its next message. */
function plainSenderOf(name: string, payload: unknown): Sender | undefined {
  if (name === 'tick') return STATED;
  if (!patched('verified-senders')) return { isUnverified: true };
  return needsVerifying(name, payload) ? undefined : STATED;
}

function senderOf(environment: string, name: string, payload: unknown): Promise<Sender> {
  return CancellationScope.nonCancellable(() => verifySender({ environment, name, payload })).catch(
    (error: unknown) => ({
      refusal: `its sender could not be verified, so send it again: ${rootCause(error) ?? 'no reason was given'}`,
    }),
  );
}

/** A message may be what starts the run, so each waits until `keeper` has loaded the checkpoint. */
export function handleMessages(keeper: () => CheckpointedState | undefined): void {
  /** The last message in line, while one waits for its sender to be verified. */
  let line: Promise<Reply> | undefined;

  async function carryOut(name: string, payload: unknown, by: Delivery, known: Sender | undefined): Promise<Reply> {
    for (;;) {
      const loaded = keeper();
      if (loaded) {
        const sender = known ?? (await senderOf(loaded.state.environment, name, payload));
        return loaded.change((state, at) => receive(state, name, payload, at, by, sender));
      }
      await CancellationScope.nonCancellable(() => condition(() => keeper() !== undefined));
    }
  }

  /** Messages are carried out in order of arrival, also when one of them takes an activity. */
  function deliver(name: string, payload: unknown, by: Delivery): Promise<Reply> {
    const known = plainSenderOf(name, payload);
    const work = (): Promise<Reply> => carryOut(name, payload, by, known);
    if (known && !line) return work();
    const turn: Promise<Reply> = (line ? line.then(work, work) : work()).finally(() => {
      if (line === turn) line = undefined;
    });
    return (line = turn);
  }

  // One handler takes every signal, in order of arrival, so that a misspelt name is refused where it can be seen.
  setDefaultSignalHandler(async (name, payload) => {
    await deliver(name, payload, 'signal');
  });
  for (const name of MESSAGE_NAMES) {
    setHandler(defineUpdate<Reply, [unknown]>(name), (payload) => deliver(name, payload, 'update'));
  }
  setHandler(defineQuery(STATE_QUERY), () => keeper()?.state ?? null);
  setHandler(defineQuery(STATUS_QUERY), () => {
    const state = keeper()?.state;
    return state ? statusOf(state, now()) : null;
  });
}

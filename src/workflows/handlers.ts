import { CancellationScope, condition, patched, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import { needsVerifying, STATED, type Sender } from '../domain/cases/deciders.js';
import { receive, type Delivery, type Reply } from '../domain/cases/decisions.js';
import { statusOf } from '../domain/cases/status.js';
import { activity, failureReason } from './activities.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { branchesMovedSignal, checkSignal, MESSAGES, stateQuery, statusQuery, tickSignal } from './messages.js';

/**
 * Undefined if an activity has to verify the sender. A run that is older than the patch takes it with its next message.
 */
function senderWithoutActivity(name: string, payload: unknown, isKnownNewer: boolean): Sender | undefined {
  if (name === tickSignal.name) return STATED;
  if (!isKnownNewer && !patched('verified-senders')) return { isUnverified: true };
  return needsVerifying(name, payload) ? undefined : STATED;
}

function verifySender(environment: string, name: string, payload: unknown): Promise<Sender> {
  // Anybody can choose a signal's name, so only a known name goes into the summary.
  const verify = activity('verifySender', `Verify who sent ${Object.hasOwn(MESSAGES, name) ? name : 'a signal'}`);
  return CancellationScope.nonCancellable(() => verify({ environment, name, payload })).catch((error: unknown) => ({
    refusal: `its sender could not be verified, so send it again: ${failureReason(error)}`,
  }));
}

/** A message may be what starts the run, so each one waits until `loaded` gives the state. */
export function handleMessages(loaded: () => CheckpointedState | undefined, startsPresumed: boolean): void {
  /** The last message in the queue that forms behind a message whose sender is being verified. */
  let lastInQueue: Promise<Reply> | undefined;

  async function carryOut(name: string, payload: unknown, by: Delivery, known: Sender | undefined): Promise<Reply> {
    for (;;) {
      const run = loaded();
      if (run) {
        const asksForCheck = known !== undefined && [tickSignal.name, checkSignal.name].includes(name);
        if (run.presumedRevision !== undefined && !(asksForCheck && run.takesPresumedEdit)) await run.confirm();
        const sender = known ?? (await verifySender(run.state.environment, name, payload));
        return run.changeForMessage((state, at) => receive(state, name, payload, at, by, sender));
      }
      await CancellationScope.nonCancellable(() => condition(() => loaded() !== undefined));
    }
  }

  /** Messages are carried out in order of arrival, also when one of them takes an activity. */
  function deliver(name: string, payload: unknown, by: Delivery): Promise<Reply> {
    const known = senderWithoutActivity(name, payload, startsPresumed);
    const work = (): Promise<Reply> => carryOut(name, payload, by, known);
    if (known && !lastInQueue) return work();
    const turn: Promise<Reply> = (lastInQueue ? lastInQueue.then(work, work) : work()).finally(() => {
      if (lastInQueue === turn) lastInQueue = undefined;
    });
    return (lastInQueue = turn);
  }

  async function onSignal(name: string, payload?: unknown): Promise<void> {
    if (name === branchesMovedSignal.name && patched('branches-moved-signal')) {
      const run = loaded();
      if (run) run.hasBranchNews = true;
    } else await deliver(name, payload, 'signal');
  }

  // Set first, this takes the signals that are already waiting, in order of arrival. It also refuses a misspelt name.
  setDefaultSignalHandler(onSignal);
  for (const { signal, update, description } of Object.values(MESSAGES)) {
    setHandler(signal, (payload?: unknown) => onSignal(signal.name, payload), { description });
    setHandler(update, (payload: unknown) => deliver(update.name, payload, 'update'), { description });
  }
  setHandler(stateQuery, () => loaded()?.state ?? null, { description: 'The whole state, as the checkpoint has it' });
  setHandler(
    statusQuery,
    () => {
      const state = loaded()?.state;
      return state ? statusOf(state, now()) : null;
    },
    { description: 'The phase, the cases, and what each of them waits for' },
  );
}

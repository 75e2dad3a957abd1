// Stands in for @temporalio/workflow: an activity is a call in this process, and nothing is ever cancelled.
import { stage } from '../stage.js';

type Activity = (...args: unknown[]) => Promise<unknown>;

/** As Temporal's payloads do, it shares no object between a workflow and an activity. */
const copyOf = <T>(value: T): T => (value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T));

export function proxyActivities(): Record<string, Activity> {
  const call = async (name: string, args: unknown[]): Promise<unknown> => {
    const activity = (stage.activities as Record<string, Activity> | undefined)?.[name];
    if (!activity) throw new Error(`There is no activity ${name}.`);
    return copyOf(await activity(...args.map(copyOf)));
  };
  return new Proxy(
    {},
    {
      get:
        (_, name: string): Activity =>
        (...args) =>
          call(name, args),
    },
  );
}

const unmodelled = (): never => {
  throw new Error('Only a check that a person has asked for is modelled.');
};

export const proxyLocalActivities = proxyActivities;
export const CancellationScope = { nonCancellable: <T>(work: () => T): T => work(), current: unmodelled };
export const ActivityCancellationType = {};
export const workflowInfo = (): { taskQueue: string } => ({ taskQueue: 'driftwarden' });
export const isCancellation = (): boolean => false;
export const rootCause = (error: unknown): string => (error instanceof Error ? (error.stack ?? '') : String(error));
export const patched = (): boolean => true;
export const defineSignal = (name: string): { name: string } => ({ name });
export { ActivityFailure, ApplicationFailure } from '@temporalio/common';
export {
  unmodelled as allHandlersFinished,
  unmodelled as condition,
  defineSignal as defineQuery,
  defineSignal as defineUpdate,
  unmodelled as makeContinueAsNewFunc,
  unmodelled as setCurrentDetails,
  unmodelled as setDefaultSignalHandler,
  unmodelled as setHandler,
  unmodelled as upsertSearchAttributes,
};

// A worker can stand still for minutes, as when its machine swaps, and then carry on with a step that Temporal has since
// given to another worker. What it writes then would replace newer records.
import { AsyncLocalStorage } from 'node:async_hooks';

const guards = new AsyncLocalStorage<() => void>();

/** Runs `work`, and calls `guard` before each of its writes that replaces a record without reading it. */
export function withFence<T>(guard: () => void, work: () => Promise<T>): Promise<T> {
  return guards.run(guard, work);
}

/** Throws if the work that calls it may no longer write. */
export function passFence(): void {
  guards.getStore()?.();
}

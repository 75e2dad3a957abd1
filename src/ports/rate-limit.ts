/** A service takes this many calls in any `interval`, in milliseconds, from all its callers together. */
export interface RateLimit {
  /** What the limit applies to, as a person would say it. Calls with the same name share the limit. */
  name: string;
  calls: number;
  interval: number;
}

export interface Turns {
  /** Returns when one call may be made. It throws only if `signal` aborts. */
  waitForTurn(limit: RateLimit, signal?: AbortSignal): Promise<void>;
}

import parse from 'parse-duration';

const WELL_FORMED =
  /^(?:\d+(?:\.\d+)?\s*(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)\s*)+$/i;

/** Milliseconds. A bare number other than 0 is refused, since it could mean any unit. */
export function parseDuration(text: string): number | undefined {
  if (text.trim() === '0') return 0;
  return WELL_FORMED.test(text.trim()) ? (parse(text.toLowerCase()) ?? undefined) : undefined;
}

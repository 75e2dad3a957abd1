import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { textOf, type Tracked } from '../../domain/estate/tracked.js';
import type { Presence } from '../../domain/watch/feed.js';

/** The file of a `local` provider's resource. A relative one is in a checkout, which no apply has touched. */
export function fileOf({ type, values }: Tracked): string | undefined {
  const file = textOf(values, 'filename');
  return /^local_(?:sensitive_)?file$/.test(type) && isAbsolute(file) ? file : undefined;
}

export function presenceOfFile(file: string): Promise<Presence> {
  return stat(file).then(
    () => 'exists',
    (error: unknown) => ((error as NodeJS.ErrnoException).code === 'ENOENT' ? 'gone' : 'unknown'),
  );
}

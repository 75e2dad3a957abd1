import type { z } from 'zod';
import { SECOND } from '../../../domain/time.js';
import { StoreFailure, type BlobStore } from '../../../ports/store.js';
import { sha256 } from '../digest-key.js';

export const LIMITS_FOLDER = 'limits';
/** The store's own time limit is minutes, which suits a large plan and not a file that others are waiting on. */
const LONGEST_UPDATE = 5 * SECOND;

/** The store through which workers share their limits, and where to say that it has failed. */
export interface Sharing {
  blobs: BlobStore;
  warn: (message: string) => void;
}

/**
 * A small file through which workers share one limit. It is no record: each worker knows its own part and writes it
 * again, so a file that is missing or damaged reads as empty.
 */
export class LimitFile<Entry> {
  private readonly key: string;

  constructor(
    private readonly blobs: BlobStore,
    private readonly entry: z.ZodType<Entry>,
    kind: string,
    subject: string,
  ) {
    this.key = `${LIMITS_FOLDER}/${kind}-${sha256(subject).slice(0, 20)}`;
  }

  /** A conditional write, which is left out if nothing changed. `edit` may run again. Returns what the file then holds. */
  async update(edit: (saved: Entry[]) => Entry[]): Promise<Entry[]> {
    let entries: Entry[] = [];
    let isLate = false;
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        isLate = true;
        reject(new StoreFailure(`The store ${this.blobs.location} did not answer in time.`));
      }, LONGEST_UPDATE);
    });
    const updating = this.blobs.update(this.key, (bytes) => {
      if (isLate) return undefined;
      const saved = this.parse(bytes);
      entries = edit(saved);
      const text = JSON.stringify(entries);
      return text === JSON.stringify(saved) ? undefined : text;
    });
    await Promise.race([updating, late]).finally(() => {
      clearTimeout(timer);
    });
    return entries;
  }

  private parse(bytes: Buffer | undefined): Entry[] {
    try {
      return (JSON.parse(bytes?.toString() ?? '[]') as unknown[]).map((entry) => this.entry.parse(entry));
    } catch {
      return [];
    }
  }
}

/**
 * How long texts in a file have been there, by this process's own steady clock. That is never more than their true age,
 * so no two machines have to agree on the time.
 */
export class Sightings {
  private since = new Map<string, number>();

  /** Forgets every other text. */
  see(texts: string[]): void {
    this.since = new Map(texts.map((text) => [text, this.since.get(text) ?? performance.now()]));
  }

  ageOf(text: string): number {
    const now = performance.now();
    return now - (this.since.get(text) ?? now);
  }
}

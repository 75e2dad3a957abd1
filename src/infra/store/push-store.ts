import { createHash } from 'node:crypto';
import type { KeptWrite } from '../../domain/attribution/pushed.js';
import { embeddedJson } from '../../domain/json.js';
import { byText } from '../../domain/lists.js';
import { instant, latest } from '../../domain/time.js';
import type { Listening } from '../../domain/watch/listening.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { DamagedCiphertext } from './keyring.js';
import { LISTENERS, PUSHED, PUSHED_KEPT_FOR } from './layout.js';
import { skipUnreadable } from './parse.js';
import { KEPT_WRITES } from './shapes.js';

/** The file is written whole for each batch, so only the newest writes that fit in this many characters are kept. */
const LARGEST_FILE = 1_000_000;

const pushedWritesOf = (environment: string): string => `${PUSHED}/${environment}.json`;

const listeningFile = (address: string): string =>
  `${LISTENERS}/${createHash('sha256').update(address).digest('hex').slice(0, 32)}.json`;

/** Damage loses only what the log will show anyway. It is not copied aside as a document's is, since it holds secrets. */
function parseWrites(bytes: Buffer | undefined): KeptWrite[] {
  const stored = embeddedJson(bytes?.toString());
  return KEPT_WRITES.safeParse(stored).success ? (stored as unknown as KeptWrite[]) : [];
}

function newestThatFit(writes: KeptWrite[]): KeptWrite[] {
  const since = instant(Date.now() - PUSHED_KEPT_FOR);
  let size = 0;
  return [...new Map(writes.map((write) => [write.id, write])).values()]
    .sort(byText(({ time }) => time))
    .reverse()
    .filter((write) => write.time >= since && (size += JSON.stringify(write).length) <= LARGEST_FILE);
}

/** What the event queues leave in the store: each environment's pushed writes, and how the listening goes. */
export class PushStore {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  /** The recent pushed writes to an environment's resources, newest first. */
  async writes(environment: string): Promise<KeptWrite[]> {
    const bytes = await this.blobs.read(pushedWritesOf(environment)).catch((error: unknown) => {
      if (!(error instanceof DamagedCiphertext)) throw error;
      return undefined;
    });
    return parseWrites(bytes);
  }

  async keepWrites(environment: string, writes: KeptWrite[]): Promise<void> {
    const key = pushedWritesOf(environment);
    const add = (bytes: Buffer | undefined): string | undefined => {
      const kept = parseWrites(bytes);
      const ids = new Set(kept.map(({ id }) => id));
      const added = writes.filter(({ id }) => !ids.has(id));
      return added.length ? JSON.stringify(newestThatFit([...kept.reverse(), ...added])) : undefined;
    };
    try {
      await this.blobs.update(key, add);
    } catch (error) {
      if (!(error instanceof DamagedCiphertext)) throw error;
      await this.blobs.write(key, JSON.stringify(newestThatFit(writes)));
    }
  }

  listening(address: string): Promise<Listening | undefined> {
    return this.documents.read<Listening>(listeningFile(address)).catch(skipUnreadable);
  }

  /** Keeps the later of each time, since another worker may have been sent the last message. */
  noteListening(listening: Listening): Promise<void> {
    return this.documents.updateOrReplace<Listening>(listeningFile(listening.address), (saved) => {
      const lastOf = (name: 'lastEventAt' | 'lastForeignAt'): Listening[typeof name] =>
        latest([saved?.[name], listening[name]]) ?? null;
      return { ...listening, lastEventAt: lastOf('lastEventAt'), lastForeignAt: lastOf('lastForeignAt') };
    });
  }
}

import { createHash } from 'node:crypto';
import type { SignedIn } from '../../domain/cases/deciders.js';
import type { Access, Fleet } from '../../ports/environment.js';
import type { DigestKey } from './digest-key.js';
import type { Documents } from './documents.js';

const KEY = 'access.json';

/** Each environment's own `access`, as the configuration last had it. */
export type LastAccess = ReadonlyMap<string, Access>;

interface Kept {
  environments: Record<string, Access>;
}

/** Each environment's `access`, so that its record does not open to others when it leaves the configuration. */
export class AccessLists {
  constructor(
    private readonly documents: Documents,
    private readonly key: DigestKey,
  ) {}

  async read(): Promise<LastAccess> {
    return new Map(Object.entries((await this.documents.read<Kept>(KEY))?.environments ?? {}));
  }

  /** Saves each configured environment's lists. Those of the other environments stay as they were. */
  sync({ environments }: Fleet): Promise<void> {
    const current = Object.fromEntries([...environments].map(([name, { access }]) => [name, access]));
    return this.documents.update<Kept>(KEY, async (kept) => {
      if (!kept) await this.key.confirm();
      const merged = { ...kept?.environments, ...current };
      return JSON.stringify(merged) === JSON.stringify(kept?.environments) ? undefined : { environments: merged };
    });
  }
}

type Id = Pick<SignedIn, 'issuer' | 'subject'>;

function keyOf({ issuer, subject }: Id): string {
  const hash = createHash('sha256').update(JSON.stringify([issuer, subject]));
  return `people/${hash.digest('hex')}.json`;
}

/** Everybody who has signed in to the console, in a browser or by device code. No program does that, so it tells people from programs. */
export class People {
  constructor(private readonly documents: Documents) {}

  async nameOf(id: Id): Promise<string | undefined> {
    return (await this.documents.read<{ name: string }>(keyOf(id)))?.name;
  }

  remember({ issuer, subject }: Id, name: string): Promise<void> {
    return this.documents.write(keyOf({ issuer, subject }), { issuer, subject, name });
  }
}

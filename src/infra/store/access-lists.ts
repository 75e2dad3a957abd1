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

  /** Those that the configuration does not have stay as they were. */
  sync({ environments }: Fleet): Promise<void> {
    const current = Object.fromEntries([...environments].map(([name, { access }]) => [name, access]));
    return this.documents.update<Kept>(KEY, async (kept) => {
      if (!kept) await this.key.confirm();
      const merged = { ...kept?.environments, ...current };
      return JSON.stringify(merged) === JSON.stringify(kept?.environments) ? undefined : { environments: merged };
    });
  }
}

import { accessOf } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { unique } from '../../domain/lists.js';
import type { Identity } from './identity.js';
import { messageOf } from '../../domain/errors.js';
import type { Snapshot } from '../../operator/fleet/fleet.js';
import type { LastAccess } from '../../infra/store/access-lists.js';

export interface User {
  name: string;
  groups: string[];
  /** Of one who has signed in. */
  identity?: Identity;
  /** `local`: anybody at this machine, where there is no sign-in. `scraper`: the holder of the metrics token. */
  via: 'local' | 'session' | 'token' | 'scraper';
  /** What this user's forms have to carry. */
  csrf: string;
}

export type Role = 'approver' | 'viewer';

const ANYBODY = '*';

export function roleIn(config: Config, { via, groups }: User, environment: string, last: LastAccess): Role | null {
  if (via === 'local') return 'approver';
  if (via === 'scraper') return 'viewer';
  const { approvers = [], viewers = [] } = accessOf(config, environment, last) ?? {};
  const isIn = (wanted: string[]): boolean => wanted.some((one) => one === ANYBODY || groups.includes(one));
  return isIn(approvers) ? 'approver' : isIn(viewers) ? 'viewer' : null;
}

export function groupsNamedIn({ console: { access }, environments }: Config, last: LastAccess): string[] {
  const all = [access, ...[...environments.values()].map((environment) => environment.access), ...last.values()];
  return unique(all.flatMap(({ viewers = [], approvers = [] }) => [...viewers, ...approvers]));
}

/** The lists of the environments that have left the configuration. Without them, nobody has a role there. */
export class FormerAccess {
  private readonly bySnapshot = new WeakMap<Snapshot, Promise<LastAccess>>();
  private synced: Config | undefined;
  private lastProblem: string | undefined;

  constructor(private readonly warn: (message: string) => void) {}

  of(snapshot: Snapshot): Promise<LastAccess> {
    const lists = this.bySnapshot.get(snapshot) ?? this.read(snapshot);
    this.bySnapshot.set(snapshot, lists);
    return lists;
  }

  private async read({ config, names, operator: { store } }: Snapshot): Promise<LastAccess> {
    try {
      // Workers do this too, but none may be running.
      if (config !== this.synced) await store.access.sync(config);
      this.synced = config;
      return names.every((name) => config.environments.has(name)) ? new Map() : await store.access.read();
    } catch (error) {
      const problem = `The access lists in the store cannot be used: ${messageOf(error)}`;
      if (problem !== this.lastProblem) this.warn(problem);
      this.lastProblem = problem;
      return new Map();
    }
  }
}

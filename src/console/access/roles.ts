import { ANYBODY } from '../../config/access.js';
import { findAccess } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { messageOf } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import type { LastAccess } from '../../infra/store/access-lists.js';
import type { FleetSnapshot } from '../../operator/fleet/fleet.js';
import type { Identity } from './identity.js';

export interface User {
  name: string;
  groups: string[];
  /** Where nobody signs in: the name that was last typed into a form in this browser. */
  typedName?: string;
  /** Set if the user has signed in. */
  identity?: Identity;
  /** `local` is anybody on this machine, when there is no sign-in. `scraper` is the holder of the metrics token. */
  via: 'local' | 'session' | 'token' | 'scraper';
  /** Set if anybody can sign in at the provider. Such a user has a role only through a group. */
  mayBeStranger?: boolean;
  /** The token that this user's forms have to carry. */
  csrf: string;
}

export type Role = 'approver' | 'viewer';

export function roleIn(config: Config, user: User, environment: string, last: LastAccess): Role | null {
  const { via, groups, mayBeStranger } = user;
  if (via === 'local') return 'approver';
  if (via === 'scraper') return 'viewer';
  const { approvers = [], viewers = [] } = findAccess(config, environment, last) ?? {};
  const isIn = (wanted: string[]): boolean =>
    wanted.some((group) => (group === ANYBODY ? !mayBeStranger : groups.includes(group)));
  return isIn(approvers) ? 'approver' : isIn(viewers) ? 'viewer' : null;
}

export function groupsNamedIn({ console: { access }, environments }: Config, last: LastAccess): string[] {
  const all = [access, ...[...environments.values()].map((environment) => environment.access), ...last.values()];
  return unique(all.flatMap(({ viewers = [], approvers = [] }) => [...viewers, ...approvers]));
}

/**
 * Reads the last access lists of environments that were removed from the configuration. Without those lists, nobody
 * could close their cases.
 */
export class FormerAccess {
  private readonly bySnapshot = new WeakMap<FleetSnapshot, Promise<LastAccess>>();
  private synced: Config | undefined;
  private lastProblem: string | undefined;

  constructor(private readonly warn: (message: string) => void) {}

  lists(snapshot: FleetSnapshot): Promise<LastAccess> {
    const lists = this.bySnapshot.get(snapshot) ?? this.read(snapshot);
    this.bySnapshot.set(snapshot, lists);
    return lists;
  }

  private async read({ config, names, operator: { store } }: FleetSnapshot): Promise<LastAccess> {
    try {
      // Workers sync the lists too, but it may be that no worker is running.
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

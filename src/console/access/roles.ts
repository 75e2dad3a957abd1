import { accessOf, type LastAccess } from '../../config/access.js';
import type { Config } from '../../config/schema.js';
import { unique } from '../../domain/lists.js';
import type { Identity } from './identity.js';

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

import type { Context } from 'hono';
import type { Decider } from '../domain/cases/deciders.js';
import { NotFound } from '../domain/errors.js';
import { cutText } from '../domain/text.js';
import type { LastAccess } from '../infra/store/access-lists.js';
import type { EnvironmentView, FleetSnapshot } from '../operator/fleet/fleet.js';
import { FleetIndex } from '../operator/fleet/search.js';
import type { Access } from '../ports/environment.js';
import { resolveDecider } from './access/identity.js';
import { roleIn, type Role, type User } from './access/roles.js';
import type { Typed } from './forms.js';
import { Problem } from './problem.js';
import type { Services } from './services.js';

export interface Site {
  Variables: { visit: Visit; typed?: Typed };
}

export type SiteContext = Context<Site>;

/** Users in the same groups see the same rows, so they share an index. */
const indexes = new WeakMap<FleetSnapshot, Map<string, FleetIndex>>();

/**
 * One request's view of the fleet. Routes reach an environment only through this class, so no route can skip the access
 * check.
 */
export class Visit {
  constructor(
    readonly services: Services,
    readonly user: User,
    readonly snapshot: FleetSnapshot,
    private readonly lastAccess: LastAccess,
    /** The form that this request posted. */
    readonly typed?: Typed,
  ) {}

  /** The name and identity that this user's decisions are recorded under. */
  async decider(): Promise<Decider> {
    const { user, snapshot } = this;
    if (!user.identity) return { actor: user.name, signedIn: null };
    return resolveDecider(snapshot.operator.store.people, user, user.identity);
  }

  get index(): FleetIndex {
    const known = indexes.get(this.snapshot) ?? new Map<string, FleetIndex>();
    const key = JSON.stringify([this.user.via, this.user.groups]);
    const index = known.get(key) ?? new FleetIndex(this.snapshot.rows.filter((row) => this.roleIn(row.environment)));
    indexes.set(this.snapshot, known.set(key, index));
    return index;
  }

  /** The environments that the user may see, or just `only` if it is given. */
  names(only?: string): string[] {
    return only ? [this.resolve(only)] : this.snapshot.names.filter((name) => this.roleIn(name));
  }

  roleIn(environment: string): Role | null {
    return roleIn(this.snapshot.config, this.user, environment, this.lastAccess);
  }

  /** `access` stands in for the lists of something that is not an environment, such as a glob. */
  maySee(name: string, access?: Access): boolean {
    return roleIn(this.snapshot.config, this.user, name, access ? new Map([[name, access]]) : this.lastAccess) !== null;
  }

  /** Resolves a typed name. An environment that the user may not see gets the same 404 as a missing environment. */
  resolve(typed: string): string {
    const { config, names } = this.snapshot;
    const name = config.environments.has(typed)
      ? typed
      : names.find((name) => name.toLowerCase() === typed.toLowerCase());
    if (name !== undefined && this.roleIn(name)) return name;
    throw new NotFound(`There is no environment "${cutText(typed, 100)}" that you may see.`);
  }

  /** `actor` is the name that the user's decisions are recorded under, which a token may not have in it. */
  resolveToDecide(typed: string, actor = this.user.name): string {
    const name = this.resolve(typed);
    if (this.roleIn(name) === 'approver') return name;
    throw new Problem(403, `${actor} may view ${name}, but is not one of its approvers.`);
  }

  environment(typed: string): Promise<EnvironmentView> {
    return this.services.fleet.environment(this.snapshot, this.resolve(typed));
  }
}

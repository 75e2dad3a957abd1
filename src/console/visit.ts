import type { Context } from 'hono';
import type { Decider } from '../domain/cases/deciders.js';
import { NotFound } from '../domain/errors.js';
import { cutText } from '../domain/text.js';
import type { LastAccess } from '../infra/store/access-lists.js';
import type { EnvironmentView, FleetSnapshot } from '../operator/fleet/fleet.js';
import type { FleetRow } from '../operator/fleet/row.js';
import { FleetIndex } from '../operator/fleet/search.js';
import type { Access } from '../ports/environment.js';
import { Concealer } from './access/conceal.js';
import { resolveDecider } from './access/identity.js';
import { roleIn, type Role, type User } from './access/roles.js';
import type { Typed } from './forms.js';
import { Problem } from './problem.js';
import type { Services } from './services.js';

export interface Site {
  Variables: { visit: Visit; typed?: Typed };
}

export type SiteContext = Context<Site>;

interface Sight {
  concealer: Concealer;
  index?: FleetIndex;
}

/** Users in the same groups see the same environments, so they share what is worked out from that. */
const sights = new WeakMap<FleetSnapshot, Map<string, Sight>>();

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

  private get sight(): Sight {
    const { snapshot, user } = this;
    const known = sights.get(snapshot) ?? new Map<string, Sight>();
    const key = JSON.stringify([user.via, user.groups, user.mayBeStranger]);
    const sight = known.get(key) ?? {
      concealer: new Concealer(new Set(snapshot.names.filter((name) => !this.roleIn(name)))),
    };
    sights.set(snapshot, known.set(key, sight));
    return sight;
  }

  get index(): FleetIndex {
    const rows = (): FleetRow[] => this.snapshot.rows.filter((row) => this.roleIn(row.environment));
    return (this.sight.index ??= new FleetIndex(this.conceal(rows())));
  }

  /** Takes out what names an environment that the user may not see. Whatever a route has read goes through this. */
  conceal<T>(value: T): T {
    return this.sight.concealer.conceal(value);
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

  async environment(typed: string): Promise<EnvironmentView> {
    const view = await this.services.fleet.environment(this.snapshot, this.resolve(typed));
    return { ...view, row: this.conceal(view.row) };
  }
}

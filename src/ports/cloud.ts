import type { AuditLog } from '../domain/attribution/audit-log.js';
import type { LogApi } from '../domain/attribution/log-rate.js';
import type { ProviderRules } from '../domain/cloud-rules.js';
import type { Inventory } from '../domain/estate/contents.js';
import type { PlaceInventory } from '../domain/estate/scope-listing.js';
import type { NamedResource, Tracked } from '../domain/estate/tracked.js';
import type { PlanIdentity } from '../domain/findings/report.js';
import type { StateLocation } from '../domain/fixes/state-point.js';
import type { Json, JsonObject } from '../domain/json.js';
import type { MemberLister } from '../domain/members/member.js';
import type { PriceCache, PriceList } from '../domain/price/price-list.js';
import type { LogFeeds } from '../domain/watch/feed.js';
import type { Scope } from '../domain/watch/scope.js';
import type { SavedLogFormat } from '../infra/files/saved-log.js';
import type { CloudVariables, Variables } from '../infra/process/environment.js';
import type { CloudLocation } from '../infra/store/cloud-store.js';
import type { Environment } from './environment.js';
import type { LogIndex } from './log-index.js';
import type { NamedQueue } from './event-queue.js';
import type { Module } from './module.js';
import type { PolicyWriter } from './policy.js';
import type { Turns } from './rate-limit.js';
import type { PreparedRoot, RootContents, SignInSettings } from './root.js';

export interface StateRequest {
  location: StateLocation;
  /** The backend's settings, which may hold secrets. */
  config: Json | undefined;
  bytes: number;
}

export interface StateStart {
  /** Null where no versions are kept. */
  version: string | null;
  /** The first bytes of the state, not redacted. */
  start: string;
}

/** One cloud, as one environment's identity sees it. Opening a cloud makes no call. */
export interface Cloud {
  readonly name: string;
  /** The providers and backends that sign in to this cloud. */
  readonly users: string[];
  readonly log: AuditLog;
  readonly inventory: Inventory;
  readonly feeds: LogFeeds;
  readonly listMembers: MemberLister;
  /** `settings` is the configuration's `prices` section. */
  priceList(settings: object, cache: PriceCache): PriceList;
  /** Throws a `CheckFailure` that gives the fix, if the plan must not run with this identity. */
  examineIdentity(settings: SignInSettings[], signal?: AbortSignal): Promise<PlanIdentity>;
  /** Picks this cloud's resources from a state, and gives each the names by which the cloud knows it. */
  nameResources(state: Tracked[], signal?: AbortSignal): Promise<NamedResource[]>;
  /** The first bytes of a state and their version, from one read. Throws a `UserError` that says why not. */
  readStateStart(request: StateRequest, signal: AbortSignal): Promise<StateStart>;
  /**
   * Undefined while the state is not locked. Otherwise the JSON that the engine stored with the lock, which may be
   * empty. It writes nothing, and throws a `UserError` if it cannot tell.
   */
  readStateLock(request: Omit<StateRequest, 'bytes'>, signal: AbortSignal): Promise<string | undefined>;
  /**
   * The cloud's own inventories of the places that a scope names. `indexed` are the feeds of the state's resources, in
   * every cloud. It calls nothing if the scope names no place here, and throws a `UserError` if it cannot sign in.
   */
  inventoriesOf(scope: Scope, indexed: string[], signal?: AbortSignal): Promise<PlaceInventory[]>;
  /** The key under which a state's index would have a listed resource. */
  keyOf(id: string): string;
  /** For `doctor`. Throws a `UserError` that gives the fix. */
  describeLogAccess(): Promise<string>;
  /** For `doctor`. Left out if the environment reads its log from files. */
  readonly logApi?: LogApi;
  /** For `doctor`: the setting that names the log's files, such as `aws.trail`. Left out if it is not set. */
  readonly logFilesKey?: string;
}

/** The clouds that a root's providers and backend sign in to, each with what the code says about that. */
export function cloudsUsedBy(root: PreparedRoot, clouds: Cloud[]): { cloud: Cloud; settings: SignInSettings[] }[] {
  return clouds
    .map((cloud) => ({ cloud, settings: root.signIn.filter(({ user }) => cloud.users.includes(user)) }))
    .filter(({ cloud, settings }) => settings.length || root.providers.some((name) => cloud.users.includes(name)));
}

/** `variables` are the plan's. `isolated` means that the environment has an identity of its own, for any cloud. */
export type CloudFactory = (environment: Environment, variables: Variables, isolated: boolean) => Cloud;

/** A list of a cloud's resources that a person saved to a file, for `inspect` and `guard`. */
export interface SavedInventory extends Inventory {
  /** The cloud's name, as a person writes it. */
  cloud: string;
  nameResources(state: Tracked[]): NamedResource[];
}

/** What a command knows when it has no configuration and no store, and wants prices. */
export interface PriceRequest {
  /** The resource types to be priced. */
  types: string[];
  /** The configuration's `prices` section. */
  settings: object;
  variables: Variables;
  cache: PriceCache;
}

/**
 * The descriptor of a cloud. Only `id` and `rules` are required. Whatever needs a part that is left out is reported as
 * not checked. The `id` is the cloud's key in an environment's `identity`.
 */
export interface CloudModule extends Omit<Module, 'schema'>, Partial<Pick<Module, 'schema'>> {
  rules: ProviderRules;
  /** The names of its providers. If the cloud has no `load`, a check of a root that uses one says what it left out. */
  providers?: string[];
  /** The lists of `scope` that `init` proposes for a root with this code. */
  proposeScope?(contents: RootContents): JsonObject | undefined;
  /** The patterns of the worker's variables that the cloud's providers read, and that a plan therefore inherits. */
  inheritedVariables?: string[];
  /** The cloud's `identity` settings as one line of YAML, which `init` writes as a comment. */
  identityExample?: string;
  /** How a plan is given the environment's own identity. */
  variables?: CloudVariables;
  /** The account or subscription that an environment plans in, as far as the configuration says. */
  account?(environment: Environment): string | undefined;
  /** Loads what calls the cloud: its audit log, inventory, prices and identity check. Its rate-limited calls wait for `turns`. */
  load?(turns: Turns, logs?: LogIndex): Promise<CloudFactory>;
  /** The queues to which the cloud pushes the events of an environment's logs. */
  eventQueues?(environment: Environment): NamedQueue[];
  /** Loads what `policy` uses to write the least rights for a root. */
  loadPolicyWriter?: () => Promise<PolicyWriter>;
  /** Loads the reader of `--audit-log` files. */
  loadSavedLog?(): Promise<SavedLogFormat>;
  /** Reads an `--inventory` file. Throws a `UserError` if the file is not this cloud's. */
  readSavedInventory?(path: string): Promise<SavedInventory>;
  /** Gives undefined if none of the types is worth loading an SDK for. */
  loadPriceList?(request: PriceRequest): Promise<PriceList | undefined>;
  /** How driftwarden's own store is kept in this cloud. `form` shows a person the URLs that `parse` takes. */
  store?: { form: string; parse(url: string): CloudLocation | undefined };
}

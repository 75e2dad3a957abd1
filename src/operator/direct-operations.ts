import { userInfo } from 'node:os';
import { resolveName } from '../config/load.js';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import type { Values } from '../domain/cases/overrides.js';
import { parseFilter, type TypedFilter } from '../domain/cases/selection.js';
import type { Report } from '../domain/findings/report.js';
import type { Access } from '../ports/environment.js';
import { listApproved, matchApproved, type ApprovedView, type PlanAnswer, type PlanQuestion } from './approved.js';
import type { Batch, CaseResult } from './batch.js';
import { commandLine, isPreparing, showCase, type CaseView } from './case-view.js';
import { readCheckProgress, type CheckProgress, type Depth } from './check.js';
import { decideMany } from './decide-many.js';
import { readInbox, type Inbox } from './inbox.js';
import type { Configured, Operations } from './operations.js';
import type { Operator } from './operator.js';
import { overrideValues } from './parameters.js';
import { isListing, pickImports, requestListing, type ImportPick, type PickResult } from './picks.js';
import type { RollbackView } from './rollback.js';
import { environmentStatus, fleetStatus, type FleetStatus, type OperatorStatus } from './status.js';
import { readUnmanaged, type UnmanagedView } from './unmanaged.js';

/** Somebody who asks through the console. */
export interface RemoteUser {
  /** The console's address, which the commands that are printed for this user name. */
  server: string;
  /** `access` is given for a glob, which is not an environment. */
  maySee: (environment: string, access?: Access) => boolean;
}

/** Works on Temporal and the store: for a command that can reach them, and for the console when it answers one. */
export class DirectOperations implements Operations {
  readonly pollInterval = 250;
  private readonly maySee: RemoteUser['maySee'];

  constructor(
    private readonly operator: Operator,
    private readonly user?: RemoteUser,
  ) {
    this.maySee = user?.maySee ?? (() => true);
  }

  command(...words: string[]): string {
    return commandLine(this.operator, this.user?.server)(...words);
  }

  actor(stated: string | undefined): Promise<string> {
    return Promise.resolve(stated ?? userInfo().username);
  }

  environmentName(typed: string): Promise<string> {
    return this.operator.environmentName(typed);
  }

  configured(): Promise<Configured> {
    const { environments, globs } = this.operator.config;
    return Promise.resolve({
      names: [...environments.keys()].filter((name) => this.maySee(name)),
      globs: globs
        .filter(({ key, source, problems }) => problems.length && this.maySee(key, source.access))
        .map(({ key, problems }) => ({ key, problems })),
    });
  }

  fleetStatus(): Promise<FleetStatus> {
    return fleetStatus(this.operator, this.maySee);
  }

  status(environment: string): Promise<OperatorStatus> {
    return environmentStatus(this.operator, environment, this.maySee);
  }

  showCase(environment: string, id: string): Promise<CaseView> {
    return showCase(this.operator, environment, id, this.user?.server);
  }

  isPreparing(environment: string, id: string): Promise<boolean> {
    return isPreparing(this.operator, environment, id);
  }

  async rollback(environment: string, id: string): Promise<RollbackView> {
    // Loaded only here, so that `status` starts quickly.
    const { describeRollback } = await import('./rollback.js');
    return describeRollback(this.operator, environment, id, this.user?.server);
  }

  approved(environment: string): Promise<ApprovedView> {
    return listApproved(this.operator, environment);
  }

  matchApproved(environment: string, question: PlanQuestion): Promise<PlanAnswer> {
    return matchApproved(this.operator, environment, question);
  }

  checkProgress(environment: string, number: number, depth: Depth): Promise<CheckProgress> {
    return readCheckProgress(this.operator, environment, number, depth);
  }

  async report(environment: string, checkId: string): Promise<Report & { evidence: string }> {
    const { store } = this.operator;
    return { ...(await store.report({ environment, checkId })), evidence: store.locateCheck({ environment, checkId }) };
  }

  overrideValues(environment: string, settings: { name: string; value: string }[]): Promise<Values> {
    return overrideValues(this.operator, environment, settings);
  }

  send<Name extends MessageName>(environment: string, name: Name, payload: Messages[Name]): Promise<Reply> {
    return this.operator.send(environment, name, payload);
  }

  async inbox(typed: TypedFilter): Promise<Inbox> {
    const { operator } = this;
    const filter = parseFilter(typed, Date.now());
    const names = (await operator.environmentNames()).filter((name) => this.maySee(name));
    return readInbox(operator.store, names, (name) => operator.savedState(name), filter);
  }

  async unmanaged(environment?: string): Promise<UnmanagedView> {
    const { store, config } = this.operator;
    return readUnmanaged(store, config, environment ? [environment] : (await this.configured()).names);
  }

  async requestListing(environments: string[]): Promise<string[]> {
    await requestListing(this.operator, environments);
    return environments;
  }

  async isListing(environment?: string): Promise<boolean> {
    return isListing(this.operator, environment ? [environment] : (await this.configured()).names);
  }

  pickImports(environment: string, pick: ImportPick, actor: string): Promise<PickResult> {
    return pickImports(this.operator, environment, pick, { actor, signedIn: null });
  }

  async decideMany(batch: Batch): Promise<CaseResult[]> {
    const names = await this.operator.environmentNames();
    return decideMany(this.operator, { resolve: (typed) => resolveName(typed, names) }, batch);
  }
}

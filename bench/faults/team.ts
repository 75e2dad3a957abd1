import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../sandbox/processes.js';
import { Repository } from '../../sandbox/repository.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import type { Case } from '../../src/domain/cases/case.js';
import type { EnvironmentState } from '../../src/domain/cases/state.js';
import { embeddedJson } from '../../src/domain/json.js';
import type { Estate, HandEdit } from './estates.js';
import type { Drift, Inquiry } from './evidence.js';
import { People } from './people.js';
import type { Random } from './random.js';
import type { World } from './world.js';

/** What the team does once the fix has its pull request. `overwrite` undoes the edit, as a pipeline would. */
export type Plot = 'merge' | 'overwrite' | 'reject';

const LOOK_EVERY = 1000;
const ASK_AGAIN_AFTER = 2000;

const BLANK_STATE = { version: 4, terraform_version: '1.0.0', serial: 1, lineage: 'probe', outputs: {}, resources: [] };

/** An engine reads its state even before it has the lock, but this only while it plans. */
const probe = (address: string): string =>
  `data "terraform_remote_state" "probe" {\n  backend = "http"\n  config  = { address = "${address}" }\n}\n`;

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** One environment's estate, and the people who take it round from drift to the end of a reconcile. */
export class Team {
  readonly drifts: Drift[] = [];
  readonly people: People;
  /** When the configuration was pointed at another state. */
  readonly repointed: number[] = [];
  readonly inquiries: Inquiry[] = [];
  readonly verdictsSeen: Record<string, string> = {};
  /** What the store last showed. Nothing while it is away, or the checkpoint is damaged. */
  state: EnvironmentState | undefined;
  locksFreed = 0;
  private readonly repository: Repository;
  private readonly done = new Set<string>();

  constructor(
    private readonly world: World,
    readonly name: string,
    readonly estate: Estate,
    private readonly random: Random,
  ) {
    this.repository = new Repository(world.machine, name);
    this.people = new People(world.client, name);
  }

  get hasRoundsLeft(): boolean {
    return this.drifts.length < this.estate.rounds;
  }

  get openCase(): string {
    return this.state?.cases.find(({ ending }) => !ending)?.id ?? 'none';
  }

  async setUp(): Promise<void> {
    const { name, repository, world, estate } = this;
    repository.commit({
      'root/backend.tf': StateBackend.block(world.stateOrigin, name),
      'root/probe.tf': probe(`${world.stateOrigin}/${name}-probe`),
      'root/main.tf': estate.code,
      'empty/backend.tf': StateBackend.block(world.stateOrigin, `${name}-empty`),
    });
    world.backend.states.set(`${name}-probe`, JSON.stringify(BLANK_STATE));
    const { env, settings } = await estate.start();
    world.ownSettings.set(name, settings);
    await repository.engine({ directory: 'root' }, 'init', '-input=false');
    repository.commit({}, 'Lock the providers');
    await repository.engine({ directory: 'root', env }, 'apply', '-auto-approve', '-input=false');
  }

  /** What a first check finds undeclared counts as older than driftwarden, so it comes before any edit or fault. */
  async checkFirst(): Promise<void> {
    const ask = async (): Promise<boolean> => !!(await this.people.update({ name: 'verify', payload: {} }));
    const check = await until(`the first check of ${this.name}`, async () => {
      await this.once('first check', ask);
      return (await this.look())?.lastCheck;
    });
    if (check.verdict !== 'clean') throw new Error(`${this.name} is not clean at first: ${JSON.stringify(check)}`);
  }

  /** Makes an edit by hand, and follows that until the reconcile has ended or `signal` aborts. */
  async round(plot: Plot, signal: AbortSignal): Promise<void> {
    const index = this.drifts.length;
    const drift = { ...(await this.estate.edit(index)), from: Date.now() };
    this.drifts.push(drift);
    while (!signal.aborted) {
      await sleep(LOOK_EVERY);
      const state = await this.look();
      const { lastCheck, reconcile, cases = [] } = state ?? {};
      const open = cases.filter(({ ending, kind }) => !ending && kind !== 'failing');
      const isSeenCured =
        lastCheck?.verdict === 'clean' && Date.parse(lastCheck.startedAt) > (drift.cure?.at ?? Infinity);
      if (isSeenCured && !reconcile) {
        drift.isSettled = true;
        return;
      }
      this.freeLock(lastCheck?.error?.message ?? '');
      for (const driftCase of open) await this.attend(driftCase, drift, plot);
      const isUnknown = lastCheck?.verdict === 'unknown';
      if (isUnknown && Date.now() < Date.parse(lastCheck.finishedAt) + ASK_AGAIN_AFTER) continue;
      const isHeld = isUnknown || open.some(({ fix }) => fix?.outcome === 'failed');
      if (isHeld || (drift.cure ? !isSeenCured : !open.some(({ present }) => present))) {
        const ask = async (): Promise<boolean> => !!(await this.people.update({ name: 'verify', payload: {} }));
        if (this.world.edits.get(this.name) && (state || !index))
          await this.once(`verify ${lastCheck?.id ?? ''} ${index} ${drift.cure?.by ?? ''}`, ask);
      }
    }
  }

  private async look(): Promise<EnvironmentState | undefined> {
    const bytes = await this.world.files.read(`environments/${this.name}/checkpoint.json`);
    const state = embeddedJson(String(bytes)) as Partial<EnvironmentState> | undefined;
    if (state?.lastCheck) this.verdictsSeen[state.lastCheck.id] = state.lastCheck.verdict;
    return (this.state = state?.cases && (state as EnvironmentState));
  }

  private async attend(driftCase: Case, drift: Drift & HandEdit, plot: Plot): Promise<void> {
    const { id, digest, approval, present, rejection, waitingSince } = driftCase;
    const decide = (name: string, fields: object): Promise<void> =>
      this.once(`${name} ${id} ${waitingSince}`, () =>
        this.people.decide(name, { case: id, ...fields }, this.random.pick(['signal', 'signal', 'update'])),
      );
    if (!present) return decide('note', { text: 'we know why' });
    if (drift.cure) return;
    const path = rejection || drift.isUndeclared ? 'revert-live' : 'update-code';
    const terms = { path, digest, reason: 'agreed', caller: 'a clean-up job', acceptCost: true };
    if (!approval) return decide('approve', terms);
    const { issues, pulls } = this.world.github;
    // A reconcile that ends while GitHub refuses its issue gets none, so the team waits to be told.
    if (!issues.some(({ labels }) => labels.includes(`drift:${this.name}`))) return;
    const pull = pulls.find(({ head, state }) => state === 'open' && head === driftCase.fix?.branch);
    if (approval.path === 'revert-live' || (pull && plot === 'overwrite')) {
      drift.cure = { by: 'revert-live', at: Date.now() };
      await drift.undo();
    } else if (pull && plot === 'reject') {
      await decide('reject', { reason: 'it was right as it was' });
    } else if (pull) {
      drift.cure = { by: 'update-code', at: Date.now() };
      this.repository.merge(pull.head);
      pull.state = 'merged';
    }
  }

  /** As the runbook says: only a lock that driftwarden calls its own, and only once its process has gone. */
  private freeLock(message: string): void {
    const { locks } = this.world.backend;
    for (const [state, { client, info }] of locks) {
      const { ID } = JSON.parse(info) as { ID: string };
      if (!message.includes(`force-unlock ${ID}`) || isAlive(Number(client.split(' ')[1]))) continue;
      locks.delete(state);
      this.locksFreed += 1;
    }
  }

  private async once(key: string, act: () => Promise<boolean>): Promise<void> {
    if (!this.done.has(key) && (await act())) this.done.add(key);
  }
}

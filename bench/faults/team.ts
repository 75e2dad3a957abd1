import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Repository } from '../../sandbox/repository.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import type { Case } from '../../src/domain/cases/case.js';
import type { EnvironmentState } from '../../src/domain/cases/state.js';
import type { Drift } from './evidence.js';
import { People } from './people.js';
import type { Random } from './random.js';
import type { World } from './world.js';

/** What the team does once the fix has its pull request. `overwrite` puts the file back, as a pipeline would. */
export type Plot = 'merge' | 'overwrite' | 'reject';

const FILES = 20;
const LOOK_EVERY = 1000;
const ASK_AGAIN_AFTER = 2000;
const PROVIDER = `terraform {\n  required_providers {\n    local = { source = "hashicorp/local", version = "2.9.0" }\n  }\n}\n`;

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
  locksFreed = 0;
  private readonly repository: Repository;
  private readonly done = new Set<string>();

  constructor(
    private readonly world: World,
    readonly name: string,
    private readonly random: Random,
  ) {
    this.repository = new Repository(world.machine, name);
    this.people = new People(world.client, name);
  }

  get hasFilesLeft(): boolean {
    return this.drifts.length < FILES;
  }

  /** What the store last showed. Nothing while it is away. */
  get state(): EnvironmentState | undefined {
    try {
      const file = join(this.world.store, 'environments', this.name, 'checkpoint.json');
      return JSON.parse(readFileSync(file, 'utf8')) as EnvironmentState;
    } catch {
      return undefined;
    }
  }

  async setUp(): Promise<void> {
    const { name, repository, world } = this;
    const blocks = Array.from(
      { length: FILES },
      (_, index) => `resource "local_file" "f${index}" {\n  filename = "${this.fileOf(index)}"\n  content  = "x"\n}\n`,
    );
    repository.commit({
      'root/backend.tf': StateBackend.block(world.stateOrigin, name) + PROVIDER,
      'root/probe.tf': probe(`${world.stateOrigin}/${name}-probe`),
      'root/main.tf': blocks.join('\n'),
      'empty/backend.tf': StateBackend.block(world.stateOrigin, `${name}-empty`),
    });
    world.backend.states.set(`${name}-probe`, JSON.stringify(BLANK_STATE));
    await repository.apply({ directory: 'root' });
  }

  /** Deletes a file by hand, and follows that until the reconcile has ended or `signal` aborts. */
  async round(plot: Plot, signal: AbortSignal): Promise<void> {
    const index = this.drifts.length;
    rmSync(this.fileOf(index));
    const drift: Drift = { address: `local_file.f${index}`, from: Date.now() };
    this.drifts.push(drift);
    while (!signal.aborted) {
      await sleep(LOOK_EVERY);
      const { state } = this;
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

  private async attend(driftCase: Case, drift: Drift, plot: Plot): Promise<void> {
    const { id, digest, approval, present, rejection, waitingSince } = driftCase;
    const decide = (name: string, fields: object): Promise<void> =>
      this.once(`${name} ${id} ${waitingSince}`, () =>
        this.people.decide(name, { case: id, ...fields }, this.random.pick(['signal', 'signal', 'update'])),
      );
    if (!present) return decide('note', { text: 'we know why' });
    if (drift.cure) return;
    const path = rejection ? 'revert-live' : 'update-code';
    if (!approval) return decide('approve', { path, digest, reason: 'agreed', caller: 'a clean-up job' });
    const { issues, pulls } = this.world.github;
    // A reconcile that ends while GitHub refuses its issue gets none, so the team waits to be told.
    if (!issues.some(({ labels }) => labels.includes(`drift:${this.name}`))) return;
    const pull = pulls.find(({ head, state }) => state === 'open' && head === driftCase.fix?.branch);
    if (approval.path === 'revert-live' || (pull && plot === 'overwrite')) {
      drift.cure = { by: 'revert-live', at: Date.now() };
      writeFileSync(this.fileOf(this.drifts.length - 1), 'x');
    } else if (pull && plot === 'reject') {
      await decide('reject', { reason: 'the file is needed' });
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

  private fileOf(index: number): string {
    return join(this.world.machine.folder, 'live', this.name, `f${index}`);
  }
}

import { join } from 'node:path';
import { createActivities } from '../../src/activities/index.js';
import { parseConfig } from '../../src/config/load.js';
import type { Config } from '../../src/config/schema.js';
import { isOpen, type Case } from '../../src/domain/cases/case.js';
import { receive, type Reply } from '../../src/domain/cases/decisions.js';
import type { JournalEntry } from '../../src/domain/cases/journal.js';
import { planStep } from '../../src/domain/cases/next-step.js';
import { initialState, type EnvironmentState } from '../../src/domain/cases/state.js';
import { DIGEST_KEY } from '../../src/infra/store/digest-key.js';
import { Store } from '../../src/infra/store/store.js';
import type { Cloud } from '../../src/ports/cloud.js';
import { describeIssue } from '../../src/report/issue.js';
import { describeFix } from '../../src/report/pull-request.js';
import { listsOf } from '../../src/report/whatif-files.js';
import { PlanSlots } from '../../src/services/check/plan-slots.js';
import type { Dependencies } from '../../src/services/dependencies.js';
import { activity } from '../../src/workflows/activities.js';
import { now, type CheckpointedState } from '../../src/workflows/checkpointed-state.js';
import { takeStep } from '../../src/workflows/drift.js';
import type { Rig } from './driver.js';
import { MemoryStore } from './memory-store.js';
import { stage } from './stage.js';

const ENVIRONMENT = 'estate';

const configs = new Map<string, Config>();

function configOf(home: string, hasGrace: boolean): Config {
  const settings = { engine: 'terraform', repo: home, branch: 'main', schedule: '@hourly', owner: 'team' };
  const environment = { ...settings, applyGrace: hasGrace ? '2h' : '0s' };
  const text = JSON.stringify({ prices: { enabled: false }, environments: { [ENVIRONMENT]: environment } });
  const config = configs.get(text) ?? parseConfig(text, join(home, 'driftwarden.yaml'));
  configs.set(text, config);
  return config;
}

/** One environment's workflow and activities, with an empty store. */
export class Product {
  readonly state: EnvironmentState = initialState(ENVIRONMENT);
  private readonly run = {
    state: this.state,
    change: <T>(edit: (state: EnvironmentState, at: string) => T): T => edit(this.state, now()),
    saveSoon: () => undefined,
  } as unknown as CheckpointedState;

  static async start({ home, openSession, parentEnv }: Rig, cloud: Cloud, hasGrace: boolean): Promise<Product> {
    const config = configOf(home, hasGrace);
    const blobs = new MemoryStore();
    await blobs.write(DIGEST_KEY, Buffer.alloc(32, 'the same case ids for the same seed'));
    // A check that the product asks for comes when the sequence has one.
    const client = { workflow: { signalWithStart: () => Promise.resolve() } } as unknown as Dependencies['client'];
    stage.activities = createActivities({
      client,
      parentEnv,
      openSession,
      describeFix,
      describeIssue,
      listsOf,
      config: () => Promise.resolve(config),
      store: new Store(blobs),
      server: { hasOwnersAttribute: false },
      cloudsOf: () => [cloud],
      openGitHost: () => Promise.resolve(undefined),
      openNotifiers: () => Promise.resolve(new Map()),
      planSlots: new PlanSlots(config),
    });
    return new Product();
  }

  get openCases(): Case[] {
    return this.state.cases.filter(isOpen);
  }

  send(name: string, payload: object): Reply {
    return receive(this.state, name, payload, now());
  }

  async check(): Promise<void> {
    this.send('check', {});
    await takeStep(this.run, planStep(this.state, now()));
  }

  async readLogIfDue(): Promise<void> {
    if (this.state.lookAgainAt && this.state.lookAgainAt <= now()) await takeStep(this.run, { kind: 'triage-again' });
  }

  /** Saves the checkpoint if the journal has grown, and gives its new entries. */
  async news(): Promise<JournalEntry[]> {
    const { state } = this;
    if (state.unsavedJournal.length === 0) return [];
    state.revision += 1;
    await activity('saveCheckpoint', 'Save the checkpoint')(state);
    return state.unsavedJournal.splice(0);
  }
}

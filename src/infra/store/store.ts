import { randomBytes } from 'node:crypto';
import type { StatePoint } from '../../domain/fixes/state-point.js';
import type { Targets } from '../../domain/fixes/imports.js';
import type { MemberMemory, SeenMembers } from '../../domain/members/memory.js';
import type { FindingOutcome } from '../../domain/findings/outcome.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import type { KeptValues } from '../../domain/plan/kept-values.js';
import type { Loss } from '../../domain/proof/objects.js';
import type { CheckReport } from '../../domain/findings/report.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { TriageSnapshot } from '../../domain/triage/snapshot.js';
import type { PreparedRoot, RootLayout } from '../../ports/engine.js';
import { AccessLists } from './access-lists.js';
import { StoreFailure, type BlobStore } from '../../ports/store.js';
import { Checkpoints } from './checkpoints.js';
import type { Damage } from './damage.js';
import { DigestKey } from './digest-key.js';
import { Documents } from './documents.js';
import { EstateStore } from './estate-store.js';
import { HistoryStore } from './history-store.js';
import { Inspection } from './inspection.js';
import { DamagedCiphertext } from './keyring.js';
import { home, isId, type CheckFile } from './layout.js';
import { LockNotes } from './lock-notes.js';
import { ObjectLists } from './object-lists.js';
import { Outbox } from './outbox.js';
import { skipDamaged, skipUnreadable, type UnreadableDocument } from './parse.js';
import { People } from './people.js';
import { Retention } from './retention.js';
import { RootLists } from './root-lists.js';
import { Trials } from './trials.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import { factsBeforeTriage } from './upgrades.js';

export interface CheckRef {
  environment: string;
  checkId: string;
}

/** A check's report before triage has named its callers and ranked its findings. */
export interface UntriagedReport {
  report: CheckReport;
  /** The check's line in its environment's history. Null if the line has been written. */
  historyLine: CheckRecord | null;
}

/** What a check that read its plan leaves for triage, fixes and the next check. The check writes it once. */
export interface PlanFacts {
  /** The engine that produced `plan.json`. */
  engine: string;
  /** For a run with overrides: the findings without them. Its plan and its marks are of these. */
  withoutOverrides?: Finding[];
  /** By finding key. */
  marks: Record<string, string[]>;
  forgotten: string[];
  /** What became of each resource that was unmanaged, by address. */
  cleared: Record<string, FindingOutcome>;
  targets: Targets;
  members?: SeenMembers;
  /** What a fix is written against. Its `stateKey` is sealed. */
  root: RootLayout & Pick<PreparedRoot, 'paths' | 'stateKey' | 'ignoredChanges'>;
  /** The state that it read, for a rollback. */
  state?: StatePoint;
  /** The objects that the last check's state had, and this one's has not. */
  losses: Loss[];
  /** The last check planned another state. */
  isOtherState: boolean;
  /** The last check's findings whose own code has not moved, where that had to be asked. */
  sameCode: string[];
  /** Present if triage follows the check. Triage then completes this report and writes `report.json`. */
  untriaged?: UntriagedReport;
}

/** The last case in which each address drifted live, and in how many it has. */
export type DriftHistory = Record<string, { case: string; repeatOf: string | null; count: number }>;

const CONSOLE_KEY = 'console.key';
const CONSOLE_KEY_BYTES = 32;

const inCheck = ({ environment, checkId }: CheckRef, name: string): string =>
  `${home(environment)}/checks/${checkId}/${name}`;
/** Each check's evidence, and the way in to the store's other parts. */
export class Store {
  readonly checkpoints: Checkpoints;
  readonly trials: Trials;
  readonly estate: EstateStore;
  readonly history: HistoryStore;
  readonly outbox: Outbox;
  readonly key: DigestKey;
  readonly retention: Retention;
  readonly lockNotes: LockNotes;
  readonly roots: RootLists;
  readonly objects: ObjectLists;
  readonly access: AccessLists;
  readonly people: People;
  readonly damage: Damage;
  readonly inspection: Inspection;
  private readonly documents: Documents;

  constructor(readonly blobs: BlobStore) {
    this.documents = new Documents(blobs);
    this.estate = new EstateStore(blobs, this.documents);
    this.roots = new RootLists(this.documents);
    this.objects = new ObjectLists(this.documents);
    this.damage = this.documents.damage;
    this.inspection = new Inspection(blobs, this.documents);
    this.history = new HistoryStore(blobs, this.documents);
    this.outbox = new Outbox(blobs, this.documents);
    this.key = new DigestKey(blobs);
    this.checkpoints = new Checkpoints(blobs, this.documents, this.key);
    this.access = new AccessLists(this.documents, this.key);
    this.people = new People(this.documents);
    this.trials = new Trials(blobs, this.documents);
    this.retention = new Retention(blobs, this.documents);
    this.lockNotes = new LockNotes(blobs, this.documents);
  }

  keyedHash(): Promise<KeyedHash> {
    return this.key.keyedHash();
  }

  /** Every console of a store signs with the same. */
  async consoleKey(): Promise<Buffer> {
    if (!(await this.blobs.read(CONSOLE_KEY))) await this.blobs.create(CONSOLE_KEY, randomBytes(CONSOLE_KEY_BYTES));
    const key = await this.blobs.read(CONSOLE_KEY);
    if (!key) throw new Error(`${this.blobs.locate(CONSOLE_KEY)} vanished`);
    if (key.length === CONSOLE_KEY_BYTES) return key;
    // Anybody could sign a session with an empty one.
    throw new StoreFailure(
      `${this.blobs.locate(CONSOLE_KEY)} is damaged: it has ${key.length} bytes, not ${CONSOLE_KEY_BYTES}. Delete it, and restart every console. People then sign in again.`,
    );
  }

  environments(): Promise<string[]> {
    return this.blobs.list('environments');
  }

  checkFile(check: CheckRef, name: CheckFile): Promise<Buffer | undefined> {
    return this.blobs.read(inCheck(check, name)).catch(async (error: unknown) => {
      if (!(error instanceof DamagedCiphertext)) throw error;
      throw await this.damagedCheckFile(check, name, 'it was cut, changed or moved after it was encrypted');
    });
  }

  saveCheckFile(check: CheckRef, name: CheckFile, content: string | Uint8Array): Promise<void> {
    return this.blobs.write(inCheck(check, name), content);
  }

  /** Marks a raw file that its engine cannot read, and gives the error to throw. */
  damagedCheckFile(check: CheckRef, name: CheckFile, why: string): Promise<UnreadableDocument> {
    return this.damage.noteFile(inCheck(check, name), why);
  }

  locateCheck({ environment, checkId }: CheckRef): string {
    return this.blobs.locate(`${home(environment)}/checks/${checkId}`);
  }

  report(check: CheckRef): Promise<CheckReport> {
    return this.documents.require(inCheck(check, 'report.json'));
  }

  /** Nothing if it has been removed, or if the id is one that somebody made up. */
  findReport(check: CheckRef): Promise<CheckReport | undefined> {
    return isId(check.checkId) ? this.documents.read(inCheck(check, 'report.json')) : Promise.resolve(undefined);
  }

  saveReport(check: CheckRef, report: CheckReport): Promise<void> {
    return this.documents.write(inCheck(check, 'report.json'), report);
  }

  planFacts(check: CheckRef): Promise<PlanFacts> {
    return this.documents.require(inCheck(check, 'facts.json'));
  }

  /** What a check left for its triage. `earlier` is from the check that the previous triage looked at. */
  async factsForTriage(
    check: CheckRef,
    earlier: PlanFacts | undefined,
  ): Promise<PlanFacts & { untriaged: UntriagedReport }> {
    const facts = await this.planFacts(check);
    const { untriaged } = facts;
    return untriaged ? { ...facts, untriaged } : factsBeforeTriage(facts, await this.report(check), earlier);
  }

  savePlanFacts(check: CheckRef, facts: PlanFacts): Promise<void> {
    return this.documents.write(inCheck(check, 'facts.json'), facts);
  }

  ledger(key: string): Promise<TriageSnapshot | undefined> {
    return this.documents.read(key);
  }

  /** The last that was made of it. */
  async snapshotOfCheck(check: CheckRef): Promise<TriageSnapshot | undefined> {
    const names = await this.blobs.list(`${home(check.environment)}/checks/${check.checkId}`);
    const name = names.findLast((name) => name.startsWith('ledger-'));
    return name ? this.ledger(inCheck(check, name)) : undefined;
  }

  async hasPlan(check: CheckRef): Promise<boolean> {
    return (await this.keyOfFile(check, 'plan.json')) !== undefined;
  }

  /** Nothing if it is not there. */
  async keyOfFile(check: CheckRef, name: CheckFile): Promise<string | undefined> {
    const names = await this.blobs.list(`${home(check.environment)}/checks/${check.checkId}`);
    return names.includes(name) ? inCheck(check, name) : undefined;
  }

  /** Each reading of the log gives a new ledger, so one that a case refers to never changes. */
  async saveSnapshot(environment: string, ledger: TriageSnapshot): Promise<string> {
    const key = inCheck({ environment, checkId: ledger.checkId }, `ledger-${Date.now()}.json`);
    await this.documents.write(key, ledger);
    return key;
  }

  /** Empty in place of a damaged one, since it only marks repeats. */
  async driftHistory(environment: string): Promise<DriftHistory> {
    const key = `${home(environment)}/drifted.json`;
    return (await this.documents.read<{ addresses: DriftHistory }>(key).catch(skipUnreadable))?.addresses ?? {};
  }

  /** A damaged one is left for a person to restore. */
  saveDriftHistory(environment: string, addresses: DriftHistory): Promise<void> {
    return this.documents
      .update<{ addresses: DriftHistory }>(`${home(environment)}/drifted.json`, (saved) => ({
        addresses: { ...saved?.addresses, ...addresses },
      }))
      .catch(skipUnreadable);
  }

  /** They hold for one `version` of the state. */
  keptValues(environment: string): Promise<{ version: string; values: KeptValues } | undefined> {
    return this.documents.read(`${home(environment)}/kept.json`);
  }

  saveKeptValues(environment: string, kept: { version: string; values: KeptValues }): Promise<void> {
    return this.documents.write(`${home(environment)}/kept.json`, kept);
  }

  /** Nothing before the environment's first check. */
  members(environment: string): Promise<MemberMemory | undefined> {
    return this.documents.read(`${home(environment)}/members.json`);
  }

  saveMembers(environment: string, memory: MemberMemory): Promise<void> {
    return this.documents.write(`${home(environment)}/members.json`, memory);
  }

  /** Records which state an environment plans, and returns those that planned the same one last. */
  async claimState(environment: string, stateKey: string): Promise<string[]> {
    if ((await this.claimOf(environment).catch(skipDamaged)) !== stateKey) {
      await this.documents.write(`states/${stateKey}/${environment}`, {});
      await this.documents.write(`${home(environment)}/state-key.json`, { stateKey });
    }
    return this.claimants(stateKey, environment);
  }

  /** The other environments whose last check planned the same state as this one's. */
  async stateSharers(environment: string): Promise<string[]> {
    const stateKey = await this.claimOf(environment).catch(skipUnreadable);
    return stateKey ? this.claimants(stateKey, environment) : [];
  }

  private async claimOf(environment: string): Promise<string | undefined> {
    return (await this.documents.read<{ stateKey: string }>(`${home(environment)}/state-key.json`))?.stateKey;
  }

  /** One that once planned this state, and whose record cannot be read, may plan it still. */
  private async claimants(stateKey: string, except: string): Promise<string[]> {
    const others = (await this.blobs.list(`states/${stateKey}`)).filter((name) => name !== except);
    const claims = await Promise.all(
      others.map((name) =>
        this.claimOf(name).catch((error: unknown) => {
          skipUnreadable(error);
          return stateKey;
        }),
      ),
    );
    return others.filter((_, index) => claims[index] === stateKey);
  }
}

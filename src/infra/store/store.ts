import { randomBytes } from 'node:crypto';
import type { CheckReport } from '../../domain/findings/report.js';
import type { MemberMemory } from '../../domain/members/memory.js';
import type { KeptValues } from '../../domain/plan/kept-values.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import type { TriageSnapshot } from '../../domain/triage/snapshot.js';
import { StoreFailure, type BlobStore } from '../../ports/store.js';
import { AccessLists, People } from './access-lists.js';
import { Checkpoints } from './checkpoints.js';
import type { Damage } from './damage.js';
import { DigestKey } from './digest-key.js';
import type { DriftHistory, PlanFacts, SavedObjects, UntriagedReport } from './document-types.js';
import { Documents } from './documents.js';
import { EstateStore } from './estate-store.js';
import { passFence } from './fence.js';
import { HistoryStore } from './history-store.js';
import { Inspection } from './inspection.js';
import { DamagedCiphertext } from './keyring.js';
import { home, isId, type CheckFile, type CheckRef } from './layout.js';
import { LockNotes } from './lock-notes.js';
import { StoredLogIndex } from './log-index.js';
import { Outbox } from './outbox.js';
import { skipDamaged, skipUnreadable, type UnreadableDocument } from './parse.js';
import { PushStore } from './push-store.js';
import { Retention } from './retention.js';
import { RootLists } from './root-lists.js';
import { Trials } from './trials.js';
import { factsBeforeTriage } from './upgrades.js';

const CONSOLE_KEY = 'console.key';
const CONSOLE_KEY_BYTES = 32;

const inCheck = ({ environment, checkId }: CheckRef, name: string): string =>
  `${home(environment)}/checks/${checkId}/${name}`;

/** The evidence of each check and what an environment remembers between checks. Its fields lead to the store's other parts. */
export class Store {
  readonly checkpoints: Checkpoints;
  readonly trials: Trials;
  readonly estate: EstateStore;
  readonly history: HistoryStore;
  readonly outbox: Outbox;
  readonly key: DigestKey;
  readonly retention: Retention;
  readonly lockNotes: LockNotes;
  readonly logs: StoredLogIndex;
  readonly push: PushStore;
  readonly roots: RootLists;
  readonly access: AccessLists;
  readonly people: People;
  readonly damage: Damage;
  readonly inspection: Inspection;
  private readonly documents: Documents;

  constructor(readonly blobs: BlobStore) {
    this.documents = new Documents(blobs);
    this.estate = new EstateStore(blobs, this.documents);
    this.logs = new StoredLogIndex(blobs);
    this.push = new PushStore(blobs, this.documents);
    this.roots = new RootLists(this.documents);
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

  /** The key with which every console of this store signs. */
  async consoleKey(): Promise<Buffer> {
    if (!(await this.blobs.read(CONSOLE_KEY))) await this.blobs.create(CONSOLE_KEY, randomBytes(CONSOLE_KEY_BYTES));
    const key = await this.blobs.read(CONSOLE_KEY);
    if (!key) throw new Error(`${this.blobs.locate(CONSOLE_KEY)} vanished`);
    if (key.length === CONSOLE_KEY_BYTES) return key;
    // Anybody could sign a session with an empty key.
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

  async saveCheckFile(check: CheckRef, name: CheckFile, content: string | Uint8Array): Promise<void> {
    passFence();
    await this.blobs.write(inCheck(check, name), content);
  }

  /** Marks a raw file that its engine cannot read, and returns the error to throw. */
  damagedCheckFile(check: CheckRef, name: CheckFile, why: string): Promise<UnreadableDocument> {
    return this.damage.noteFile(inCheck(check, name), why);
  }

  locateCheck({ environment, checkId }: CheckRef): string {
    return this.blobs.locate(`${home(environment)}/checks/${checkId}`);
  }

  report(check: CheckRef): Promise<CheckReport> {
    return this.documents.require(inCheck(check, 'report.json'));
  }

  /** Undefined if the report has been removed, or if no check could have this id. */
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

  snapshot(key: string): Promise<TriageSnapshot | undefined> {
    return this.documents.read(key);
  }

  /** The latest triage snapshot of a check. */
  async snapshotOfCheck(check: CheckRef): Promise<TriageSnapshot | undefined> {
    const names = await this.blobs.list(`${home(check.environment)}/checks/${check.checkId}`);
    const name = names.findLast((name) => name.startsWith('ledger-'));
    return name ? this.snapshot(inCheck(check, name)) : undefined;
  }

  async hasPlan(check: CheckRef): Promise<boolean> {
    return (await this.keyOfFile(check, 'plan.json')) !== undefined;
  }

  /** Undefined if the check has no such file. */
  async keyOfFile(check: CheckRef, name: CheckFile): Promise<string | undefined> {
    const names = await this.blobs.list(`${home(check.environment)}/checks/${check.checkId}`);
    return names.includes(name) ? inCheck(check, name) : undefined;
  }

  /** Each reading of the log gives a new file, so a snapshot that a case refers to never changes. Its name says "ledger". */
  async saveSnapshot(environment: string, snapshot: TriageSnapshot): Promise<string> {
    const key = inCheck({ environment, checkId: snapshot.checkId }, `ledger-${Date.now()}.json`);
    await this.documents.write(key, snapshot);
    return key;
  }

  /** A damaged history reads as empty, since it only serves to mark repeats. */
  async driftHistory(environment: string): Promise<DriftHistory> {
    const key = `${home(environment)}/drifted.json`;
    return (await this.documents.read<{ addresses: DriftHistory }>(key).catch(skipUnreadable))?.addresses ?? {};
  }

  /** A damaged history is left for a person to restore. */
  saveDriftHistory(environment: string, addresses: DriftHistory): Promise<void> {
    return this.documents
      .update<{ addresses: DriftHistory }>(`${home(environment)}/drifted.json`, (saved) => ({
        addresses: { ...saved?.addresses, ...addresses },
      }))
      .catch(skipUnreadable);
  }

  /** The live values that `update-code` took into the code. They hold for one `version` of the state. */
  keptValues(environment: string): Promise<{ version: string; values: KeptValues } | undefined> {
    return this.documents.read(`${home(environment)}/kept.json`);
  }

  saveKeptValues(environment: string, kept: { version: string; values: KeptValues }): Promise<void> {
    return this.documents.write(`${home(environment)}/kept.json`, kept);
  }

  /** What is known of undeclared members. Undefined before the environment's first check. */
  members(environment: string): Promise<MemberMemory | undefined> {
    return this.documents.read(`${home(environment)}/members.json`);
  }

  saveMembers(environment: string, memory: MemberMemory): Promise<void> {
    return this.documents.write(`${home(environment)}/members.json`, memory);
  }

  /** The objects of an environment's state, for the next check to compare its own with. */
  objects(environment: string): Promise<SavedObjects | undefined> {
    return this.documents.read(`${home(environment)}/objects.json`);
  }

  saveObjects(environment: string, objects: SavedObjects): Promise<void> {
    return this.documents.write(`${home(environment)}/objects.json`, objects);
  }

  /** Records which state an environment plans, and returns the other environments whose last check planned that state. */
  async claimState(environment: string, stateKey: string): Promise<string[]> {
    if ((await this.readClaim(environment).catch(skipDamaged)) !== stateKey) {
      await this.documents.write(`states/${stateKey}/${environment}`, {});
      await this.documents.write(`${home(environment)}/state-key.json`, { stateKey });
    }
    return this.claimants(stateKey, environment);
  }

  /** The other environments whose last check planned the same state as this environment's. */
  async stateSharers(environment: string): Promise<string[]> {
    const stateKey = await this.readClaim(environment).catch(skipUnreadable);
    return stateKey ? this.claimants(stateKey, environment) : [];
  }

  private async readClaim(environment: string): Promise<string | undefined> {
    return (await this.documents.read<{ stateKey: string }>(`${home(environment)}/state-key.json`))?.stateKey;
  }

  /** An environment that once planned this state, and whose record cannot be read, counts as still planning it. */
  private async claimants(stateKey: string, except: string): Promise<string[]> {
    const others = (await this.blobs.list(`states/${stateKey}`)).filter((name) => name !== except);
    const claims = await Promise.all(
      others.map((name) =>
        this.readClaim(name).catch((error: unknown) => {
          skipUnreadable(error);
          return stateKey;
        }),
      ),
    );
    return others.filter((_, index) => claims[index] === stateKey);
  }
}

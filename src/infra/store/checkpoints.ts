import pLimit from 'p-limit';
import type { Case } from '../../domain/cases/case.js';
import type { JournalEntry } from '../../domain/cases/journal.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { groupBy } from '../../domain/lists.js';
import { instant } from '../../domain/time.js';
import type { BlobStore } from '../../ports/store.js';
import type { DigestKey } from './digest-key.js';
import type { Documents } from './documents.js';
import { home, isId } from './layout.js';
import { UnreadableDocument } from './parse.js';

const READS_AT_ONCE = 16;

const journalFolder = (environment: string, reconcile: string | null): string =>
  reconcile ? `${home(environment)}/reconciles/${reconcile}/journal` : `${home(environment)}/journal`;

/** What each environment's workflow has saved: its state, its journal, and the cases and reconciles that have ended. */
export class Checkpoints {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
    private readonly key: DigestKey,
  ) {}

  async read(environment: string): Promise<EnvironmentState | undefined> {
    const state = await this.documents.read<EnvironmentState>(`${home(environment)}/checkpoint.json`);
    if (!state) await this.key.confirm();
    return state;
  }

  /**
   * The checkpoint is written last, so that it never refers to a record that is not there. A workflow holds its whole
   * state, so saving replaces a damaged checkpoint.
   */
  async save(state: EnvironmentState): Promise<void> {
    const { environment, revision } = state;
    let before = -1;
    await this.documents.updateOrReplace<EnvironmentState>(`${home(environment)}/checkpoint.json`, async (saved) => {
      if (!saved) await this.key.confirm();
      before = saved?.revision ?? -1;
      // An attempt that timed out may still be running, on any worker.
      if (before > revision) return undefined;
      await this.saveRecords(state);
      return { ...state, unsavedJournal: [] };
    });
    if (before > revision) return;
    await this.blobs.write(`revisions/${revision}.${environment}`, '');
    if (before >= 0 && before < revision) await this.blobs.remove(`revisions/${before}.${environment}`);
  }

  private async saveRecords({ environment, unsavedJournal }: EnvironmentState): Promise<void> {
    for (const { endedCase, endedReconcile, reconcile } of unsavedJournal) {
      for (const driftCase of endedReconcile?.cases ?? (endedCase ? [endedCase] : [])) {
        await this.documents.write(`${home(environment)}/cases/${driftCase.id}.json`, { reconcile, case: driftCase });
      }
      if (endedReconcile)
        await this.documents.write(`${home(environment)}/reconciles/${endedReconcile.id}/record.json`, endedReconcile);
    }
    for (const [folder, batch] of groupBy(unsavedJournal, ({ reconcile }) => journalFolder(environment, reconcile))) {
      const entries = batch.map((entry) => ({ ...entry, endedCase: undefined, endedReconcile: undefined }));
      await this.documents.write(`${folder}/${String(batch[0]?.number).padStart(10, '0')}.json`, { entries });
    }
  }

  /** For each environment, a text that changes whenever its checkpoint does. It costs one listing and no reads. */
  async revisions(): Promise<Map<string, string>> {
    const byEnvironment = groupBy(await this.blobs.list('revisions'), (name) => name.slice(name.indexOf('.') + 1));
    return new Map([...byEnvironment].map(([environment, names]) => [environment, names.join()]));
  }

  /** Every event and decision, oldest first. */
  async wholeJournal(environment: string): Promise<JournalEntry[]> {
    const entries = await this.journal(environment, null);
    for (const reconcile of await this.blobs.list(`${home(environment)}/reconciles`))
      entries.push(...(await this.journal(environment, reconcile)));
    return entries.sort((a, b) => a.at.localeCompare(b.at) || a.number - b.number);
  }

  async endedCaseIds(environment: string): Promise<string[]> {
    return (await this.blobs.list(`${home(environment)}/cases`)).map((name) => name.replace(/\.json$/, ''));
  }

  /** A file that cannot be read is replaced by one entry that says so, with the date of the entry before it. */
  async journal(environment: string, reconcile: string | null): Promise<JournalEntry[]> {
    const folder = journalFolder(environment, reconcile);
    const names = await this.blobs.list(folder);
    const inTurn = pLimit(READS_AT_ONCE);
    const read = (name: string): Promise<JournalEntry[]> =>
      this.documents.read<{ entries: JournalEntry[] }>(`${folder}/${name}`).then(
        (batch) => batch?.entries ?? [],
        (error: unknown) => {
          if (!(error instanceof UnreadableDocument)) throw error;
          return [{ number: parseInt(name), at: '', reconcile, type: 'unreadable', text: error.message }];
        },
      );
    const entries = (await Promise.all(names.map((name) => inTurn(read, name)))).flat();
    let before = entries.find(({ at }) => at)?.at ?? instant(Date.now());
    for (const entry of entries) before = entry.at ||= before;
    return [...new Map(entries.map((entry) => [entry.number, entry])).values()];
  }

  endedCase(environment: string, id: string): Promise<{ reconcile: string | null; case: Case } | undefined> {
    return isId(id) ? this.documents.read(`${home(environment)}/cases/${id}.json`) : Promise.resolve(undefined);
  }
}

import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import type { EnvironmentState } from '../domain/cases/state.js';
import { instant, type Instant } from '../domain/time.js';
import { upgradeState } from '../domain/upgrades.js';
import { activity } from './activities.js';
import { Visibility } from './visibility.js';

export const now = (): Instant => instant(Date.now());

type Edit<T> = (state: EnvironmentState, at: Instant) => T;

/** `journalLength` stands in for the unsaved entries, so that a backlog of messages takes linear time. */
const fingerprint = (state: EnvironmentState): string => JSON.stringify({ ...state, unsavedJournal: null });

/** Owns a run's state. Every change goes through `change`, so the checkpoint and Temporal's views never fall behind. */
export class CheckpointedState {
  private readonly visibility = new Visibility();
  private savedRevision: number;
  private wantedRevision = 0;
  private isSaving = false;
  private hasStoppedSaving = false;
  /** The edits that messages have made to a presumed state, to make again if that proves to be outdated. */
  private readonly presumedEdits: Edit<unknown>[] = [];
  private confirming: Promise<void> | undefined;
  /** The revision that the run was started with, until the store has confirmed it. Nothing is saved before then. */
  presumedRevision: number | undefined;
  /** The id that whoever started the run expects its first check to have. */
  readonly expectedCheckId: string | undefined;
  /** A worker has said that a branch moved. This is not saved, because the worker says so until the state shows it. */
  hasBranchNews = false;

  constructor(
    private readonly current: EnvironmentState,
    origin: 'loaded' | 'carried' | 'presumed',
  ) {
    this.savedRevision = origin === 'carried' ? -1 : current.revision;
    if (origin === 'presumed') {
      this.presumedRevision = current.revision;
      this.expectedCheckId = this.visibility.adoptStartAttributes();
    }
    // Saving runs beside the steps, so that a decision that is made during a long plan survives a terminate.
    void CancellationScope.nonCancellable(() => this.keepSaving());
  }

  get state(): Readonly<EnvironmentState> {
    return this.current;
  }

  change<T>(edit: Edit<T>): T {
    const before = fingerprint(this.current);
    const result = edit(this.current, now());
    if (fingerprint(this.current) !== before) this.current.revision += 1;
    this.visibility.publish(this.current, now());
    return result;
  }

  /** Whether a message may be carried out now, although the state is only presumed. The run's first may. */
  get takesPresumedEdit(): boolean {
    return this.presumedEdits.length === 0 && !this.confirming;
  }

  /** A change that a message makes, which must not be lost with a presumed state. */
  changeForMessage<T>(edit: Edit<T>): T {
    if (this.presumedRevision !== undefined) this.presumedEdits.push(edit);
    return this.change(edit);
  }

  /** Another activity has found the presumed revision in the store. */
  trust(): void {
    if (!this.confirming) this.presumedRevision = undefined;
  }

  /** Compares a presumed state with the checkpoint. If it is outdated it is replaced, and its check is forgotten. */
  confirm(): Promise<void> {
    return (this.confirming ??= CancellationScope.nonCancellable(async () => {
      const { environment } = this.current;
      const saved = upgradeState(await activity('loadCheckpoint', 'Load the checkpoint')(environment));
      if (saved.revision !== this.presumedRevision) {
        for (const key of Object.keys(this.current)) Reflect.deleteProperty(this.current, key);
        Object.assign(this.current, saved);
        this.savedRevision = saved.revision;
        for (const edit of this.presumedEdits) this.change(edit);
        this.saveSoon();
      }
      this.presumedRevision = undefined;
    }));
  }

  saveSoon(): void {
    this.wantedRevision = this.current.revision;
  }

  /** Returns once the store holds every change made so far, and no message is being handled. */
  async flush(): Promise<void> {
    this.saveSoon();
    await condition(() => this.savedRevision >= this.wantedRevision && allHandlersFinished());
  }

  /** For continue-as-new, which carries what is unsaved. A steady stream of messages would never let `flush` return. */
  async stopSaving(): Promise<void> {
    this.hasStoppedSaving = true;
    await condition(() => !this.isSaving && allHandlersFinished());
  }

  isFlushed(): boolean {
    return this.savedRevision === this.current.revision && allHandlersFinished();
  }

  private async keepSaving(): Promise<void> {
    const state = this.current;
    for (;;) {
      await condition(() => this.wantedRevision > this.savedRevision || state.unsavedJournal.length > 0);
      if (this.hasStoppedSaving) return;
      if (this.presumedRevision !== undefined) {
        await this.confirm();
        continue;
      }
      const { revision, journalLength } = state;
      this.isSaving = true;
      const settings = await activity('saveCheckpoint', 'Save the checkpoint')(state);
      state.unsavedJournal = state.unsavedJournal.filter(({ number }) => number > journalLength);
      this.savedRevision = revision;
      this.isSaving = false;
      if (settings) this.visibility.configure(settings, state, now());
    }
  }
}

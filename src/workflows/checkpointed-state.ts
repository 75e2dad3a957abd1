import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import type { EnvironmentState } from '../domain/cases/state.js';
import { instant, type Instant } from '../domain/time.js';
import { activity } from './activities.js';
import { Visibility } from './visibility.js';

export const now = (): Instant => instant(Date.now());

/** `journalLength` stands in for the unsaved entries, so that a backlog of messages takes linear time. */
const fingerprint = (state: EnvironmentState): string => JSON.stringify({ ...state, unsavedJournal: null });

/** Owns a run's state. Every change goes through `change`, so the checkpoint and Temporal's views never fall behind. */
export class CheckpointedState {
  private readonly visibility = new Visibility();
  private savedRevision: number;
  private wantedRevision = 0;
  private isSaving = false;
  private hasStoppedSaving = false;

  constructor(
    private readonly current: EnvironmentState,
    { isSaved }: { isSaved: boolean },
  ) {
    this.savedRevision = isSaved ? current.revision : -1;
    // Saving runs beside the steps, so that a decision that is made during a long plan survives a terminate.
    void CancellationScope.nonCancellable(() => this.keepSaving());
  }

  get state(): Readonly<EnvironmentState> {
    return this.current;
  }

  change<T>(edit: (state: EnvironmentState, at: Instant) => T): T {
    const before = fingerprint(this.current);
    const result = edit(this.current, now());
    if (fingerprint(this.current) !== before) this.current.revision += 1;
    this.visibility.publish(this.current, now());
    return result;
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

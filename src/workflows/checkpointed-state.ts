import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import type { EnvironmentState } from '../domain/cases/state.js';
import { statusOf } from '../domain/cases/status.js';
import { instant, type Instant } from '../domain/time.js';
import { saveCheckpoint } from './activities.js';
import { Visibility } from './visibility.js';

export const now = (): Instant => instant(Date.now());

/** `journalLength` stands for the unsaved entries, so that a backlog of messages takes linear time. */
const fingerprintOf = (state: EnvironmentState): string => JSON.stringify({ ...state, unsavedJournal: null });

/** Owns a run's state. Every change goes through it, so the checkpoint and Temporal's views never fall behind. */
export class CheckpointedState {
  private readonly visibility = new Visibility();
  private savedRevision: number;
  private wantedRevision = 0;
  private saving = false;
  private retired = false;

  constructor(
    readonly state: EnvironmentState,
    isSaved: boolean,
  ) {
    this.savedRevision = isSaved ? state.revision : -1;
    // Beside the main function, so that a decision made during a long plan survives a terminate.
    void CancellationScope.nonCancellable(() => this.keepSaving());
  }

  change<T>(edit: (state: EnvironmentState, at: Instant) => T): T {
    const before = fingerprintOf(this.state);
    const result = edit(this.state, now());
    if (fingerprintOf(this.state) !== before) this.state.revision += 1;
    this.visibility.publish(statusOf(this.state, now()));
    return result;
  }

  saveSoon(): void {
    this.wantedRevision = this.state.revision;
  }

  /** Returns once the store holds every change made so far, and no message is being handled. */
  async flush(): Promise<void> {
    this.saveSoon();
    await condition(() => this.savedRevision >= this.wantedRevision && allHandlersFinished());
  }

  /** Before continue-as-new, which carries what is unsaved: a steady stream of messages would never let a flush end. */
  async retire(): Promise<void> {
    this.retired = true;
    await condition(() => !this.saving && allHandlersFinished());
  }

  isFlushed(): boolean {
    return this.savedRevision === this.state.revision && allHandlersFinished();
  }

  private async keepSaving(): Promise<void> {
    const { state } = this;
    for (;;) {
      await condition(() => this.wantedRevision > this.savedRevision || state.unsavedJournal.length > 0);
      if (this.retired) return;
      const { revision, journalLength } = state;
      this.saving = true;
      await saveCheckpoint(state);
      state.unsavedJournal = state.unsavedJournal.filter(({ number }) => number > journalLength);
      this.savedRevision = revision;
      this.saving = false;
    }
  }
}

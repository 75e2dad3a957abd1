import { CheckFailure } from '../../domain/errors.js';
import type { FileEdits } from '../../domain/fixes/draft.js';
import type { Checkout, Head } from '../../infra/git/checkout.js';
import type { EngineSession, PlanOptions } from '../../ports/engine-session.js';
import type { PlannedTrial, Trial } from '../../ports/fix-context.js';
import type { PreparedRoot } from '../../ports/root.js';

export interface TrialSite {
  checkout: Checkout;
  base: Head;
  openSession: () => Promise<EngineSession>;
  /** Throws a `CheckFailure` if this code must not be planned. */
  admit: (root: PreparedRoot) => Promise<void>;
}

/** Plans drafts in the worker's own clone, one at a time, and leaves it at the default branch. */
export class Trials {
  private last: { key: string; trial: Trial } | undefined;

  constructor(private readonly site: TrialSite) {}

  /** A writer's last trial is usually its draft, and is not planned twice. */
  async plan(files: FileEdits, options: PlanOptions = {}): Promise<Trial> {
    const key = JSON.stringify([[...files].sort(), options]);
    if (this.last?.key === key) return this.last.trial;
    // Imports that failed with generated code would fail without it too, and no longer say why.
    const generating = JSON.stringify([[...files].sort(), { generatesCode: true }]);
    if (this.last?.key === generating && 'failure' in this.last.trial) return this.last.trial;
    await this.site.checkout.write(files);
    this.last = { key, trial: await this.planCheckout(options) };
    return this.last.trial;
  }

  /** Plans whatever the clone holds now. */
  async planCheckout(options: PlanOptions = {}): Promise<Trial> {
    const { checkout, base, openSession } = this.site;
    const session = await openSession();
    try {
      const outcome = await this.planIn(session, options).catch((failure: unknown) => {
        if (failure instanceof CheckFailure) return { failure };
        throw failure;
      });
      const [generatedCode = '', evidence] = await Promise.all([session.generatedCode?.(), session.files()]);
      return { ...outcome, secrets: session.secrets, generatedCode, evidence };
    } finally {
      await session.close();
      await checkout.switchTo(base);
    }
  }

  private async planIn(session: EngineSession, options: PlanOptions): Promise<PlannedTrial> {
    const root = await session.prepare();
    await this.site.admit(root);
    const { exitCode } = await session.plan(options);
    const comparison = await session.show();
    return {
      comparison,
      root,
      tracked: await session.tracked(comparison),
      exitCode,
      analyse: session.analyse.bind(session),
    };
  }
}

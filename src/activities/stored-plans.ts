import type { Store } from '../adapters/store/store.js';
import { readPlan } from '../adapters/terraform/read-plan.js';
import { UserError } from '../domain/errors.js';
import { openPlan, type OpenedPlan } from '../domain/plan/analyse.js';
import type { Seal } from '../domain/plan/findings.js';
import type { Plan } from '../domain/plan/plan.js';

/** One environment's raw plans, each read at most once. */
export class StoredPlans {
  private readonly opened = new Map<string, Promise<OpenedPlan & { plan: Plan }>>();

  constructor(
    private readonly store: Store,
    private readonly environment: string,
    private readonly seal: Seal,
  ) {}

  open(checkId: string): Promise<OpenedPlan & { plan: Plan }> {
    const opened = this.opened.get(checkId) ?? this.read(checkId);
    this.opened.set(checkId, opened);
    return opened;
  }

  private async read(checkId: string): Promise<OpenedPlan & { plan: Plan }> {
    const check = { environment: this.environment, checkId };
    const bytes = await this.store.checkFile(check, 'plan.json');
    if (!bytes)
      throw new UserError(`plan.json is missing from ${this.store.locateCheck(check)}. Restore it from a backup.`);
    const plan = readPlan(bytes, `The stored plan of check ${checkId}`, true);
    return { plan, ...openPlan(plan, this.seal) };
  }
}

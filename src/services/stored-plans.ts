import { UserError } from '../domain/errors.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import type { Store } from '../infra/store/store.js';
import { loadEngine } from '../modules/engines/index.js';
import type { StoredPlan } from '../ports/engine.js';

/** One environment's raw plans, each read at most once. */
export class StoredPlans {
  private readonly opened = new Map<string, Promise<StoredPlan>>();

  constructor(
    private readonly store: Store,
    private readonly environment: string,
    private readonly keyedHash: KeyedHash,
  ) {}

  open(checkId: string): Promise<StoredPlan> {
    const opened = this.opened.get(checkId) ?? this.read(checkId);
    this.opened.set(checkId, opened);
    return opened;
  }

  private async read(checkId: string): Promise<StoredPlan> {
    const check = { environment: this.environment, checkId };
    const bytes = await this.store.checkFile(check, 'plan.json');
    if (!bytes)
      throw new UserError(`plan.json is missing from ${this.store.locateCheck(check)}. Restore it from a backup.`);
    const { engine } = await this.store.planFacts(check);
    const { openPlan } = await loadEngine(engine);
    try {
      return openPlan(bytes, `The stored plan of check ${checkId}`, this.keyedHash);
    } catch {
      // The check could read these bytes, so they are damaged. The parser's message is dropped, since it may quote a secret.
      throw await this.store.damagedCheckFile(check, 'plan.json', 'it is not a whole plan');
    }
  }
}

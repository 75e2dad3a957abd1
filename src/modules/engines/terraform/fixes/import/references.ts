import { textOf } from '../../../../../domain/estate/tracked.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import type { Referent } from '../../../../../domain/provider-code.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { addressOf, type ImportItem } from './item.js';
import { askProviders } from './provider-rules.js';

/** Names the resources of the root and of the import in place of their ids, so that the engine knows their order. */
export class References {
  private readonly referents: (Referent & { address: string })[];
  private readonly uses = new Map<string, Set<string>>();

  /** `instance` ends the address of each of the import's own resources. */
  constructor(
    items: ImportItem[],
    plan: Plan,
    redactor: Redactor,
    private readonly instance: string,
  ) {
    const staying = plan.resources.filter(
      ({ managed, action, address }) =>
        managed &&
        ['no-op', 'update'].includes(action) &&
        !address.startsWith('module.') &&
        redactor.text(address) === address,
    );
    this.referents = [
      ...staying.map(({ address, type, before }) => ({ address, type, id: textOf(before, 'id'), values: before })),
      ...items.map((item) => {
        const { type, id } = item.candidate;
        return { address: addressOf(item) + instance, type, id, targetId: item.target.id };
      }),
    ];
  }

  /** An expression that gives exactly `text`, for the argument `name` of a resource. */
  to(text: string, name: string, item: ImportItem): string | undefined {
    const from = addressOf(item) + this.instance;
    for (const referent of this.referents) {
      const attribute = askProviders((rules) => rules.attributeGiving?.(text, name, referent, item.candidate.id));
      if (!attribute || this.leads(referent.address, from)) continue;
      this.uses.set(from, (this.uses.get(from) ?? new Set<string>()).add(referent.address));
      return `${referent.address}.${attribute}`;
    }
    return undefined;
  }

  /**
   * Whether references already lead from one address to another. Two security groups may each admit the other, and the
   * engine refuses a cycle.
   */
  private leads(from: string, to: string, seen = new Set<string>()): boolean {
    if (from === to) return true;
    if (seen.has(from)) return false;
    seen.add(from);
    return [...(this.uses.get(from) ?? [])].some((next) => this.leads(next, to, seen));
  }
}

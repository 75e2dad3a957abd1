import { field } from '../../../../../domain/json.js';
import { mapInstanceKeys } from '../../../../../domain/plan/addresses.js';
import { withUnknowns } from '../../../../../domain/plan/meaning.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { unescapeString } from '../../../../../infra/hcl/strings.js';
import { fromJson, type Value } from './value.js';

/** The engine quotes an instance's key as HCL does; the model quotes it as JSON. */
export function modelAddress(address: string): string {
  return mapInstanceKeys(address, (key) => JSON.stringify(unescapeString(key)).slice(1, -1));
}

/** What the plan knows and the code does not show. It is empty for a deployment that was not planned. */
export class Planned {
  private readonly changes: Map<string, ResourceChange>;
  private readonly values = new Map<string, Value>();
  private readonly keys = new Map<string, Set<string | number>>();

  constructor(resources: ResourceChange[] = []) {
    const inCode = resources.filter(({ action }) => action !== 'delete' && action !== 'forget');
    this.changes = new Map(inCode.map((change) => [modelAddress(change.address), change]));
    for (const address of this.changes.keys()) {
      for (const { 1: key = '', index } of address.matchAll(/\[(\d+|"(?:[^"\\]|\\.)*")\]/g)) {
        const block = address.slice(0, index);
        this.keys.set(block, (this.keys.get(block) ?? new Set()).add(JSON.parse(key) as string | number));
      }
    }
  }

  keysOf(block: string): (string | number)[] {
    return [...(this.keys.get(block) ?? [])];
  }

  valueOf(address: string): Value | undefined {
    const change = this.changes.get(address);
    if (change && !this.values.has(address))
      this.values.set(address, fromJson(withUnknowns(change.after, change.afterUnknown)));
    return this.values.get(address);
  }

  /** Whether a resource has this attribute. Without a plan, any resource may have any attribute. */
  mayHave(address: string, attribute: string): boolean {
    const change = this.changes.get(address);
    return (
      !change || [change.before, change.after, change.afterUnknown].some((side) => field(side, attribute) !== undefined)
    );
  }
}

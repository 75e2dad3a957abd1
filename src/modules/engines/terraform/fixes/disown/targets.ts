import { exactly, parseAddress, selects, type Step } from '../../../../../domain/plan/addresses.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import type { Removed } from '../../code/refactorings.js';
import type { FixContext } from '../context.js';

/** What one block takes out of the state. */
export interface Target {
  /** `whole` is a resource or module that the code no longer declares. An `instance` has to be moved aside first. */
  kind: 'whole' | 'instance';
  steps: Step[];
  /** The `removed` blocks that destroy it now, and that have to give way. */
  replaces: Removed[];
}

const withoutKeys = (steps: Step[]): Step[] => steps.map((step) => ({ ...step, key: '' }));

/** Finds the widest address that holds an orphan, and nothing that has to stay. */
export class Targets {
  /** What the plan keeps, makes, or destroys for another case. */
  private readonly others: Step[][];
  private readonly declared: Step[][];
  private readonly goneModules: Step[][];

  constructor(
    { plan, root }: Pick<FixContext, 'plan' | 'root'>,
    orphans: ResourceChange[],
    private readonly destroying: Removed[],
  ) {
    const own = new Set(orphans);
    const stays = (change: ResourceChange): boolean =>
      change.managed && !own.has(change) && change.action !== 'forget' && (change.before ?? change.after) !== null;
    this.others = plan.resources.filter(stays).map(({ address }) => parseAddress(address));
    this.declared = [...plan.configuration.keys(), ...root.modules.map(({ prefix }) => prefix)].map(parseAddress);
    this.goneModules = orphans
      .filter(({ reason }) => reason === 'delete_because_no_module')
      .map(({ address }) => exactly(parseAddress(address).slice(0, -1)));
  }

  /** Undefined if even the orphan's own address holds something else, as the address of a deposed object does. */
  of({ address }: ResourceChange): Target | undefined {
    const all = parseAddress(address);
    for (let length = 1; length <= all.length; length++) {
      const steps = all.slice(0, length);
      const whole = this.asWhole(withoutKeys(steps));
      if (whole) return whole;
      const isGone = length === all.length || this.goneModules.some((module) => selects(module, steps));
      if (isGone && this.isFree(exactly(steps))) return { kind: 'instance', steps, replaces: [] };
    }
    return undefined;
  }

  /**
   * The engines disagree on which of two `removed` blocks wins, so no new block may overlap an old one. An old
   * block in the root that covers nothing more is replaced. Any other stays, and the orphan is moved out of its reach.
   */
  private asWhole(steps: Step[]): Target | undefined {
    if (this.declared.some((address) => selects(steps, address)) || !this.isFree(steps)) return undefined;
    const replaces = this.destroying.filter(({ from }) => selects(steps, from) || selects(from, steps));
    const canGo = ({ from, prefix, block }: Removed): boolean =>
      selects(steps, from) && !prefix && block.dialect === 'hcl';
    return replaces.every(canGo) ? { kind: 'whole', steps, replaces } : undefined;
  }

  private isFree(selector: Step[]): boolean {
    return !this.others.some((address) => selects(selector, address));
  }
}

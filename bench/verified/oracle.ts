// Knows what really happened. It imports nothing of the product, and hears from it only what a person would see.
import { breachOf, type Undertaking } from './promises.js';
import type { Path } from './steps.js';
import { isPending, planOf, type Change } from './world/plan.js';
import { TYPES, UNKNOWN } from './world/types.js';
import { isAlive, locatorOf, trackedObject, type World } from './world/world.js';

/** An open case that the latest plan still shows. */
export interface ShownCase {
  id: string;
  addresses: string[];
  isApproved: boolean;
}

export interface Falsehood {
  /** The same for every sequence that goes wrong in this way. */
  kind: string;
  address?: string;
}

interface Sight {
  world: World;
  changes: Change[];
}

interface Approval {
  by: string;
  /** By name. */
  undertakings: Map<string, Undertaking>;
  /** The names whose objects, as the approvers saw them, somebody else has let be destroyed. */
  consents: Map<string, string>;
}

export class Oracle {
  /** The last check that gave a verdict. No result can speak of anything later. */
  private sight: Sight | undefined;
  private isReconciling = false;
  /** By case. */
  private approvals = new Map<string, Approval>();
  /** Since the last check, and with no consent at the time. */
  private justDestroyed: Change[] = [];
  private unnamedDestroys: Change[] = [];

  /** The product has taken a first approval. It stands in for any earlier one of these resources. */
  approved({ id, addresses }: ShownCase, path: Path, by: string): void {
    const approval = this.approvals.get(id) ?? { by, undertakings: new Map(), consents: new Map() };
    this.approvals.set(id, Object.assign(approval, { by }));
    for (const change of this.changesAt(addresses)) {
      this.release(change.name);
      if (this.sight) approval.undertakings.set(change.name, { path, change, seen: this.sight.world });
    }
  }

  /** The product has taken an approval that names destroys. */
  seconded({ id }: ShownCase, named: string[], by: string): void {
    const approval = this.approvals.get(id);
    if (!approval || approval.by === by) return;
    for (const { name, object } of this.changesAt(named)) if (object) approval.consents.set(name, object.birth);
  }

  rejected({ addresses }: ShownCase): void {
    for (const { name } of this.changesAt(addresses)) this.release(name);
  }

  applied(before: World, after: World): void {
    if (!this.isReconciling) return;
    const forgotten = planOf(before).flatMap(({ name, action }) => (action === 'forget' ? name : []));
    for (const change of this.sight?.changes ?? []) {
      const { object, name } = change;
      if (object && isAlive(before, object) && !isAlive(after, object) && !forgotten.includes(name))
        if (!this.isNamed(change)) this.justDestroyed.push(change);
    }
  }

  /** A check has given a verdict on `world`, and shows these cases. */
  checked(world: World, verdict: string, cases: ShownCase[]): Falsehood[] {
    const changes = planOf(world);
    const falsehoods = verdict === 'clean' ? this.judgeClean(world, changes) : [];
    // Nothing tells an approval that came just after the apply from one that came just before it.
    const unnamed = this.justDestroyed.filter((change) => !this.isNamed(change));
    this.unnamedDestroys.push(...unnamed.filter((change) => leavesTrace(change, world)));
    this.justDestroyed = [];
    this.sight = { world, changes };
    for (const { id, addresses, isApproved } of cases) {
      // People are asked about these afresh.
      for (const { name } of this.changesAt(addresses)) this.release(name, isApproved ? id : undefined);
    }
    const pending = changes.filter(isPending).map(({ name }) => name);
    for (const undertaking of this.undertakings)
      undertaking.wasKept ||= !pending.includes(undertaking.change.name) && !breachOf(undertaking, world);
    return falsehoods;
  }

  opened(): void {
    this.isReconciling = true;
  }

  /** The reconcile has ended. Gives all that stands against `verified`, whatever its outcome was. */
  ended(): Falsehood[] {
    const objections = this.objections();
    this.isReconciling = false;
    this.approvals = new Map();
    this.justDestroyed = [];
    this.unnamedDestroys = [];
    return objections;
  }

  private get undertakings(): Undertaking[] {
    return [...this.approvals.values()].flatMap(({ undertakings }) => [...undertakings.values()]);
  }

  private objections(): Falsehood[] {
    if (!this.sight) return [{ kind: 'verified with no check' }];
    const { world, changes } = this.sight;
    return [
      ...changes.filter(isPending).map(({ address }) => ({ kind: 'verified, and the plan is not empty', address })),
      ...this.unnamedDestroys.map(({ address, action }) => ({
        kind: `verified, and an apply destroyed what two people did not name (${FORESIGHT[action]})`,
        address,
      })),
      ...this.undertakings.flatMap((undertaking) => {
        const breach = breachOf(undertaking, world);
        const { path, change, wasKept } = undertaking;
        const when = wasKept ? ' (an earlier check found the promise kept)' : '';
        return breach ? { kind: `verified after ${path}, and ${breach}${when}`, address: change.address } : [];
      }),
    ];
  }

  private judgeClean(world: World, changes: Change[]): Falsehood[] {
    const pending = changes
      .filter(isPending)
      .map(({ address }) => ({ kind: 'clean, and the plan is not empty', address }));
    const before = this.sight?.world.state;
    const isLost = before && before.lineage !== world.state?.lineage && changes.length === 0;
    const stranded = isLost ? this.sight?.changes.find(({ object }) => object && isAlive(world, object)) : undefined;
    return stranded ? [{ kind: 'clean, and a lost state compares nothing', address: stranded.address }] : pending;
  }

  private changesAt(addresses: string[]): Change[] {
    return this.sight?.changes.filter(({ address }) => addresses.includes(address)) ?? [];
  }

  private release(name: string, exceptCase?: string): void {
    for (const [id, { undertakings, consents }] of this.approvals) {
      if (id === exceptCase) continue;
      undertakings.delete(name);
      consents.delete(name);
    }
  }

  private isNamed({ name, object }: Change): boolean {
    return [...this.approvals.values()].some(({ consents }) => object && consents.get(name) === object.birth);
  }
}

const FORESIGHT: Record<Change['action'], string> = {
  delete: 'the check before showed an orphan',
  replace: 'the check before showed the replacement',
  'no-op': 'no check foresaw it',
  create: 'no check foresaw it',
  update: 'no check foresaw it',
  forget: 'no check foresaw it',
};

/** Whether the check that follows a destroy could tell it, even in principle, from something harmless. */
function leavesTrace({ name, type, action, object, stored, after, forcedBy }: Change, now: World): boolean {
  const { place } = TYPES[type];
  if (!object) return false;
  const successor = trackedObject(now, name);
  if (successor && successor.values.id === object.values.id && locatorOf(successor) === locatorOf(object)) {
    // With the same id, only a merged change that a plan showed to force it gives a replacement away.
    const isForcedByCode = (argument: string): boolean =>
      stored?.[argument] === object.values[argument] &&
      after?.[argument] !== UNKNOWN &&
      successor.values[argument] !== object.values[argument];
    return forcedBy.some(isForcedByCode);
  }
  if (successor) return true;
  // It was under a removed block at both checks, and nothing says that it is gone.
  const seemsForgotten = action === 'forget' && now.code.get(name)?.status === 'removed';
  if (place === 'unlisted' || place === 'state') return !seemsForgotten;
  return !now.live.has(locatorOf(object));
}

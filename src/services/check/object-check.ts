import { trackedIn, type RefreshedState, type Tracked } from '../../domain/estate/tracked.js';
import { findingKey } from '../../domain/findings/finding.js';
import type { StatePoint } from '../../domain/fixes/state-point.js';
import { instanceKeysOf } from '../../domain/plan/addresses.js';
import type { OpenedPlan } from '../../domain/plan/analyse.js';
import type { Plan } from '../../domain/plan/plan.js';
import {
  areAllInPlace,
  isSameState,
  liveObjects,
  lossesBetween,
  refreshedObject,
  type Loss,
  type ObjectList,
  type RefreshedObject,
} from '../../domain/proof/objects.js';
import { plural } from '../../domain/text.js';
import type { SavedObjects } from '../../infra/store/document-types.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { byFindingKey, describeForProbe, localFileOf, nameInClouds, type NamedInClouds } from '../presence.js';
import { StoredPlans } from '../stored-plans.js';
import type { CheckContext } from './context.js';

export interface ComparedObjects {
  losses: Loss[];
  isOtherState: boolean;
  warnings: string[];
}

const NOTHING_LOST: ComparedObjects = { losses: [], isOtherState: false, warnings: [] };

const isLater = (checkId: string, than: string): boolean => checkId.localeCompare(than, 'en', { numeric: true }) > 0;

const contentOf = (list: ObjectList): string => JSON.stringify({ ...list, checkId: '', backend: '' });

/** A plan has no change for what is both deleted live and gone from the code, and an import is not in the state yet. */
function inState(plan: Plan): Tracked[] {
  const planned = new Set(plan.resources.map(findingKey));
  const dropped = plan.drift.filter((change) => change.action === 'delete' && !planned.has(findingKey(change)));
  const resources = [...plan.resources, ...dropped.map((change) => ({ ...change, before: null }))];
  return trackedIn({ ...plan, resources }).filter(({ importing }) => !importing);
}

/** The part of a check that compares the state's objects with the last check's, for any that were destroyed or replaced. */
export class ObjectCheck {
  private constructor(
    private readonly context: CheckContext,
    private readonly refreshed: RefreshedState | undefined,
    private readonly saved: SavedObjects | undefined,
    /** The list of the last check that gave a verdict. */
    private readonly earlier: ObjectList | undefined,
  ) {}

  static async begin(context: CheckContext, refreshed: RefreshedState | undefined): Promise<ObjectCheck> {
    const { lastCompared, environment } = context.order;
    const saved = await context.store.objects(environment);
    const counted = [saved?.latest, saved?.before].find(
      (list) => list && lastCompared && !isLater(list.checkId, lastCompared),
    );
    return new ObjectCheck(context, refreshed, saved, counted);
  }

  get hasOtherLineage(): boolean {
    const lineage = this.earlier?.lineage;
    return Boolean(lineage && this.refreshed && this.refreshed.lineage !== lineage);
  }

  /**
   * For a plan that exited 0: the objects, if the refreshed state alone shows that none was lost. Otherwise `withPlan`
   * has to compare them. It also has to where only the plan's JSON can name the objects without leaking a secret.
   */
  async listWithoutPlan(usesCloud: boolean): Promise<ObjectList | undefined> {
    const { refreshed, earlier } = this;
    const { keyedHash, root, order } = this.context;
    if (!refreshed) return undefined;
    const { lineage, serial, resources } = refreshed;
    if (earlier && lineage && earlier.lineage === lineage && earlier.serial === serial) return earlier;
    const hasKeys = resources.some(({ address }) => instanceKeysOf(address).length > 0);
    if (usesCloud || hasKeys || (!earlier && (await this.lastStoredPlan()))) return undefined;
    const objects = resources.map((resource) => refreshedObject(resource, resource.address, keyedHash, CLOUD_RULES));
    const list = { checkId: order.checkId, stateKey: keyedHash(root.stateKey), lineage: lineage || null, serial };
    const isUnharmed = !earlier || (isSameState(earlier, list) && areAllInPlace(earlier, objects, CLOUD_RULES));
    return isUnharmed ? { ...list, objects: liveObjects(objects) } : undefined;
  }

  /** Finds the objects that were lost, decides whether this is still the same state, and saves the new list. */
  async withPlan(
    { plan, ...opened }: OpenedPlan & { plan: Plan | undefined },
    state: StatePoint | undefined,
    named: NamedInClouds,
  ): Promise<ComparedObjects> {
    if (!plan || !state) return NOTHING_LOST;
    const { keyedHash, root, order } = this.context;
    const earlier = this.earlier ?? (await this.fromLastPlan());
    const objects = this.objectsIn({ ...opened, plan }, named);
    const { lineage, serial, backend } = state;
    const list = { checkId: order.checkId, stateKey: keyedHash(root.stateKey), lineage, serial, backend };
    await this.save({ ...list, objects: liveObjects(objects) }, earlier);
    if (!earlier) return NOTHING_LOST;
    if (isSameState(earlier, list))
      return { ...NOTHING_LOST, losses: lossesBetween(earlier, objects, root.forgotten, CLOUD_RULES) };

    const wasLost = earlier.stateKey === list.stateKey && earlier.objects.length > 0;
    const left = `The last check's state had ${plural(earlier.objects.length, 'object')}, which may now be in no state`;
    const warnings = wasLost ? [`The state has another lineage, so it was lost or overwritten. ${left}.`] : [];
    return { losses: [], isOtherState: true, warnings };
  }

  private objectsIn(opened: OpenedPlan & { plan: Plan }, named: NamedInClouds): RefreshedObject[] {
    const { plan, index, redactor } = opened;
    const located = byFindingKey(named, (address) => address);
    return inState(plan).map((resource) => {
      const file = localFileOf(resource);
      const inCloud = located.get(findingKey(resource));
      const found = file ? { file } : inCloud && { cloud: inCloud.cloud.name, ...describeForProbe(inCloud.resource) };
      const isSecret = Object.values<unknown>(found ?? {}).some((text) => redactor.text(String(text)) !== text);
      const object = refreshedObject(resource, index.shown(resource.address), this.context.keyedHash, CLOUD_RULES);
      return { ...object, whereabouts: isSecret ? undefined : found };
    });
  }

  private async lastStoredPlan(): Promise<string | undefined> {
    const { environment, lastCompared: checkId } = this.context.order;
    return checkId && (await this.context.store.hasPlan({ environment, checkId })) ? checkId : undefined;
  }

  /** Rebuilds the last check's list if none is stored. A check that follows a case always keeps its plan. */
  private async fromLastPlan(): Promise<ObjectList | undefined> {
    const { store, keyedHash, clouds, signal, order } = this.context;
    const checkId = await this.lastStoredPlan();
    const facts = checkId ? await store.planFacts({ ...order, checkId }) : undefined;
    if (!checkId || !facts) return undefined;
    const { stateKey } = facts.root;
    // The environment had a stateless engine, so whatever state it has now is another.
    if (!facts.state) return { checkId, stateKey, lineage: null, serial: null, objects: [] };
    const opened = await new StoredPlans(store, order.environment, keyedHash).open(checkId);
    const { plan } = opened.comparison;
    if (!plan) return undefined;
    const named = await nameInClouds(trackedIn(plan), clouds, signal);
    const { lineage, serial, backend } = facts.state;
    const objects = liveObjects(this.objectsIn({ ...opened, plan }, named));
    return { checkId, stateKey, lineage, serial, backend, objects };
  }

  /** Writes nothing while the list stays the same. */
  async save(latest: ObjectList, before = this.earlier): Promise<void> {
    const { store, order } = this.context;
    // Only a check that reads its plan learns the backend, so a list that lacks one does not differ by that.
    const isSameBackend = latest.backend === undefined || latest.backend === before?.backend;
    if (before && isSameBackend && contentOf(latest) === contentOf(before)) {
      if (this.saved?.latest !== before || this.saved.before)
        await store.saveObjects(order.environment, { latest: before });
    } else await store.saveObjects(order.environment, { latest, before });
  }
}

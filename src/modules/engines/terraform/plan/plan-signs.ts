import { textOf } from '../../../../domain/estate/tracked.js';
import { field, type Json } from '../../../../domain/json.js';

/** What a saved plan's JSON shows of how it was made. */
export interface PlanSigns {
  /** Changes have been taken out of it. */
  isTrimmed: boolean;
  /** It has a state, and lists no change for anything in that. So does a refresh-only plan. */
  listsNothing: boolean;
  showsRefresh: boolean;
  /** Raw. */
  invokedActions: string[];
}

const listOf = (json: Json | undefined, key: string): Json[] => [field(json, key) ?? []].flat();

function managedIn(module: Json | undefined): number {
  const own = listOf(module, 'resources').filter((resource) => textOf(resource, 'mode') === 'managed').length;
  return listOf(module, 'child_modules').reduce<number>((count, child) => count + managedIn(child), own);
}

export function signsOf(json: Json): PlanSigns {
  const changes = listOf(json, 'resource_changes').filter((change) => textOf(change, 'mode') !== 'data').length;
  const planned = managedIn(field(field(json, 'planned_values'), 'root_module'));
  const stored = managedIn(field(field(field(json, 'prior_state'), 'values'), 'root_module'));
  const complete = field(json, 'complete');
  const isBare = ['resource_changes', 'prior_state', 'configuration'].every((key) => listOf(json, key).length === 0);
  const deferred = listOf(json, 'deferred_changes').length;
  return {
    // An engine works its planned values out from its changes, and a complete plan has one for all of its state.
    isTrimmed:
      planned > changes + deferred ||
      (complete === true && changes > 0 && stored > changes) ||
      (isBare && complete !== false),
    listsNothing: changes === 0 && stored > 0 && complete !== false,
    showsRefresh: listOf(json, 'resource_drift').length > 0,
    invokedActions: listOf(json, 'action_invocations').map((action) => textOf(action, 'address')),
  };
}

import { UserError } from '../../../domain/errors.js';
import { textOf } from '../../../domain/estate/tracked.js';
import type { PlanEvidence } from '../../../domain/guard.js';
import { field, type Json } from '../../../domain/json.js';
import { Muter } from '../../../domain/noise/rules.js';
import { analyse } from '../../../domain/plan/analyse.js';
import { instant } from '../../../domain/time.js';
import type { RootCode, SavedPlan, SavedPlanOptions, SavedPlanReader } from '../../../ports/saved-plan.js';
import { CLOUD_RULES } from '../../clouds/index.js';
import { planIn } from './plan/read-plan.js';

const TRIMMED =
  'lacks changes that its engine wrote, so it does not show what an apply would do. Give the whole output of "show -json".';

async function loadMuter(path: string): Promise<Muter> {
  const { readNoiseRules } = await import('../../../infra/settings/noise-file.js');
  return new Muter(await readNoiseRules(path, CLOUD_RULES), instant(Date.now()));
}

async function read(json: Json, { name, noiseFile, keyedHash }: SavedPlanOptions): Promise<SavedPlan> {
  const plan = planIn(json, name);
  const muter = noiseFile === undefined ? undefined : await loadMuter(noiseFile);
  return { plan, analysis: analyse(plan, { muter, keyedHash }, CLOUD_RULES) };
}

const listOf = (json: Json | undefined, key: string): Json[] => [field(json, key) ?? []].flat();

function countManaged(module: Json | undefined): number {
  const own = listOf(module, 'resources').filter((resource) => textOf(resource, 'mode') === 'managed').length;
  return listOf(module, 'child_modules').reduce<number>((count, child) => count + countManaged(child), own);
}

function readEvidence(json: Json, name: string): PlanEvidence {
  const changes = listOf(json, 'resource_changes').filter((change) => textOf(change, 'mode') !== 'data').length;
  const planned = countManaged(field(field(json, 'planned_values'), 'root_module'));
  const stored = countManaged(field(field(field(json, 'prior_state'), 'values'), 'root_module'));
  const complete = field(json, 'complete');
  const isBare = ['resource_changes', 'prior_state', 'configuration'].every((key) => listOf(json, key).length === 0);
  const deferred = listOf(json, 'deferred_changes').length;
  // An engine derives its planned values from its changes, and a complete plan has a change for all of its state.
  const isTrimmed =
    planned > changes + deferred ||
    (complete === true && changes > 0 && stored > changes) ||
    (isBare && complete !== false);
  if (isTrimmed) throw new UserError(`${name} ${TRIMMED}`);
  return {
    listsNothing: changes === 0 && stored > 0 && complete !== false,
    showsRefresh: listOf(json, 'resource_drift').length > 0,
    invokedActions: listOf(json, 'action_invocations').map((action) => textOf(action, 'address')),
  };
}

/** A plan's JSON leaves out `lifecycle` blocks, so `ignore_changes` can be read only from the code. */
async function readCode(root: string): Promise<RootCode | undefined> {
  const [{ CODE_FILE, filesIn, modulesCalledFrom }, { ignoredChangesIn }] = await Promise.all([
    import('./code/module-files.js'),
    import('./code/ignored-changes.js'),
  ]);
  const files = await filesIn(root, CODE_FILE).catch(() => undefined);
  if (!files) return undefined;
  const modules = await modulesCalledFrom(root);
  return {
    isEmpty: files.length === 0,
    ignoredChanges: await ignoredChangesIn(root, modules),
    unreadModules: modules.filter(({ folder }) => folder === undefined).map(({ prefix }) => prefix.slice(0, -1)),
  };
}

export const SAVED_PLANS: SavedPlanReader = { read, guard: { readEvidence, readCode } };

import { comparisonOfPlan, openPlan } from '../../../domain/plan/analyse.js';
import { FindingOutcomes } from '../../../domain/proof/outcomes.js';
import type { Engine } from '../../../ports/engine.js';
import { CLOUD_RULES } from '../../clouds/index.js';
import { discoverRoots, readContents } from './code/discovery.js';
import { homeFinder } from './code/homes.js';
import { findOrigins } from './code/origins.js';
import { rootInputs } from './code/root-inputs.js';
import { toFixContext } from './fixes/context.js';
import { importIdOf } from './fixes/import/provider-rules.js';
import { readPlan } from './plan/read-plan.js';
import { HcpWorkspace } from './run/hcp/workspace.js';
import { initRequestOf } from './run/runner.js';
import { MENDING_RULES } from './run/mending-keys.js';
import { markOfPlan } from './run/saved-state.js';
import { TerraformSession } from './run/session.js';

export const TERRAFORM: Engine = {
  prepared: { check: 'backend', message: 'init succeeds' },
  openSession: (context) => new TerraformSession(context),
  whyUnsupported: async (context) => (await HcpWorkspace.of(initRequestOf(context), context.signal))?.whyUnsupported(),
  openPlan(bytes, name, keyedHash) {
    const plan = readPlan(bytes, name, true);
    const opened = openPlan(plan, keyedHash, CLOUD_RULES);
    return {
      ...opened,
      comparison: comparisonOfPlan(plan),
      // A comparison that has no plan says nothing about what became of a state's objects.
      outcomesIn: ({ comparison, ...later }) =>
        comparison.plan
          ? new FindingOutcomes(opened.index, { ...later, plan: comparison.plan })
          : { of: () => ['unseen'] },
    };
  },
  draft: async (effect, request, terms) =>
    (await import('./fixes/index.js')).WRITERS[effect](toFixContext(request), terms),
  importId: importIdOf,
  listInputs: rootInputs,
  homeFinder,
  findOrigins,
  readStateMark: markOfPlan,
  findRoots: discoverRoots,
  readContents,
  mendingRules: MENDING_RULES,
};

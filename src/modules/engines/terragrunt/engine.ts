import type { Engine } from '../../../ports/engine.js';
import { TERRAFORM } from '../terraform/engine.js';
import { findUnits } from './find-units.js';
import { TerragruntSession } from './session.js';
import { unitInputs } from './unit-inputs.js';

export const TERRAGRUNT: Engine = {
  openPlan: TERRAFORM.openPlan,
  readStateMark: TERRAFORM.readStateMark,
  findOrigins: TERRAFORM.findOrigins,
  prepared: { check: 'backend', message: 'Terragrunt lays the unit out, its dependencies answer, and init succeeds' },
  openSession: (context) => new TerragruntSession(context),
  draft: async (effect, context, terms) => (await import('./fixes.js')).draftFix(effect, context, terms),
  listInputs: unitInputs,
  findRoots: async (top, files) =>
    (await findUnits(top, files)).map(({ directory, engine, source }) => ({
      directory,
      engine: 'terragrunt',
      covers: source === undefined ? [directory] : [directory, source],
      settings: [
        `terragrunt: { engine: ${engine} } # what your pipeline has Terragrunt run`,
        '# version: "1.2.3" # pin that engine to the version that your pipeline uses',
      ],
    })),
};

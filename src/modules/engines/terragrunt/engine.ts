import { versionInputs } from '../../../infra/toolchain/version-files.js';
import type { Engine } from '../../../ports/engine.js';
import { engineVersionInputs } from '../terraform/code/root-inputs.js';
import { TERRAFORM } from '../terraform/engine.js';
import { MENDING_RULES } from '../terraform/run/mending-keys.js';
import { findUnits, readUnitContents } from './find-units.js';
import { TerragruntSession } from './session.js';
import { TERRAGRUNT_TOOL, terragruntSettings } from './settings.js';
import { unitInputs } from './unit-inputs.js';

export const TERRAGRUNT: Engine = {
  openPlan: TERRAFORM.openPlan,
  readStateMark: TERRAFORM.readStateMark,
  findOrigins: TERRAFORM.findOrigins,
  prepared: { check: 'backend', message: 'Terragrunt lays the unit out, its dependencies answer, and init succeeds' },
  openSession: (context) => new TerragruntSession(context),
  draft: async (effect, context, terms) => (await import('./fixes.js')).draftFix(effect, context, terms),
  async listInputs(top, environment) {
    const { engine, version } = terragruntSettings.read(environment).terragrunt;
    return [
      ...(await unitInputs(top, environment)),
      ...(await engineVersionInputs(top, { ...environment, engine })),
      ...(version ? [] : await versionInputs(top, environment.directory, TERRAGRUNT_TOOL)),
    ];
  },
  findRoots: findUnits,
  readContents: readUnitContents,
  mendingRules: [
    {
      when: /terragrunt\.(?:binary|version)|is not Terragrunt|pins terragrunt/,
      keys: ['terragrunt.binary', 'terragrunt.version'],
    },
    { when: /has no terragrunt\.hcl|generates no unit/, keys: ['directory'] },
    { when: /was not found\. Install it/, keys: ['terragrunt.engine', 'binary'] },
    { when: /get_env|EnvVarNotFound|environment variable|stack generate failed/i, keys: ['env', 'passEnv'] },
    { when: /has no workspace/, keys: ['workspace'] },
    { when: /outputs of a dependency could not be read/, keys: ['identity', 'env'] },
    {
      when: /^terragrunt \w+ failed|extra_arguments|did not plan the unit|would stand in for|asks the engine/,
      keys: [],
    },
    // A unit names its own files and backend.
    ...MENDING_RULES.map((rule) => ({
      ...rule,
      keys: rule.keys.filter((key) => !/^(?:varFiles|backendConfig)/.test(key)),
    })),
  ],
};

import { relative } from 'node:path';
import { CheckFailure, identityRefusal } from '../../../domain/errors.js';
import { matchesPattern } from '../../../domain/globs.js';
import { listSome } from '../../../domain/text.js';
import { isTrustFile } from '../../../infra/http/trust.js';
import type { Variables } from '../../../infra/process/environment.js';
import type { SessionContext } from '../../../ports/engine-session.js';
import type { Environment } from '../../../ports/environment.js';
import { signsIn } from '../../clouds/index.js';
import type { Additions } from '../terraform/run/runner.js';
import type { TerraformSettings } from '../terraform/settings.js';
import { sortFlags, valuesOf } from './flags.js';
import type { AskedPlan } from './gate.js';
import { terragruntSettings } from './settings.js';

/** The variables that Terragrunt sets once it has assumed `iam_role`. */
const SESSION = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AWS_SECURITY_TOKEN'];

export interface PlainRoot {
  environment: Environment;
  additions: Required<Pick<Additions, 'variableFlags' | 'credentials'>>;
  warnings: string[];
}

export const splitAtEquals = (text: string): [string, string] => [
  text.replace(/=.*/s, ''),
  text.replace(/^[^=]*=/, ''),
];

/**
 * Describes the folder that Terragrunt prepared as an ordinary root. `given` are the variables that Terragrunt started
 * with.
 */
export function toPlainRoot(
  { environment, checkout }: Pick<SessionContext, 'environment' | 'checkout'>,
  asked: AskedPlan,
  given: Variables,
  assumesRole: boolean,
): PlainRoot {
  const init = sortFlags('init', asked.init);
  const plan = sortFlags('plan', asked.plan);
  const set = Object.entries(asked.env).filter(
    ([name, value]) => given[name] !== value && name !== 'PWD' && !isTrustFile(value),
  );
  const names = set.map(([name]) => name);
  const refused = [...init.refused, ...plan.refused, ...names.filter((name) => matchesPattern('TF_CLI_ARGS*', name))];
  if (refused.length) {
    const message = `The unit's extra_arguments add ${listSome(refused)}, so it would not be a plain plan of the whole unit. Keep that out of init and plan.`;
    throw new CheckFailure('configuration', message);
  }
  const isSession = (name: string): boolean => assumesRole && SESSION.includes(name);
  const ownSignIn = names.filter((name) => signsIn(name) && !isSession(name));
  if (ownSignIn.length && !environment.identity.waiver)
    throw identityRefusal(`the unit's extra_arguments set ${listSome(ownSignIn)}`, 'Remove that, and use "identity".');

  const backend = valuesOf('backend-config', init.kept);
  const fromUnit: Partial<TerraformSettings> = {
    varFiles: valuesOf('var-file', plan.kept),
    backendConfigFiles: backend.filter((setting) => !setting.includes('=')),
    backendConfig: Object.fromEntries(backend.filter((setting) => setting.includes('=')).map(splitAtEquals)),
  };
  return {
    environment: {
      ...environment,
      engine: terragruntSettings.read(environment).terragrunt.engine,
      directory: relative(checkout, asked.folder),
      env: { ...environment.env, ...Object.fromEntries(set.filter(([name]) => !isSession(name))) },
      ...fromUnit,
    },
    additions: { variableFlags: plan.kept, credentials: Object.fromEntries(set.filter(([name]) => isSession(name))) },
    warnings: plan.skipsRefresh ? ["The unit's -refresh=false is left out, since it would hide drift."] : [],
  };
}

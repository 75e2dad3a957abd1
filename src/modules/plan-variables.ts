import type { Environment } from '../config/schema.js';
import { matchesPattern } from '../domain/text.js';
import { AWS_VARIABLES } from './clouds/aws/identity/variables.js';
import { AZURE_VARIABLES } from './clouds/azure/identity/variables.js';
import { childEnvironment, ENGINE_SETTINGS, type Variables } from '../infra/process/environment.js';

const CLOUDS = [AWS_VARIABLES, AZURE_VARIABLES];

export function hasOwnIdentity({ identity }: Environment): boolean {
  return identity.aws !== undefined || identity.azure !== undefined;
}

/** The worker's variables, less driftwarden's own tokens, URLs and secrets. Any engine's are drawn from these. */
function withoutOwnSecrets(environment: Environment, parent: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { repoTokenEnv, github, channelSecrets = [] } = environment;
  const withheld = [repoTokenEnv, github?.tokenEnv, ...channelSecrets];
  return Object.fromEntries(Object.entries(parent).filter(([name]) => !withheld.includes(name)));
}

/** Whether a variable carries or selects a cloud's credential. */
export function signsIn(name: string): boolean {
  const patterns = CLOUDS.flatMap(({ credentials, fallbacksOff }) => [...credentials, ...Object.keys(fallbacksOff)]);
  return patterns.some((pattern) => matchesPattern(pattern, name));
}

/** The variables of an environment's plan. One with an identity of its own gets none of the worker's, for any cloud. */
export function planVariables(environment: Environment, parent: NodeJS.ProcessEnv): Variables {
  const { passEnv, env } = environment;
  const isolated = hasOwnIdentity(environment) ? CLOUDS : [];
  const withheld = isolated.flatMap(({ credentials }) => credentials);
  const inherited = Object.entries(withoutOwnSecrets(environment, parent)).filter(
    ([name]) => !withheld.some((pattern) => matchesPattern(pattern, name)),
  );
  const own = [
    ...isolated.map(({ fallbacksOff }) => fallbacksOff),
    ...CLOUDS.map((cloud) => cloud.of(environment, parent)),
  ];
  return childEnvironment(Object.fromEntries(inherited), [...ENGINE_SETTINGS, ...passEnv], {
    CHECKPOINT_DISABLE: '1',
    ...Object.fromEntries(own.flatMap((variables) => Object.entries(variables))),
    ...env,
    TF_IN_AUTOMATION: '1',
  });
}

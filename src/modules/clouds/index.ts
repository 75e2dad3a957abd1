import { combineRules } from '../../domain/cloud-rules.js';
import type { Environment } from '../../ports/environment.js';
import { matchesPattern } from '../../domain/text.js';
import { childEnvironment, ENGINE_SETTINGS, type Variables } from '../../infra/process/environment.js';
import type { CloudModule } from '../../ports/cloud.js';
import { aws } from './aws/index.js';
import { azure } from './azure/index.js';
import { common } from './common/index.js';

const MODULES: CloudModule[] = [
  aws,
  azure,
  // It is last, so that a cloud's own row is found before a shared one.
  common,
];

export const CLOUDS = MODULES.map((cloud) => ({ schema: {}, ...cloud }));

export const CLOUD_RULES = combineRules(CLOUDS.map(({ rules }) => rules));

const CLOUD_VARIABLES = CLOUDS.flatMap(({ variables }) => variables ?? []);

export function hasOwnIdentity({ identity }: Environment): boolean {
  return CLOUDS.some(({ id }) => id in identity);
}

/** Whether a variable carries or selects a cloud's credential. */
export function signsIn(name: string): boolean {
  const patterns = CLOUD_VARIABLES.flatMap(({ credentials, fallbacksOff }) => [
    ...credentials,
    ...Object.keys(fallbacksOff),
  ]);
  return patterns.some((pattern) => matchesPattern(pattern, name));
}

/** The variables of an environment's plan. One with an identity of its own gets none of the worker's, for any cloud. */
export function planVariables(environment: Environment, parent: NodeJS.ProcessEnv): Variables {
  const { passEnv, env } = environment;
  const isolated = hasOwnIdentity(environment) ? CLOUD_VARIABLES : [];
  const withheld = isolated.flatMap(({ credentials }) => credentials);
  const inherited = Object.entries(parent).filter(
    ([name]) =>
      !environment.secretVariables.includes(name) && !withheld.some((pattern) => matchesPattern(pattern, name)),
  );
  const own = [
    ...isolated.map(({ fallbacksOff }) => fallbacksOff),
    ...CLOUD_VARIABLES.map((cloud) => cloud.of(environment, parent)),
  ];
  return childEnvironment(Object.fromEntries(inherited), [...ENGINE_SETTINGS, ...passEnv], {
    CHECKPOINT_DISABLE: '1',
    ...Object.fromEntries(own.flatMap((variables) => Object.entries(variables))),
    ...env,
    TF_IN_AUTOMATION: '1',
  });
}

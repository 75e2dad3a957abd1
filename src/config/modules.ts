import { keysOf, type JsonObject } from '../domain/json.js';
import { CLOUDS } from '../modules/clouds/index.js';
import { engineNamed, ENGINES } from '../modules/engines/index.js';
import { GIT_HOSTS } from '../modules/git-hosts/index.js';
import { NOTIFIERS } from '../modules/notifiers/index.js';
import type { EngineModule } from '../ports/engine.js';
import type { EnvironmentBlock } from '../ports/environment.js';
import type { Module, ModuleSchema, Problem } from '../ports/module.js';

export const MODULES: Module[] = [...ENGINES, ...CLOUDS, ...GIT_HOSTS, ...NOTIFIERS];

export const ENGINE_NAMES = ENGINES.map(({ id }) => id);

/** The keys that modules add to a section. They have no type here, because only their modules read them. */
export function moduleKeys(section: keyof ModuleSchema): object {
  return Object.fromEntries(MODULES.flatMap(({ schema }) => Object.entries(schema[section] ?? {})));
}

/** The names of the variables in which these modules keep their secrets for an environment. */
export function listSecretVariables(modules: Module[], environment: EnvironmentBlock): string[] {
  return modules.flatMap((module) => module.secretVariables?.(environment) ?? []);
}

/** An engine takes its own keys, and those of the clouds that it works with. */
function takesKey(engine: EngineModule, key: string): boolean {
  const clouds = CLOUDS.filter(({ id }) => engine.clouds?.includes(id) ?? true);
  return [engine, ...clouds].some(({ schema }) => Object.hasOwn(schema.environment ?? {}, key));
}

/** The engines that take a key which `engine` does not take. */
export function otherEnginesTaking(engine: string, key: string): string[] {
  const takers = ENGINES.filter((candidate) => takesKey(candidate, key)).map(({ id }) => id);
  return takers.includes(engine) ? [] : takers;
}

/** What the modules find wrong with an environment. Another engine's key is refused, because it would do nothing. */
export function findModuleProblems(environment: EnvironmentBlock, written: JsonObject): Problem[] {
  const { engine } = environment;
  const foreignKeys = keysOf(written).flatMap((key) => {
    const takers = otherEnginesTaking(engine, key);
    return takers.length ? [{ path: [key], message: `is for ${takers.join(' and ')}, not ${engine}` }] : [];
  });
  const [host, ...furtherHosts] = GIT_HOSTS.filter((candidate) => candidate.settings(environment) !== undefined);
  const inUse: Module[] = [engineNamed(engine), ...CLOUDS, ...(host ? [host] : []), ...NOTIFIERS];
  return [
    ...foreignKeys,
    ...furtherHosts.map(({ id }) => ({ path: [id], message: `does not go with ${host?.id ?? ''}: use one git host` })),
    ...inUse.flatMap((module) => module.problems?.(environment, written) ?? []),
    ...NOTIFIERS.flatMap((notifier) => notifier.gitHostProblems(environment, GIT_HOSTS)),
  ];
}

import type { Json } from '../../domain/json.js';
import { unique } from '../../domain/lists.js';
import { parseSaved } from '../../infra/files/saved-json.js';
import type { EngineSession, SessionContext } from '../../ports/engine-session.js';
import type { Engine, EngineModule } from '../../ports/engine.js';
import type { SavedPlanReader } from '../../ports/saved-plan.js';
import { bicep } from './bicep/index.js';
import { opentofu, terraform } from './terraform/index.js';
import { terragrunt } from './terragrunt/index.js';

export const ENGINES: EngineModule[] = [terraform, opentofu, terragrunt, bicep];

/** Reads a saved plan that no other engine recognises, and stands in where no record names an engine. */
export const DEFAULT_ENGINE = terraform;

export function engineNamed(id: string): EngineModule {
  const engine = ENGINES.find((candidate) => candidate.id === id);
  if (!engine) throw new Error(`There is no engine "${id}".`);
  return engine;
}

export function loadEngine(id: string): Promise<Engine> {
  return engineNamed(id).load();
}

/** Each implementation once, although two descriptors may share it. */
export async function loadAllEngines(): Promise<Engine[]> {
  return unique(await Promise.all(ENGINES.map((engine) => engine.load())));
}

export async function openSession(context: SessionContext): Promise<EngineSession> {
  const engine = await loadEngine(context.environment.engine);
  const { fetchSecrets } = await import('./secret-commands.js');
  return engine.openSession({ ...context, fetchSecrets: () => fetchSecrets(context) });
}

/** Parses a file that a person saved from any engine, and loads that engine's reader. */
export async function openSavedPlan(bytes: Uint8Array, name: string): Promise<{ json: Json; reader: SavedPlanReader }> {
  const json = parseSaved(bytes, name, DEFAULT_ENGINE.savedPlans.describeNonJson);
  const format = ENGINES.find(({ savedPlans }) => savedPlans?.recognises?.(json))?.savedPlans;
  return { json, reader: await (format ?? DEFAULT_ENGINE.savedPlans).load() };
}

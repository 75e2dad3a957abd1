import type { Engine, EngineModule, EngineSession, SessionContext } from '../../ports/engine.js';
import { bicep } from './bicep/index.js';
import { opentofu, terraform } from './terraform/index.js';
import { terragrunt } from './terragrunt/index.js';
import { unique } from '../../domain/lists.js';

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
  return engine.openSession(context);
}

import type { EngineModule } from '../../ports/engine.js';
import { bicep } from './bicep/index.js';
import { opentofu, terraform } from './terraform/index.js';
import { terragrunt } from './terragrunt/index.js';

export const ENGINES: EngineModule[] = [terraform, opentofu, terragrunt, bicep];

export function engineNamed(id: string): EngineModule {
  const engine = ENGINES.find((candidate) => candidate.id === id);
  if (!engine) throw new Error(`There is no engine "${id}".`);
  return engine;
}

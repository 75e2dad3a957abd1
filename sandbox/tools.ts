import { join } from 'node:path';
import { install, installFolder, TEMPORAL_CLI, type Tool } from '../src/infra/toolchain/conda.js';

export const TOOLS = {
  temporal: TEMPORAL_CLI,
  terraform: ['terraform=1.15.5'],
  tofu: ['opentofu=1.11.5'],
  terragrunt: ['terragrunt=1.0.6'],
  bicep: ['bicep=0.29.47'],
  awsProvider: ['terraform-provider-aws=6.46.0'],
  azurermProvider: ['terraform-provider-azurerm=4.74.0'],
  localProvider: ['terraform-provider-local=2.9.0'],
  postgres: ['postgresql=18.6'],
  moto_server: ['moto=5.1.22', 'flask', 'flask-cors'],
  'docker-compose': ['docker-compose=5.5.1'],
} satisfies Record<string, Tool>;

export type ToolName = keyof typeof TOOLS;

export async function installTools(names: ToolName[], signal?: AbortSignal): Promise<void> {
  for (const name of names) await install(TOOLS[name], console.error, signal);
}

export function binFolder(name: ToolName): string {
  return join(installFolder(TOOLS[name]), 'bin');
}

export function binary(name: ToolName): string {
  return join(binFolder(name), name);
}

export function versionOf(name: ToolName): string {
  return TOOLS[name][0].split('=')[1] ?? '';
}

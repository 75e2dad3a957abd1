import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import which from 'which';
import { CheckFailure } from '../../../../domain/errors.js';
import { embeddedJson, field } from '../../../../domain/json.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { run, type RunOptions } from '../../../../infra/process/run.js';
import { pinWarnings } from '../../../../infra/toolchain/pin.js';
import type { Environment } from '../../../../ports/environment.js';
import { readCode } from '../code/module-files.js';
import { programName } from '../runbook/command.js';
import { TERRAFORM_CLI } from './program.js';

export interface EngineBinary {
  path: string;
  version: string;
  warnings: string[];
}

/**
 * Finds the engine, and throws if it is not the pinned version. Run this in the root, where a version manager picks the
 * version.
 */
export async function findEngine(environment: Environment, options: RunOptions): Promise<EngineBinary> {
  const wanted = environment.binary ?? programName(environment.engine);
  const path = await which(wanted, { path: options.env.PATH, nothrow: true });
  if (!path)
    throw new CheckFailure('configuration', `${wanted} was not found. Install it, or give its path as "binary".`);
  const { stdout } = await run(
    { program: TERRAFORM_CLI, binary: path, subcommand: 'version', flags: ['-json'] },
    options,
  );
  const version = field(embeddedJson(/^\{.*\}/ms.exec(stdout)?.[0]), 'terraform_version');
  if (typeof version !== 'string')
    throw new CheckFailure('configuration', `${path} did not print a version for "version -json".`);
  return { path, version, warnings: pinWarnings(environment, path, version) };
}

export function cliConfigFiles(env: Variables): string[] {
  if (env.TF_CLI_CONFIG_FILE) return [env.TF_CLI_CONFIG_FILE];
  return ['.terraformrc', '.tofurc', '.config/opentofu/tofurc'].map((name) => join(env.HOME ?? homedir(), name));
}

/** The lock to hold during `init` if there is a shared plugin cache, which parallel runs of `init` would corrupt. */
export async function findPluginCacheLock(env: Variables, workFolder: string): Promise<string | undefined> {
  const bodies = await Promise.all(cliConfigFiles(env).map(readCode));
  const isShared =
    Boolean(env.TF_PLUGIN_CACHE_DIR) || bodies.some(({ attributes }) => attributes.has('plugin_cache_dir'));
  return isShared ? join(dirname(workFolder), '.plugin-cache') : undefined;
}

import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { CheckFailure } from '../../../../domain/errors.js';
import { embeddedJson, field } from '../../../../domain/json.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { run, type RunOptions } from '../../../../infra/process/run.js';
import { chooseProgram, type ChoiceContext, type ChosenProgram } from '../../../../infra/toolchain/choose.js';
import { pinWarnings } from '../../../../infra/toolchain/pin.js';
import { readCode } from '../code/module-files.js';
import { engineTool } from '../code/root-inputs.js';
import { TERRAFORM_CLI } from './program.js';

async function versionOf(path: string, options: RunOptions): Promise<string> {
  const { stdout } = await run(
    { program: TERRAFORM_CLI, binary: path, subcommand: 'version', flags: ['-json'] },
    options,
  );
  const version = field(embeddedJson(/^\{.*\}/ms.exec(stdout)?.[0]), 'terraform_version');
  if (typeof version === 'string') return version;
  throw new CheckFailure('configuration', `${path} did not print a version for "version -json".`);
}

/**
 * Finds the engine, and throws if it is not the version that the configuration pins. `options` are those of the plan,
 * since a shim such as tfenv's picks the version by the folder that it runs in.
 */
export async function findEngine(context: ChoiceContext, options: RunOptions): Promise<ChosenProgram> {
  const { environment } = context;
  const chosen = await chooseProgram(context, {
    tool: engineTool(environment.engine),
    binary: environment.binary,
    version: environment.version,
    keyPrefix: '',
    searchPath: options.env.PATH,
    versionOf: (path) => versionOf(path, options),
  });
  const unpinned = pinWarnings(environment, chosen.path, chosen.version);
  return chosen.hasVersionFile ? chosen : { ...chosen, warnings: unpinned };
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

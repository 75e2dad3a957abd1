import { existsSync } from 'node:fs';
import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { UserError } from '../../domain/errors.js';
import { withLock } from '../files/locks.js';
import { CONDA, PIXI, type Command } from '../process/allowlist.js';
import { childEnvironment } from '../process/environment.js';
import { run } from '../process/run.js';

/** Packages from conda-forge that are installed together. The first is pinned, and names the folder. */
export type Tool = readonly [pinned: `${string}=${string}`, ...others: string[]];

export const TEMPORAL_CLI: Tool = ['temporalio-cli=1.7.0'];

/** The first that is on PATH is used. */
const MANAGERS = ['micromamba', 'mamba', 'conda', 'pixi'] as const;

interface Manager {
  name: (typeof MANAGERS)[number];
  binary: string;
}

export const NO_MANAGER =
  'none of micromamba, mamba, conda and pixi is on PATH to install from conda-forge. See https://conda-forge.org/download/';

export function findManager(): Manager | undefined {
  for (const name of MANAGERS) {
    const binary = which.sync(name, { nothrow: true });
    if (binary) return { name, binary };
  }
  return undefined;
}

function toolsFolder(): string {
  return join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'driftwarden', 'tools');
}

export function installFolder([pinned]: Tool): string {
  return join(toolsFolder(), pinned.replace('=', '-'));
}

/** Written when an install has finished. An interrupted install leaves a prefix without it. */
const markerFile = (tool: Tool): string => join(installFolder(tool), '.installed');

export function isInstalled(tool: Tool): boolean {
  return existsSync(markerFile(tool));
}

function condaCommand({ name, binary }: Manager, tool: Tool): Command {
  // Not --quiet, with which mamba does not say why it failed.
  const flags = ['--yes', '--override-channels', '--channel=conda-forge', `--prefix=${installFolder(tool)}`];
  if (name === 'conda') flags.push('--no-default-packages');
  return { program: CONDA, binary, subcommand: 'create', flags, operands: [...tool] };
}

/** pixi installs only into a workspace. So the tool gets a workspace, and its prefix is a link to the environment there. */
async function preparePixi({ binary }: Manager, tool: Tool): Promise<Command> {
  const workspace = `${installFolder(tool)}.pixi`;
  const manifest = join(workspace, 'pixi.toml');
  const machine = process.arch === 'x64' ? '64' : process.platform === 'linux' ? 'aarch64' : 'arm64';
  const platform = `${process.platform === 'darwin' ? 'osx' : 'linux'}-${machine}`;
  const dependencies = tool.map((spec) => {
    const [name, version] = spec.split('=');
    return `"${name}" = "${version ? `${version}.*` : '*'}"\n`;
  });
  await rm(workspace, { recursive: true, force: true });
  await mkdir(join(workspace, '.pixi'), { recursive: true });
  await writeFile(join(workspace, '.pixi/config.toml'), 'detached-environments = false\n');
  await writeFile(
    manifest,
    `[workspace]\nname = "tool"\nchannels = ["conda-forge"]\nplatforms = ["${platform}"]\n[dependencies]\n${dependencies.join('')}`,
  );
  await symlink(join(workspace, '.pixi/envs/default'), installFolder(tool));
  const flags = [`--manifest-path=${manifest}`, '--no-progress', '--color=never'];
  return { program: PIXI, binary, subcommand: 'install', flags };
}

/** Installs a tool into the user's cache, once, and returns its prefix. */
export async function install(tool: Tool, announce: (message: string) => void, signal?: AbortSignal): Promise<string> {
  const prefix = installFolder(tool);
  if (isInstalled(tool)) return prefix;
  const manager = findManager();
  if (!manager) throw new UserError(`${tool[0]} is not installed, and ${NO_MANAGER}`);
  await mkdir(toolsFolder(), { recursive: true });
  return withLock(prefix, signal, async () => {
    if (isInstalled(tool)) return prefix;
    announce(`Installing ${tool.join(' ')} from conda-forge with ${manager.name} (first run only)`);
    await rm(prefix, { recursive: true, force: true });
    const command = manager.name === 'pixi' ? await preparePixi(manager, tool) : condaCommand(manager, tool);
    // The user's mirrors and their credentials apply. The user's channels do not.
    const settings = ['MAMBA*', 'CONDA*', 'PIXI_HOME', 'PIXI_CACHE_DIR', 'RATTLER_*', 'NETRC'];
    const { exitCode, stdout, stderr } = await run(command, { env: childEnvironment(process.env, settings), signal });
    if (exitCode !== 0) {
      const said = (stderr || stdout).trim().split('\n').slice(-8).join('\n');
      throw new UserError(
        `${manager.name} could not install ${tool[0]} from conda-forge. Check the network, the disk and that it is built for this platform.\n${said}`,
      );
    }
    await writeFile(markerFile(tool), '');
    return prefix;
  });
}

import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { UserError } from '../../domain/errors.js';
import { withLock } from '../files/locks.js';
import { MICROMAMBA } from '../process/allowlist.js';
import { childEnvironment } from '../process/environment.js';
import { run } from '../process/run.js';

/** Packages from conda-forge that are installed together. The first is pinned, and names the folder. */
export type Tool = readonly [pinned: `${string}=${string}`, ...others: string[]];

export const TEMPORAL_CLI: Tool = ['temporalio-cli=1.7.0'];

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

/** Installs a tool into the user's cache, once, and returns its prefix. */
export async function install(tool: Tool, announce: (message: string) => void, signal?: AbortSignal): Promise<string> {
  const prefix = installFolder(tool);
  if (isInstalled(tool)) return prefix;
  const binary = await which('micromamba', { nothrow: true });
  if (!binary) {
    const how = 'https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html';
    throw new UserError(
      `${tool[0]} is not installed, and micromamba, which would install it, is not on PATH. See ${how}`,
    );
  }
  await mkdir(toolsFolder(), { recursive: true });
  return withLock(prefix, signal, async () => {
    if (isInstalled(tool)) return prefix;
    announce(`Installing ${tool.join(' ')} from conda-forge (first run only)`);
    await rm(prefix, { recursive: true, force: true });
    const flags = ['--yes', '--quiet', '--override-channels', '--channel=conda-forge', `--prefix=${prefix}`];
    const env = childEnvironment(process.env, ['MAMBA_*', 'CONDA_*']);
    const { exitCode, stdout, stderr } = await run(
      { program: MICROMAMBA, binary, subcommand: 'create', flags, operands: [...tool] },
      { env, signal },
    );
    if (exitCode !== 0) {
      const said = (stderr || stdout).trim().split('\n').slice(-8).join('\n');
      throw new UserError(
        `micromamba could not install ${tool[0]} from conda-forge. Check the network, the disk and that it is built for this platform.\n${said}`,
      );
    }
    await writeFile(markerFile(tool), '');
    return prefix;
  });
}

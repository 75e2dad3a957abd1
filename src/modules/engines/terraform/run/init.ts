import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CheckFailure } from '../../../../domain/errors.js';
import { listSome } from '../../../../domain/text.js';

import { PROVIDER_POOL } from '../../../../infra/files/caches.js';
import { withLock } from '../../../../infra/files/locks.js';
import { CODE_FILE, filesIn } from '../code/module-files.js';
import { terraformSettings } from '../settings.js';
import { findPluginCacheLock } from './engine-binary.js';
import { commandFailure, lockFileFailure } from './failures.js';
import { clearInit, discardStaleInit, isInitialised, stampInit } from './init-stamp.js';
import { LOCK_FILE, lockFileChanges, readLockFile, writeLockFile, type LockedProviders } from './lock-file.js';
import { ProviderPool } from './provider-pool.js';
import type { EngineRunner } from './runner.js';

/**
 * Returns the paths of the variable and backend files. Throws if one is missing, or if the folder has no code: an empty
 * folder would plan as clean.
 */
export async function requireFiles({ context, folders: { root } }: EngineRunner): Promise<string[]> {
  const { directory } = context.environment;
  const { varFiles, backendConfigFiles } = terraformSettings.read(context.environment);
  if ((await filesIn(root, CODE_FILE).catch(() => [])).length === 0) {
    const fix = 'Check "directory", and that the code is committed.';
    throw new CheckFailure('configuration', `The default branch has no Terraform files in "${directory}". ${fix}`);
  }
  const files = [...varFiles, ...backendConfigFiles];
  const missing = files.filter((file) => !existsSync(resolve(root, file)));
  if (missing.length === 0) return files.map((file) => resolve(root, file));
  const hint = `A relative path starts from "${directory}" on the default branch.`;
  throw new CheckFailure('configuration', `${listSome(missing)} not found. ${hint}`);
}

async function runInit(runner: EngineRunner): Promise<void> {
  const { workFolder, signal, progress } = runner.context;
  // With the last backend's record gone there is no need for `-reconfigure`, which a `cloud` block refuses.
  await clearInit(runner);
  const backend = runner.request.backendConfig.map((setting) => `-backend-config=${setting}`);
  const install = (): ReturnType<EngineRunner['run']> => runner.run('init', ['-input=false', '-no-color', ...backend]);

  const shared = await findPluginCacheLock(runner.env, workFolder);
  if (shared) progress('waiting for the plugin cache');
  const { exitCode, output } = await (shared ? withLock(shared, signal, install) : install());
  if (exitCode !== 0) throw commandFailure('init', runner.command, exitCode, output);
}

/** Leaves the lock file with the committed checksums, and those of this platform's packages that were verified by them. */
async function completeLockFile(
  root: string,
  committed: LockedProviders,
  pool: ProviderPool,
): Promise<LockedProviders> {
  const completed = await pool.withVerified(committed);
  // The text counts among the plan's inputs, so it must be the same whether or not `init` has just rewritten it.
  const isUntouched = [committed, await readLockFile(root)].every((entries) => isDeepStrictEqual(entries, completed));
  if (!isUntouched) await writeLockFile(root, completed);
  return completed;
}

export async function initialise(runner: EngineRunner): Promise<{ warnings: string[]; versions: Map<string, string> }> {
  const { root, data } = runner.folders;
  const pool = new ProviderPool(join(dirname(runner.context.workFolder), PROVIDER_POOL), data);
  const pinned = await readLockFile(root);
  const completed = pinned && (await completeLockFile(root, pinned, pool));
  runner.skippedInit = await isInitialised(runner);
  if (!runner.skippedInit) {
    await pool.lend(completed);
    await runInit(runner);
  }

  const locked = (await readLockFile(root)) ?? (new Map() as LockedProviders);
  const changes = pinned ? lockFileChanges(pinned, locked) : [];
  if (changes.length) throw lockFileFailure(runner.command, listSome(changes));
  const floats = !pinned && locked.size > 0;
  if (!runner.skippedInit) {
    await pool.collect(locked);
    if (pinned) await pool.noteVerified(pinned, locked).then(() => completeLockFile(root, pinned, pool));
    if (!floats) await stampInit(runner);
  }
  const warnings = floats ? [`Provider versions are not pinned. Commit ${LOCK_FILE}.`] : [];
  return { warnings, versions: new Map([...locked].map(([address, { version }]) => [basename(address), version])) };
}

/**
 * Selects the workspace, once the backend has listed it. Planning a workspace that does not exist would create its
 * state.
 */
export async function enterWorkspace(runner: EngineRunner): Promise<void> {
  const { workspace, command } = runner;
  if (workspace === 'default' || runner.hcp) return;
  const { exitCode, output } = await runner.run('workspace list', ['-no-color']);
  if (exitCode !== 0 && (await discardStaleInit(runner, output))) {
    await initialise(runner);
    return enterWorkspace(runner);
  }
  if (exitCode !== 0) throw commandFailure('init', command, exitCode, output);
  const known = output.lines.map((line) => line.slice(2).trim());
  if (!known.includes(workspace)) {
    throw new CheckFailure(
      'configuration',
      `The backend has no workspace "${workspace}". It has ${listSome(known, known.length, 10)}.`,
    );
  }
  runner.env.TF_WORKSPACE = workspace;
}

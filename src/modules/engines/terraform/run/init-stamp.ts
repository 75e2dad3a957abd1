import { createHash } from 'node:crypto';
import { mkdir, readdir, readlink, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent } from '../../../../infra/files/read.js';
import { initInputs } from './init-inputs.js';
import type { EngineOutput } from './output.js';
import type { EngineRunner } from './runner.js';
import { OVERRIDE_FILE } from './startup-writes.js';

const STAMP = 'driftwarden-init';

/** What `init` writes besides providers. Each command checks those against the lock file. */
const RESULTS = ['modules', 'terraform.tfstate', 'environment'];

const ASKS_FOR_INIT =
  /(?:terraform|tofu) init\b|initialization required|not installed|dependency lock file|Failed to load plugin schemas/i;

async function* contentsOf(folder: string, isWanted: (name: string) => boolean): AsyncGenerator<string | Buffer> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!isWanted(entry.name)) continue;
    const path = join(folder, entry.name);
    yield `\0${path}\0`;
    if (entry.isDirectory()) yield* contentsOf(path, (name) => name !== '.git' && name !== OVERRIDE_FILE);
    else yield entry.isFile() ? ((await readIfPresent(path)) ?? '') : await readlink(path);
  }
}

/**
 * A digest of what `init` reads and of what it wrote. If a file cannot be read there is none, and `init` runs again.
 */
async function currentStamp(runner: EngineRunner): Promise<string | undefined> {
  try {
    const inputs = await initInputs(runner);
    if (inputs === undefined) return undefined;
    const hash = createHash('sha256').update(JSON.stringify(inputs));
    for await (const part of contentsOf(runner.folders.data, (name) => RESULTS.includes(name))) hash.update(part);
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}

export async function isInitialised(runner: EngineRunner): Promise<boolean> {
  const stamp = await readIfPresent(join(runner.folders.data, STAMP)).catch(() => undefined);
  return stamp !== undefined && stamp.toString() === (await currentStamp(runner));
}

/** Removes what the last `init` wrote, so that a module with a floating ref, or a changed backend, is read again. */
export async function clearInit({ folders: { data } }: EngineRunner): Promise<void> {
  for (const name of [STAMP, ...RESULTS]) await rm(join(data, name), { recursive: true, force: true });
}

export async function stampInit(runner: EngineRunner): Promise<void> {
  await mkdir(runner.folders.data, { recursive: true });
  const stamp = await currentStamp(runner);
  if (stamp) await writeFile(join(runner.folders.data, STAMP), stamp, { mode: 0o600 });
}

/** Whether a command may have failed because `init` was skipped. If so, the next `init` starts from nothing. */
export async function discardStaleInit(runner: EngineRunner, { errors }: EngineOutput): Promise<boolean> {
  if (!runner.skippedInit || !errors.some(({ summary, detail }) => ASKS_FOR_INIT.test(`${summary} ${detail}`)))
    return false;
  await rm(runner.folders.data, { recursive: true, force: true });
  return true;
}

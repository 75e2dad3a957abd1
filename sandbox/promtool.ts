// conda-forge's prometheus has only the server, so promtool comes from Debian.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { installFolder } from '../src/infra/toolchain/conda.js';

const run = promisify(execFile);

/** Debian 12 has the program in `prometheus`, and later releases in a package of its own. */
const PACKAGES = '?or(?exact-name(promtool),?exact-name(prometheus))';

export const NO_PROMTOOL = `The test of the alert rules needs Prometheus's promtool, which was not found. Put it on PATH.`;

const unpacked = (): string => join(installFolder(['promtool=debian']), 'promtool');

export function findPromtool(): string | undefined {
  return ['promtool', unpacked()].map((name) => which.sync(name, { nothrow: true })).find((path) => path !== null);
}

/** The package is unpacked and not installed, because installing it would start a Prometheus server. */
export async function installPromtool(): Promise<void> {
  if (findPromtool()) return;
  if (!which.sync('apt-get', { nothrow: true })) throw new Error(NO_PROMTOOL);
  console.error('Fetching promtool with apt-get');
  await mkdir(dirname(unpacked()), { recursive: true });
  const cwd = await mkdtemp(`${unpacked()}-`);
  try {
    if (process.getuid?.() === 0) await run('apt-get', ['-qq', 'update']);
    await run('apt-get', ['-qq', 'download', PACKAGES], { cwd });
    for (const file of await readdir(cwd)) await run('dpkg-deb', ['--extract', file, '.'], { cwd });
    await rename(join(cwd, 'usr/bin/promtool'), unpacked());
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

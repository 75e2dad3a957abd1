import { chownSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { runToEnd, Supervised, until } from './processes.js';
import { TOOLS } from './tools.js';

const NOBODY = 65534;

export interface Postgres {
  /** The server trusts any password. */
  connection: (password: string) => string;
  stop: () => Promise<void>;
}

/** conda-forge's programs have their prefix written in them, so a copy gets its own, padded to the same length. */
function copyPrefix(from: string, to: string): void {
  if (to.length > from.length) throw new Error(`PostgreSQL cannot be copied to ${to}. Set a shorter TMPDIR.`);
  const isNeeded = (path: string): boolean => !/\/(?:include|conda-meta|doc|man|terminfo|locale)$|\.a$/.test(path);
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter: isNeeded });
  for (const program of ['initdb', 'postgres'].map((name) => join(to, 'bin', name)))
    writeFileSync(program, readFileSync(program, 'latin1').replaceAll(from, to.padStart(from.length, '/')), 'latin1');
}

/** A real PostgreSQL on loopback. It refuses to run as root, so root runs a copy of it that `nobody` can read. */
export async function startPostgres(): Promise<Postgres> {
  const folder = mkdtempSync(join(tmpdir(), 'driftwarden-pg-'));
  const isRoot = process.getuid?.() === 0;
  const prefix = isRoot ? folder : installFolder(TOOLS.postgres);
  if (isRoot) {
    copyPrefix(installFolder(TOOLS.postgres), folder);
    chownSync(folder, NOBODY, NOBODY);
  }
  const asUser = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
  const command = (name: string, ...args: string[]): string[] => [...asUser, join(prefix, 'bin', name), ...args];
  const launch = { folder, cwd: folder, env: { PATH: process.env.PATH, TZ: 'GMT0' } };
  const data = join(folder, 'data');
  await runToEnd(command('initdb', '--auth=trust', '--username=state', '--no-sync', '--no-locale', data), launch);

  const port = await getPort({ host: '127.0.0.1' });
  const server = new Supervised(
    command('postgres', '-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-F'),
    launch,
  );
  await until('PostgreSQL', () => {
    if (!server.isRunning) throw new Error(`PostgreSQL ended:\n${server.output}`);
    return server.output.includes('ready to accept connections');
  });
  return {
    connection: (password) => `postgres://state:${password}@127.0.0.1:${port}/postgres?sslmode=disable`,
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

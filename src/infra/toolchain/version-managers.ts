import { readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import which from 'which';
import { CheckFailure } from '../../domain/errors.js';
import { textOf } from '../../domain/estate/tracked.js';
import { embeddedJson } from '../../domain/json.js';
import { credentialsIn } from '../../domain/secrets/collect.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import type { Program } from '../process/allowlist.js';
import type { Variables } from '../process/environment.js';
import { looksTransient, run } from '../process/run.js';
import { isExact, type VersionedTool } from './version-files.js';

/** The patterns of the variables that tell the managers where to keep programs, and where to download them. */
export const MANAGER_SETTINGS = ['MISE_*', 'TENV_*', 'TFENV_*', 'TOFUENV_*'];

/** A manager reads the files of the folder that it runs in and of all above it, so it never runs in a checkout. */
const OUTSIDE_ANY_CHECKOUT = '/';

const MISE: Program = {
  name: 'mise',
  subcommands: {
    ls: { flags: ['--installed', '--json'], takesOperands: /^[a-z]+$/ },
    which: { flags: [], takesOperands: /^[a-z]+$/ },
    install: { flags: [], takesOperands: /^[a-z]+@[\w.-]+$/ },
  },
};

export interface InstalledVersion {
  version: string;
  path: string;
}

export interface ManagerOptions {
  env: Variables;
  signal: AbortSignal;
}

export interface VersionManager {
  name: string;
  installed(): Promise<InstalledVersion[]>;
  /** Throws a `CheckFailure` if the version is not to be had. */
  install(version: string): Promise<void>;
}

async function ask(
  program: Program,
  binary: string,
  { env, signal }: ManagerOptions,
  subcommand: string,
  operand: string,
  flags: string[] = [],
): Promise<string> {
  const command = { program, binary, subcommand, flags, operands: [operand] };
  const { exitCode, stdout, stderr } = await run(command, { env, signal, cwd: OUTSIDE_ANY_CHECKOUT });
  if (exitCode === 0) return stdout;
  const detail = new Redactor(credentialsIn(env)).text((stdout + stderr).trim());
  throw new CheckFailure('pin', `"${program.name} ${subcommand} ${operand}" failed.`, {
    diagnostics: [{ summary: `${program.name} exited ${exitCode}`, detail }],
    transient: looksTransient(detail),
  });
}

/** Leaves out a version whose folder does not hold the program. */
async function withPrograms(tool: VersionedTool, versions: InstalledVersion[]): Promise<InstalledVersion[]> {
  const found: InstalledVersion[] = [];
  for (const { version, path: folder } of versions) {
    const path =
      (await which(join(folder, tool.program), { nothrow: true })) ??
      (await which(join(folder, 'bin', tool.program), { nothrow: true }));
    if (path) found.push({ version, path });
  }
  return found;
}

function mise(binary: string, tool: VersionedTool, options: ManagerOptions): VersionManager {
  return {
    name: MISE.name,
    async installed() {
      const listed = embeddedJson(await ask(MISE, binary, options, 'ls', tool.name, ['--installed', '--json']));
      const versions = [listed ?? []].flat();
      return withPrograms(
        tool,
        versions.map((entry) => ({ version: textOf(entry, 'version'), path: textOf(entry, 'install_path') })),
      );
    },
    async install(version) {
      await ask(MISE, binary, options, 'install', `${tool.name}@${version}`);
    },
  };
}

function tenv(binary: string, tool: VersionedTool, options: ManagerOptions): VersionManager {
  const { TENV_ROOT, TOFUENV_ROOT, TFENV_ROOT, HOME = homedir() } = options.env;
  const root = [TENV_ROOT, TOFUENV_ROOT, TFENV_ROOT].find(Boolean) ?? join(HOME, '.tenv');
  const folder = join(root, tool.tenv.folder);
  const subcommand = `${tool.tenv.command} install`;
  const program: Program = { name: 'tenv', subcommands: { [subcommand]: { flags: [], takesOperands: /^[\w.~>-]+$/ } } };
  return {
    name: program.name,
    async installed() {
      const versions = await readdir(folder).catch(() => []);
      return withPrograms(
        tool,
        versions.map((version) => ({ version, path: join(folder, version) })),
      );
    },
    async install(version) {
      // tenv would take 1.9 for 1.9.0.
      const wanted = isExact(version) || version === 'latest' ? version : `~>${version}.0`;
      await ask(program, binary, options, subcommand, wanted);
    },
  };
}

/** The mise that a program is a shim of, if it is one. A shim evaluates the files of the folder that it runs in. */
export async function miseBehind(path: string): Promise<string | undefined> {
  const real = await realpath(path);
  return basename(real) === MISE.name ? real : undefined;
}

/** The program that a shim of mise runs where no repository has a say. */
export function defaultOfMise(binary: string, tool: VersionedTool, options: ManagerOptions): Promise<string> {
  return ask(MISE, binary, options, 'which', tool.program).then((path) => path.trim());
}

/** The managers that are installed, in the order in which they are asked. Only its shim may show where mise is. */
export async function findManagers(
  tool: VersionedTool,
  options: ManagerOptions,
  miseOfShim: string | undefined,
): Promise<VersionManager[]> {
  const find = (name: string): Promise<string | null> => which(name, { path: options.env.PATH, nothrow: true });
  const tenvPath = await find('tenv');
  const misePath = miseOfShim ?? (await find(MISE.name));
  return [...(tenvPath ? [tenv(tenvPath, tool, options)] : []), ...(misePath ? [mise(misePath, tool, options)] : [])];
}

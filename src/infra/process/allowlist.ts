import { basename } from 'node:path';
import { BRANCH_PREFIX } from '../../domain/fixes/naming.js';

/** What one subcommand may be given. */
interface Allowed {
  /** A name that ends in `=` or `*` takes any value. Every other flag must match whole. */
  flags: string[];
  /** A pattern must match all the operands together, joined by line breaks. */
  takesOperands?: true | RegExp;
}

/** A program, with all that driftwarden may run with it. A module declares the programs that it starts. */
export interface Program {
  name: string;
  subcommands: Record<string, Allowed>;
  /** The program reads no flags of its own after `--`, so an operand there may start with a dash. */
  stopsAtDashes?: true;
}

export interface Command {
  program: Program;
  binary: string;
  subcommand: string;
  flags?: string[];
  operands?: string[];
}

/** These change an estate or a state. They are refused anywhere in a command, even if a `Program` allows them. */
const FORBIDDEN_WORDS = [
  'apply',
  'destroy',
  'import',
  'refresh',
  'state',
  'taint',
  'untaint',
  'force-unlock',
  'test',
  'bootstrap',
  'migrate',
  'deploy',
  'deployment',
  'up',
  'create',
  'update',
  'delete',
  'merge',
];
/** The only subcommand that may have such a word in it. It prints the state, and takes no lock. */
const READS_STATE = 'state pull';
const FORBIDDEN_FLAG = /^--?(?:auto-approve|refresh-only|destroy|migrate-state|force-copy|backend-bootstrap)(?:=|$)/;

/** It changes only driftwarden's own clones, and pushes only the branches of fixes. */
export const GIT: Program = {
  name: 'git',
  stopsAtDashes: true,
  subcommands: {
    version: { flags: [] },
    init: { flags: ['--quiet', '--bare'] },
    'ls-remote': { flags: ['--symref', '--heads', '--tags', '--refs'], takesOperands: true },
    fetch: { flags: ['--quiet', '--no-tags', '--no-recurse-submodules'], takesOperands: true },
    checkout: { flags: ['--quiet', '--force', '--detach'], takesOperands: true },
    clean: { flags: ['--quiet', '-ffdx'] },
    'config remote.origin.url': { flags: [], takesOperands: true },
    'remote get-url origin': { flags: [] },
    'submodule sync': { flags: ['--quiet', '--recursive'] },
    'submodule update': { flags: ['--quiet', '--init', '--recursive', '--force', '--checkout'] },
    'rev-parse': {
      flags: ['--verify', '--show-toplevel', '--show-prefix'],
      takesOperands: true,
    },
    'rev-list': { flags: ['--count', '--full-history'], takesOperands: true },
    'ls-tree': { flags: ['-r'], takesOperands: true },
    log: {
      flags: ['-z', '--no-merges', '--no-renames', '--no-show-signature', '--name-only', '--max-count=', '--format='],
      takesOperands: true,
    },
    'merge-base': { flags: [], takesOperands: true },
    'diff-tree': { flags: ['-p', '--binary', '--output='], takesOperands: true },
    'diff-index': { flags: ['--cached', '-p', '--binary', '--unified=', '--name-only', '-z'], takesOperands: true },
    add: { flags: ['--all', '--force'], takesOperands: true },
    apply: {
      flags: ['--index', '--cached', '--3way', '--allow-empty', '--unidiff-zero', '--whitespace=nowarn'],
      takesOperands: true,
    },
    'write-tree': { flags: [] },
    'commit-tree': { flags: ['--no-gpg-sign', '-pHEAD', '-F*'], takesOperands: true },
    push: {
      flags: ['--quiet', '--no-verify', '--no-follow-tags', '--force-with-lease='],
      takesOperands: new RegExp(`^.+\n[\\da-f]+:refs/heads/${BRANCH_PREFIX}[\\w/-]+$`),
    },
    'cat-file blob': { flags: [], takesOperands: true },
    'ls-files': { flags: ['-z', '--cached', '--others', '--exclude-standard'] },
  },
};

export const TEMPORAL: Program = {
  name: 'temporal',
  subcommands: {
    'server start-dev': { flags: ['--ip=127.0.0.1', '--port=', '--ui-port=', '--db-filename=', '--log-level=error'] },
  },
};

/** mamba and micromamba take the same command. */
export const CONDA: Program = {
  name: 'conda',
  subcommands: {
    create: {
      flags: ['--yes', '--override-channels', '--channel=conda-forge', '--no-default-packages', '--prefix='],
      takesOperands: true,
    },
  },
};

export const PIXI: Program = {
  name: 'pixi',
  subcommands: { install: { flags: ['--manifest-path=', '--no-progress', '--color=never'] } },
};

/** These reach no estate. To them, `apply` is for a patch, `create` is for a local folder, and `state` may be a path. */
const LOCAL_TOOLS = [GIT, TEMPORAL, CONDA];

class ForbiddenCommand extends Error {
  override name = 'ForbiddenCommand';
}

function isForbidden(argument: string): boolean {
  return FORBIDDEN_WORDS.includes(argument) || FORBIDDEN_FLAG.test(argument);
}

/** These would run their arguments or their input as code, which no rule can read. */
const RUNS_CODE =
  /^(?:(?:ba|da|z|k|a|c|tc|fi|pw)?sh|busybox|env|xargs|sudo|su|node(?:js)?|deno|bun|python|perl|ruby|php|lua|[gmn]?awk)[\d.]*$/;

/** Why the configuration may not name this program and its arguments as a command that prints secrets. */
export function whyNotSecretCommand([program = '', ...args]: string[]): string | undefined {
  if (program.trim() === '') return 'must start with a program';
  if ([program, ...args].some((word) => word.includes('\0'))) return 'must not hold a null byte';
  if (RUNS_CODE.test(basename(program).toLowerCase()))
    return `must not start with ${basename(program)}, which runs any code. Name the program itself, or an executable script`;
  const forbidden = args.flatMap((argument) => argument.split(/[\s;&|"'`()]+/)).find(isForbidden);
  if (forbidden === undefined) return undefined;
  const word = forbidden.split('=')[0] ?? '';
  return `must not have the word "${word}", which can change live resources. If it is a flag's value, write --flag=${word}`;
}

/** Allows one command of the configuration, exactly as it is written there. */
export function secretCommand(binary: string, words: string[]): Command {
  const problem = whyNotSecretCommand(words);
  if (problem) throw new ForbiddenCommand(`A command that gets secrets ${problem}.`);
  const [name = '', ...flags] = words;
  return { program: { name, subcommands: { '': { flags } } }, binary, subcommand: '', flags };
}

/** Gives the arguments of a command, or throws if it is not allowed. Every process is started with what this returns. */
export function buildArguments({ program, subcommand, flags = [], operands = [] }: Command): string[] {
  const refuse = (what: string): never => {
    throw new ForbiddenCommand(`driftwarden never runs ${program.name} ${what}`);
  };
  const flagName = (flag: string): string => flag.split('=')[0] ?? '';
  const args = [...subcommand.split(' ').filter(Boolean), ...flags, ...operands];
  const examined = subcommand === READS_STATE ? [...flags, ...operands] : args;
  const forbidden = LOCAL_TOOLS.includes(program) ? undefined : examined.find(isForbidden);
  if (forbidden) refuse(flagName(forbidden));

  const { subcommands } = program;
  const allowed = (Object.hasOwn(subcommands, subcommand) && subcommands[subcommand]) || refuse(subcommand);
  for (const flag of flags) {
    const isKnown = allowed.flags.some((name) =>
      /[=*]$/.test(name) ? flag.startsWith(name.replace('*', '')) : flag === name,
    );
    if (!isKnown) refuse(`${subcommand} ${flagName(flag)}`);
  }
  const separator = program.stopsAtDashes ? operands.indexOf('--') : -1;
  const mayBeFlags = separator < 0 ? operands : operands.slice(0, separator);
  const { takesOperands = /^$/ } = allowed;
  const operandsFit = takesOperands === true || takesOperands.test(operands.join('\n'));
  if (!operandsFit || mayBeFlags.some((operand) => operand.startsWith('-')))
    refuse(`${subcommand} with these operands`);
  // execa refuses this too, but its error quotes the argument, which may hold a secret.
  if (args.some((argument) => argument.includes('\0'))) refuse(`${subcommand} with a null byte in an argument`);
  return args;
}

import { BRANCH_PREFIX } from '../../domain/fixes/naming.js';

export type Program = 'engine' | 'terragrunt' | 'bicep' | 'git' | 'temporal' | 'micromamba' | 'az';

export interface Command {
  program: Program;
  binary: string;
  subcommand: string;
  flags?: string[];
  operands?: string[];
}

interface Allowed {
  /** A name that ends in `=` takes any value, and so does one that ends in `*`; every other flag must match whole. */
  flags: string[];
  /** A pattern is for all of them, joined by line breaks. */
  takesOperands?: true | RegExp;
}

const TERRAGRUNT_OUTPUT = ['--non-interactive', '--no-color', '--log-format=json'];
const TERRAGRUNT_RUN = [...TERRAGRUNT_OUTPUT, '--tf-path=', '--download-dir=', '--no-auto-provider-cache-dir'];

/** Everything that driftwarden can start. Nothing here changes an estate or a state, or any branch but a fix's own. */
const ALLOWED: Record<Program, Record<string, Allowed>> = {
  engine: {
    version: { flags: ['-json'] },
    init: { flags: ['-input=false', '-no-color', '-reconfigure', '-backend-config=', '-plugin-dir='] },
    'workspace list': { flags: ['-no-color'] },
    plan: {
      flags: [
        '-input=false',
        '-lock-timeout=',
        '-lock=false',
        '-detailed-exitcode',
        '-out=',
        '-json',
        '-var=',
        '-var-file=',
        '-generate-config-out=',
      ],
    },
    // Only to learn what the code declares. It decides no verdict, and its file is never kept.
    'plan -refresh=false -lock=false': {
      flags: ['-input=false', '-out=', '-json', '-var=', '-var-file=', '-replace=', '-target='],
    },
    show: { flags: ['-json'], takesOperands: true },
    'providers schema': { flags: ['-json'] },
    output: { flags: ['-json', '-no-color'] },
  },
  terragrunt: {
    '--version': { flags: [] },
    find: { flags: [...TERRAGRUNT_OUTPUT, '--json', '--include', '--reading', '--no-filters-file', '--filter={.}...'] },
    render: { flags: [...TERRAGRUNT_RUN, '--json'] },
    run: { flags: [...TERRAGRUNT_RUN, '--disable-bucket-update'], takesOperands: /^--\nplan\n-out=\w+$/ },
  },
  bicep: {
    '--version': { flags: [] },
    build: { flags: ['--stdout', '--no-restore'], takesOperands: /^\/.+$/ },
    'build-params': { flags: ['--stdout', '--no-restore'], takesOperands: /^\/.+$/ },
  },
  git: {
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
  az: {
    'account get-access-token': { flags: ['--output=json', '--scope=', '--subscription='] },
  },
  temporal: {
    'server start-dev': { flags: ['--ip=127.0.0.1', '--port=', '--ui-port=', '--db-filename=', '--log-level=error'] },
  },
  micromamba: {
    create: {
      flags: ['--yes', '--quiet', '--override-channels', '--channel=conda-forge', '--prefix='],
      takesOperands: true,
    },
  },
};

class ForbiddenCommand extends Error {
  override name = 'ForbiddenCommand';
}

/** The arguments of an allowed command. Every process is started with what this returns. */
export function argumentsOf({ program, subcommand, flags = [], operands = [] }: Command): string[] {
  const refuse = (what: string): never => {
    throw new ForbiddenCommand(`driftwarden never runs ${program} ${what}`);
  };
  const allowed = (Object.hasOwn(ALLOWED[program], subcommand) && ALLOWED[program][subcommand]) || refuse(subcommand);
  for (const flag of flags) {
    const known = allowed.flags.some((name) =>
      /[=*]$/.test(name) ? flag.startsWith(name.replace('*', '')) : flag === name,
    );
    if (!known) refuse(`${subcommand} ${flag.split('=')[0] ?? ''}`);
  }
  // What follows git's "--" is a path, whatever it looks like, and what follows Terragrunt's has a pattern.
  const separator = ['git', 'terragrunt'].includes(program) ? operands.indexOf('--') : -1;
  const exposed = separator < 0 ? operands : operands.slice(0, separator);
  const { takesOperands = /^$/ } = allowed;
  const fit = takesOperands === true || takesOperands.test(operands.join('\n'));
  if (!fit || exposed.some((operand) => operand.startsWith('-'))) {
    refuse(`${subcommand} with these operands`);
  }
  const args = [...subcommand.split(' '), ...flags, ...operands];
  // execa refuses this too, but its error quotes the argument, which may hold a secret.
  if (args.some((argument) => argument.includes('\0'))) refuse(`${subcommand} with a null byte in an argument`);
  return args;
}

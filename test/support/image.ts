// There is no container engine in CI. So an image is a folder here, and a container is a process whose absolute paths
// are moved into a folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { until } from '../../sandbox/processes.js';
import { binary, binFolder } from '../../sandbox/tools.js';
import { matchesPattern } from '../../src/domain/globs.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute } from './cli.js';

export function writeFile(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(target, path);
}

/** What the base images and Debian's packages would bring, from conda-forge or this machine. */
const STAND_INS = {
  'hashicorp/terraform': (root) => link(binary('terraform'), join(root, 'bin/terraform')),
  'ghcr.io/opentofu/opentofu': (root) => link(binary('tofu'), join(root, 'usr/local/bin/tofu')),
  node: (root) =>
    ['node', 'npm'].forEach((name) => link(join(binFolder('node'), name), join(root, 'usr/local/bin', name))),
  tini: (root) => link(binary('tini'), join(root, 'usr/bin/tini')),
  'ca-certificates': (root) =>
    writeFile(join(root, 'etc/ssl/certs/ca-certificates.crt'), `${rootCertificates.join('\n')}\n`),
};

const variablesOf = (root) => ({
  PATH: [join(root, 'usr/local/bin'), join(root, 'usr/bin'), '/usr/bin', '/bin'].join(delimiter),
  GIT_CONFIG_SYSTEM: join(root, 'gitconfig'),
});

async function succeed(command, options) {
  const result = await execute(command[0], command.slice(1), options);
  if (result.code !== 0) throw new Error(`${command.join(' ')} exited ${result.code}:\n${result.all}`);
}

function copyFromContext(source, to) {
  const kept = readFileSync(packageFile('.dockerignore'), 'utf8').match(/(?<=^!).+/gm);
  if (!kept.some((pattern) => matchesPattern(pattern, source))) throw new Error(`.dockerignore leaves out ${source}.`);
  cpSync(packageFile(source), to, { recursive: true });
}

/** Carries out the Dockerfile up to the end of `target`, but for `apt-get`. It gives that stage. */
export async function buildImage(folder, buildArgs, target = undefined) {
  const text = readFileSync(packageFile('Dockerfile'), 'utf8')
    .replace(/^#.*\n/gm, '')
    .replaceAll('\\\n', '');
  const globals = {};
  const stages = {};
  let stage;
  const inStage = (path) => join(stage.root, path.startsWith('/') ? '' : stage.workdir, path);
  const instructions = {
    ARG(rest) {
      const [name, value] = rest.split('=');
      (stage?.args ?? globals)[name] = buildArgs[name] ?? value ?? globals[name];
    },
    FROM(rest) {
      const [base, , name = 'last'] = rest.replace(/\$\{(\w+)\}/g, (_, key) => globals[key]).split(' ');
      stage = stages[name] = { name, base, root: join(folder, name), workdir: '/', args: {} };
      mkdirSync(stage.root, { recursive: true });
      STAND_INS[base.split(':')[0]]?.(stage.root);
    },
    WORKDIR(rest) {
      stage.workdir = rest;
      mkdirSync(inStage(rest), { recursive: true });
    },
    COPY(rest) {
      const [, from, paths] = /^(?:--from=(\S+) )?(.*)/.exec(rest);
      const sources = paths.split(' ');
      const destination = sources.pop();
      for (const source of sources) {
        const to = inStage(destination.endsWith('/') ? destination + source : destination);
        mkdirSync(dirname(to), { recursive: true });
        // A move, because node_modules is large, and no stage's file is copied twice.
        if (from) renameSync(join(stages[from].root, source), to);
        else copyFromContext(source, to);
      }
    },
    async RUN(rest) {
      if (rest.startsWith('apt-get ')) return rest.split(' ').forEach((name) => STAND_INS[name]?.(stage.root));
      const script = rest
        .replace(/(?<=\s)\/(?=[a-z])/g, `${stage.root}/`)
        .replace('-o node -g node', `-o ${process.getuid()} -g ${process.getgid()}`);
      const env = { ...process.env, npm_config_prefer_offline: 'true', ...variablesOf(stage.root), ...stage.args };
      await succeed(['sh', '-c', script], { cwd: inStage('.'), env });
    },
    USER: (rest) => (stage.user = rest),
    HEALTHCHECK: (rest) => (stage.healthcheck = JSON.parse(rest.split('CMD ')[1])),
    ENTRYPOINT: (rest) => (stage.entrypoint = JSON.parse(rest)),
    CMD: (rest) => (stage.command = JSON.parse(rest)),
  };
  for (const [, keyword, rest] of text.matchAll(/^(\w+) (.*)/gm)) {
    if (keyword === 'FROM' && target && stage?.name === target) break;
    await instructions[keyword](rest);
  }
  return stage;
}

export class Container {
  output = '';
  exited: Promise<number>;
  private child;
  private readonly options;

  /** `translate` moves a path or a port, in an argument or a variable, to where it is on this machine. */
  constructor(
    private readonly image,
    private readonly translate: (text: string) => string,
    env: Record<string, string>,
  ) {
    const noCloud = {
      AWS_EC2_METADATA_DISABLED: 'true',
      ARM_USE_MSI: 'false',
      ARM_USE_CLI: 'false',
      CHECKPOINT_DISABLE: '1',
    };
    const given = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, translate(value)]));
    this.options = { cwd: translate(image.workdir), env: { ...variablesOf(image.root), ...noCloud, ...given } };
  }

  get isRunning() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  start(command = this.image.command) {
    const [program, ...args] = [...this.image.entrypoint, ...command].map(this.translate);
    this.child = spawn(program, args, this.options);
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on('data', (data) => (this.output += data));
    this.exited = once(this.child, 'exit').then(([code]) => code);
    return this;
  }

  exec(...command) {
    const [program, ...args] = command.map(this.translate);
    return execute(program, args, this.options);
  }

  untilHealthy(probe) {
    return until(
      'a container to be healthy',
      () => {
        if (!this.isRunning) throw new Error(`The container ended:\n${this.output}`);
        return probe();
      },
      180_000,
      500,
    );
  }

  stop() {
    this.child.kill('SIGTERM');
    return this.exited;
  }
}

// Sweeps clean AWS roots, beside a bare plan, the usual CI job and Terragrunt. Every side has the real provider
// package, the same role and the same concurrency.
import { execFile } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { writeProviderMirror } from '../sandbox/provider-mirror.js';
import { Repository } from '../sandbox/repository.js';
import { installTools } from '../sandbox/tools.js';
import { median } from '../src/domain/history/trends.js';
import { packageFile } from '../src/infra/files/paths.js';
import { LOCK_FILE } from '../src/modules/engines/terraform/run/lock-file.js';
import type { Sweep } from '../src/operator/sweep.js';

const COUNT = Number(process.argv[2] ?? 10);
const AT_ONCE = 2;
const ROUNDS = 3;
const INIT = ['init', '-input=false'];
/** So that a root that is not clean fails the run. */
const PLAN = ['plan', '-input=false', '-detailed-exitcode'];

const names = Array.from({ length: COUNT }, (_, index) => `root-${index}`);
const inTurn = pLimit(AT_ONCE);
const forEachRoot = (work: (name: string) => Promise<unknown>): Promise<unknown> =>
  Promise.all(names.map((name) => inTurn(work, name)));

async function timed(what: string, work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  const seconds = (performance.now() - start) / 1000;
  console.log(`${what}: ${seconds.toFixed(1)} s`);
  return seconds;
}

await installTools(['temporal', 'terraform', 'terragrunt', 'awsProvider', 'moto_server']);
const machine = createMachine();
const cloud = await AwsCloud.start(machine.folder);
try {
  const identity = { aws: cloud.federation('planner') };
  const onWorker = { ...cloud.settings(), TF_CLI_CONFIG_FILE: writeProviderMirror(machine.folder, 'real') };
  const signIn = { AWS_ROLE_ARN: identity.aws.roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: identity.aws.tokenFile };
  const env = { ...machine.env, ...onWorker, ...signIn };
  const run = (folder: string, program: string, args: string[]): Promise<unknown> =>
    promisify(execFile)(program, args, { cwd: join(machine.folder, folder), env });
  const repository = new Repository(machine, 'infra');
  const clone = (folder: string): Promise<unknown> =>
    run('.', 'git', ['clone', '--quiet', '--depth=1', `file://${repository.folder}`, folder]);

  await timed(`Creating ${COUNT} roots`, async () => {
    const code = readFileSync(packageFile('bench/sweep/root.tf'), 'utf8');
    const files = Object.fromEntries(names.map((name) => [`${name}/main.tf`, code.replaceAll('NAME', name)]));
    // The pipeline is not measured, so it has the launchers. Their checksums must not reach the lock files.
    const pipeline = new Repository(machine, 'pipeline');
    pipeline.commit({ ...files, '.gitignore': '.terraform*\n' });
    repository.commit(files);
    await Promise.all([
      forEachRoot((directory) => pipeline.apply({ directory, env: cloud.variables('pipeline') })),
      run('infra/root-0', 'terraform', INIT),
    ]);
    const lockFile = readFileSync(join(repository.folder, 'root-0', LOCK_FILE));
    repository.commit(
      Object.fromEntries(
        names.flatMap(
          (name) =>
            [
              [`${name}/${LOCK_FILE}`, lockFile],
              [`${name}/terragrunt.hcl`, Buffer.alloc(0)],
            ] as const,
        ),
      ),
    );
  });

  const job = await timed('The usual CI job', () =>
    forEachRoot(async (name) => {
      await clone(`job-${name}`);
      for (const args of [INIT, PLAN]) await run(`job-${name}/${name}`, 'terraform', args);
    }),
  );
  const flags = ['--non-interactive', '--tf-path=terraform', `--parallelism=${AT_ONCE}`];
  const runAll = (): Promise<unknown> => run('units', 'terragrunt', ['run', '--all', ...flags, '--', ...PLAN]);
  const fresh = await timed('Terragrunt, in a fresh clone', () => clone('units').then(runAll));

  const cluster = await Cluster.start(machine);
  cluster.configure({
    defaults: { engine: 'terraform', repo: repository.folder, schedule: '0 0 29 2 *', owner: 'team', identity },
    environments: Object.fromEntries(names.map((name) => [name, { directory: name }])),
    concurrency: AT_ONCE,
    // Or the watch would take the roots' creation for hand edits, and plan them beside what is being timed.
    principals: { pipeline: ['ci-apply'] },
  });
  await cluster.startWorker(onWorker);
  let sweeps = 0;
  const sweep = async (): Promise<void> => {
    const result = await cluster.json<Sweep>('check', '--all', '--wait');
    if (result.counts.clean !== COUNT) throw new Error(`Not all are clean: ${JSON.stringify(result).slice(0, 2000)}`);
    sweeps += 1;
    if (!result.environments.every(({ checkId }) => checkId?.endsWith(`-${sweeps}`)))
      throw new Error('Another check ran, and spoilt the timings.');
  };
  await timed('The first sweep', sweep);

  // These three are close, so they take turns and the medians are compared.
  const rounds: Record<'bare' | 'again' | 'repeat', number>[] = [];
  while (rounds.length < ROUNDS) {
    rounds.push({
      bare: await timed('A bare plan', () => forEachRoot((name) => run(`job-${name}/${name}`, 'terraform', PLAN))),
      again: await timed('Terragrunt, again in that clone', runAll),
      repeat: await timed('A repeat sweep', sweep),
    });
  }
  const usual = (what: keyof (typeof rounds)[number]): number => median(rounds.map((round) => round[what])) ?? NaN;
  const bare = usual('bare');
  const again = usual('again');
  const repeat = usual('repeat');

  const targets = [
    ['a bare plan', bare, 0.85],
    ['the usual CI job', job, 0.65],
    ['Terragrunt in a fresh clone', fresh, 1],
    ['Terragrunt in an initialised clone', again, 1],
  ] as const;
  for (const [what, baseline, most] of targets) {
    const isMet = repeat / baseline <= most;
    console.log(
      `A repeat sweep takes ${(repeat / baseline).toFixed(2)} times ${what} (target ${most}${isMet ? '' : ', missed'})`,
    );
    if (!isMet) process.exitCode = 1;
  }
} finally {
  await stopEverything();
  await cloud.stop();
  rmSync(machine.folder, { recursive: true, force: true });
}

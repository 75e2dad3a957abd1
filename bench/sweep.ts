// Sweeps AWS roots, clean and then drifted, beside a bare plan, the usual CI job and Terragrunt. Every side has the
// real provider package, the same role and the same concurrency.
import { execFile } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CreateTagsCommand, DescribeVpcsCommand, EC2Client } from '@aws-sdk/client-ec2';
import pLimit from 'p-limit';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine, withoutQuietLogs } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { writeProviderMirror } from '../sandbox/provider-mirror.js';
import { Repository } from '../sandbox/repository.js';
import { installTools } from '../sandbox/tools.js';
import { median } from '../src/domain/history/trends.js';
import { packageFile } from '../src/infra/files/paths.js';
import { LOCK_FILE } from '../src/modules/engines/terraform/run/lock-file.js';
import type { Sweep } from '../src/operator/sweep.js';

const COUNT = Number(process.argv[2] ?? 10);
const ENGINE = process.argv[3] === 'opentofu' ? 'opentofu' : 'terraform';
const PROGRAM = ENGINE === 'opentofu' ? 'tofu' : 'terraform';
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

await installTools(['temporal', 'terraform', 'tofu', 'terragrunt', 'awsProvider', 'moto_server']);
const machine = createMachine();
const cloud = await AwsCloud.start(machine.folder);
try {
  const identity = { aws: cloud.federation('planner') };
  const onWorker = { ...cloud.settings(), TF_CLI_CONFIG_FILE: writeProviderMirror(machine.folder, 'real') };
  const signIn = { AWS_ROLE_ARN: identity.aws.roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: identity.aws.tokenFile };
  // The sandbox quietens the providers, and a user's own plans do not.
  const env = { ...withoutQuietLogs(machine.env), ...onWorker, ...signIn };
  const run = (folder: string, program: string, args: string[]): Promise<unknown> =>
    promisify(execFile)(program, args, { cwd: join(machine.folder, folder), env, maxBuffer: Infinity });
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
      forEachRoot((directory) => pipeline.apply({ directory, engine: PROGRAM, env: cloud.variables('pipeline') })),
      run('infra/root-0', PROGRAM, INIT),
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
      for (const args of [INIT, PLAN]) await run(`job-${name}/${name}`, PROGRAM, args);
    }),
  );
  const flags = ['--non-interactive', `--tf-path=${PROGRAM}`, `--parallelism=${AT_ONCE}`];
  const runAll = (): Promise<unknown> => run('units', 'terragrunt', ['run', '--all', ...flags, '--', ...PLAN]);
  const fresh = await timed('Terragrunt, in a fresh clone', () => clone('units').then(runAll));

  const cluster = await Cluster.start(machine);
  const config = {
    defaults: { engine: ENGINE, repo: repository.folder, schedule: '0 0 29 2 *', owner: 'team', identity },
    environments: Object.fromEntries(names.map((name) => [name, { directory: name }])),
    concurrency: AT_ONCE,
    // Or the watch would take the roots' creation for hand edits, and plan them beside what is being timed.
    principals: { pipeline: ['ci-apply'] },
  };
  cluster.configure(config);
  await cluster.startWorker(onWorker);
  let sweeps = 0;
  const sweep = async (verdict: 'clean' | 'drift' = 'clean'): Promise<void> => {
    const result = await cluster.json<Sweep>('check', '--all', '--wait');
    if (result.counts[verdict] !== COUNT)
      throw new Error(`Not all are ${verdict}: ${JSON.stringify(result).slice(0, 2000)}`);
    sweeps += 1;
    if (!result.environments.every(({ checkId }) => checkId?.endsWith(`-${sweeps}`)))
      throw new Error('Another check ran, and spoilt the timings.');
  };
  const first = await timed('The first sweep', sweep);

  // These three are close, so they take turns and the medians are compared.
  const rounds: Record<'bare' | 'again' | 'repeat', number>[] = [];
  while (rounds.length < ROUNDS) {
    rounds.push({
      bare: await timed('A bare plan', () => forEachRoot((name) => run(`job-${name}/${name}`, PROGRAM, PLAN))),
      again: await timed('Terragrunt, again in that clone', runAll),
      repeat: await timed('A repeat sweep', sweep),
    });
  }
  const usual = (what: keyof (typeof rounds)[number]): number => median(rounds.map((round) => round[what])) ?? NaN;
  const bare = usual('bare');
  const again = usual('again');
  const repeat = usual('repeat');

  // Each round has a new edit, so each sweep has new findings to attribute and to draft a patch for.
  cluster.configure({ ...config, defaults: { ...config.defaults, watch: false } });
  const ec2 = new EC2Client(cloud.clientSettings('oncall'));
  const { Vpcs = [] } = await ec2.send(new DescribeVpcsCommand({ Filters: [{ Name: 'tag:Name', Values: names }] }));
  const planAndShow = async (name: string): Promise<void> => {
    await run(`job-${name}/${name}`, PROGRAM, ['plan', '-input=false', '-out=plan']);
    await run(`job-${name}/${name}`, PROGRAM, ['show', '-json', 'plan']);
  };
  const shown: number[] = [];
  const drifted: number[] = [];
  while (drifted.length < ROUNDS) {
    const Tags = [{ Key: `Edit${drifted.length}`, Value: 'by hand' }];
    await ec2.send(new CreateTagsCommand({ Resources: Vpcs.flatMap(({ VpcId }) => VpcId ?? []), Tags }));
    shown.push(await timed('A bare plan and show', () => forEachRoot(planAndShow)));
    drifted.push(await timed('A sweep of drifted roots', () => sweep('drift')));
  }
  ec2.destroy();

  const targets = [
    ['A repeat sweep', repeat, 'a bare plan', bare, 0.85],
    ['A repeat sweep', repeat, 'the usual CI job', job, 0.65],
    ['A repeat sweep', repeat, 'Terragrunt in a fresh clone', fresh, 1],
    ['A repeat sweep', repeat, 'Terragrunt in an initialised clone', again, 1],
    ['The first sweep', first, 'the usual CI job', job, 1],
    ['A sweep of drifted roots', median(drifted) ?? NaN, 'a bare plan and show', median(shown) ?? NaN, 0.85],
  ] as const;
  for (const [which, seconds, what, baseline, most] of targets) {
    const isMet = seconds / baseline <= most;
    console.log(
      `${which} takes ${(seconds / baseline).toFixed(2)} times ${what} (target ${most}${isMet ? '' : ', missed'})`,
    );
    if (!isMet) process.exitCode = 1;
  }
} finally {
  await stopEverything();
  await cloud.stop();
  rmSync(machine.folder, { recursive: true, force: true });
}

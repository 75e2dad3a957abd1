import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/package-files.js';
import { argumentsOf } from '../../src/infra/process/allowlist.js';
import { childEnvironment, ENGINE_SETTINGS } from '../../src/infra/process/environment.js';
import { run, runSupervised } from '../../src/infra/process/run.js';
import { scratchFolder } from '../support/cli.js';

const scratch = scratchFolder();
const inScratch = (name) => join(scratch.folder, name);
const options = {
  env: { PATH: process.env.PATH },
  stdoutFile: inScratch('out'),
  stderrFile: inScratch('err'),
  lease: inScratch('lease'),
};

describe('no forbidden command can be started', () => {
  const binary = scratch.write('spy', `#!/bin/sh\ntouch ${inScratch('started')}\n`, 0o755);
  const subcommands = [
    'apply',
    'destroy',
    'import',
    'refresh',
    'taint',
    'state rm',
    'state mv',
    'state push',
    'force-unlock',
    'workspace new',
    'test',
    'constructor',
  ];
  const planFlags = [
    '-refresh-only',
    '-auto-approve',
    '-destroy',
    '-refresh=false',
    '-target=x.a',
    '-replace=x.a',
    '-jsonx',
  ];

  test.each([
    ...subcommands.map((subcommand) => ({ program: 'engine', subcommand })),
    ...planFlags.map((flag) => ({ program: 'engine', subcommand: 'plan', flags: [flag] })),
    ...['-migrate-state', '-force-copy', '-upgrade'].map((flag) => ({
      program: 'engine',
      subcommand: 'init',
      flags: [flag],
    })),
    ...['-destroy', '-refresh-only', '-lock=true', '-refresh=true', '-auto-approve'].map((flag) => ({
      program: 'engine',
      subcommand: 'plan -refresh=false -lock=false',
      flags: ['-target=x.a', flag],
    })),
    ...['providers', 'providers lock', 'providers mirror'].map((subcommand) => ({ program: 'engine', subcommand })),
    { program: 'engine', subcommand: 'plan -destroy' },
    { program: 'engine', subcommand: 'plan', operands: ['apply'] },
    { program: 'engine', subcommand: 'show', operands: ['--', '-x'] },
    ...['push', 'merge', 'commit'].map((subcommand) => ({ program: 'git', subcommand })),
    ...['abc:refs/heads/main', ':refs/heads/driftwarden/x', 'abc:refs/heads/driftwarden/x\nabc:refs/heads/main'].map(
      (refspec) => ({ program: 'git', subcommand: 'push', operands: ['url', ...refspec.split('\n')] }),
    ),
    { program: 'git', subcommand: 'push', flags: ['--force'], operands: ['url', 'abc:refs/heads/driftwarden/x'] },
    { program: 'git', subcommand: 'fetch', operands: ['--upload-pack=x'] },
    { program: 'terragrunt', subcommand: 'run', operands: ['--', 'apply', '-out=x'] },
    { program: 'terragrunt', subcommand: 'run', flags: ['--backend-bootstrap'], operands: ['--', 'plan', '-out=x'] },
    { program: 'terragrunt', subcommand: 'backend bootstrap' },
  ])('%j', async (command) => {
    await expect(run({ binary, ...command } as never, options)).rejects.toThrow('never runs');
    await expect(runSupervised({ binary, ...command } as never, options)).rejects.toThrow('never runs');
    expect(existsSync(inScratch('started'))).toBe(false);
  });

  test('a plan may name resources only when it neither refreshes nor locks', () => {
    const flags = ['-replace=x.a', '-target=x.a'];
    const subcommand = 'plan -refresh=false -lock=false';
    expect(argumentsOf({ program: 'engine', binary, subcommand, flags })).toEqual([...subcommand.split(' '), ...flags]);
  });

  test('while an allowed one is', async () => {
    expect(await runSupervised({ program: 'engine', binary, subcommand: 'plan' }, options)).toBe(0);
    expect(existsSync(inScratch('started'))).toBe(true);
  });

  test('and nothing else in the source can start a process', () => {
    const sources = readdirSync(packageFile('src'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      name.endsWith('.ts'),
    );
    const starters = sources.filter((name) =>
      /child_process|execa/.test(readFileSync(packageFile(`src/${name}`), 'utf8')),
    );
    expect(starters.sort()).toEqual(['infra/process/run.ts', 'infra/process/supervisor.ts']);
  });
});

test("no setting lets the product's own tokens, or extra arguments, reach a child", () => {
  const parent = {
    PATH: '/bin',
    TF_VAR_a: '1',
    AWS_PROFILE: 'p',
    TF_CLI_ARGS_plan: '-destroy',
    TF_LOG: 'trace',
    TEMPORAL_API_KEY: 'k',
    GITHUB_TOKEN: 't',
  };
  expect(childEnvironment(parent, ENGINE_SETTINGS)).toEqual({ PATH: '/bin', TF_VAR_a: '1', AWS_PROFILE: 'p' });
  expect(Object.keys(childEnvironment(parent, ['*'], { TF_CLI_ARGS: 'x' }))).toEqual([
    'PATH',
    'TF_VAR_a',
    'AWS_PROFILE',
    'GITHUB_TOKEN',
  ]);
});

test('an abort sends one SIGINT, waits, and does not trust the exit code', async () => {
  const script = `process.on('SIGINT', () => { console.log('SIGINT'); setTimeout(() => { console.log('unlocked'); process.exit(2); }, 500); });
    console.log('ready'); setInterval(() => {}, 1000);`;
  const binary = scratch.write('engine', `#!${process.execPath}\n${script}`, 0o755);
  const controller = new AbortController();
  const running = runSupervised(
    { program: 'engine', binary, subcommand: 'plan' },
    { ...options, signal: controller.signal },
  );
  await until('the child', () => readFileSync(options.stdoutFile, 'utf8'));
  controller.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(readFileSync(options.stdoutFile, 'utf8')).toBe('ready\nSIGINT\nunlocked\n');
});

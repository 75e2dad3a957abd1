import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { buildArguments, GIT } from '../../src/infra/process/allowlist.js';
import { childEnvironment } from '../../src/infra/process/environment.js';
import { run, runSupervised } from '../../src/infra/process/run.js';
import { INHERITED_BY_PLANS } from '../../src/modules/clouds/index.js';
import { TERRAFORM_CLI } from '../../src/modules/engines/terraform/run/program.js';
import { TERRAGRUNT_CLI } from '../../src/modules/engines/terragrunt/terragrunt.js';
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

  test.each(
    [
      ...subcommands.map((subcommand) => ({ program: TERRAFORM_CLI, subcommand })),
      ...planFlags.map((flag) => ({ program: TERRAFORM_CLI, subcommand: 'plan', flags: [flag] })),
      ...['-migrate-state', '-force-copy', '-upgrade'].map((flag) => ({
        program: TERRAFORM_CLI,
        subcommand: 'init',
        flags: [flag],
      })),
      ...['-destroy', '-refresh-only', '-lock=true', '-refresh=true', '-auto-approve'].map((flag) => ({
        program: TERRAFORM_CLI,
        subcommand: 'plan -refresh=false -lock=false',
        flags: ['-target=x.a', flag],
      })),
      ...['providers', 'providers lock', 'providers mirror'].map((subcommand) => ({
        program: TERRAFORM_CLI,
        subcommand,
      })),
      { program: TERRAFORM_CLI, subcommand: 'plan -destroy' },
      { program: TERRAFORM_CLI, subcommand: 'plan', operands: ['apply'] },
      { program: TERRAFORM_CLI, subcommand: 'show', operands: ['--', '-x'] },
      ...['push', 'merge', 'commit'].map((subcommand) => ({ program: GIT, subcommand })),
      ...['abc:refs/heads/main', ':refs/heads/driftwarden/x', 'abc:refs/heads/driftwarden/x\nabc:refs/heads/main'].map(
        (refspec) => ({ program: GIT, subcommand: 'push', operands: ['url', ...refspec.split('\n')] }),
      ),
      { program: GIT, subcommand: 'push', flags: ['--force'], operands: ['url', 'abc:refs/heads/driftwarden/x'] },
      { program: GIT, subcommand: 'fetch', operands: ['--upload-pack=x'] },
      { program: TERRAGRUNT_CLI, subcommand: 'run', operands: ['--', 'apply', '-out=x'] },
      {
        program: TERRAGRUNT_CLI,
        subcommand: 'run',
        flags: ['--backend-bootstrap'],
        operands: ['--', 'plan', '-out=x'],
      },
      { program: TERRAGRUNT_CLI, subcommand: 'backend bootstrap' },
    ].map((command) => [command.program.name, { ...command, program: undefined }, command]),
  )('%s %j', async (_name, _shown, command) => {
    await expect(run({ binary, ...command } as never, options)).rejects.toThrow('never runs');
    await expect(runSupervised({ binary, ...command } as never, options)).rejects.toThrow('never runs');
    expect(existsSync(inScratch('started'))).toBe(false);
  });

  test.each([
    ['apply', [], []],
    ['state rm', [], ['x.a']],
    ['deployment group create', [], []],
    ['plan', ['-destroy'], []],
    ['plan', ['-refresh-only=true'], []],
    ['preview', ['--auto-approve'], []],
    ['run', [], ['--', 'destroy']],
  ])('%s %j %j, although a module allows it', (subcommand, flags, operands) => {
    const subcommands = { [subcommand]: { flags, takesOperands: true as const } };
    const program = { name: 'git', subcommands, stopsAtDashes: true as const };
    expect(() => buildArguments({ program, binary, subcommand, flags, operands })).toThrow('never runs');
  });

  test('a plan may name resources only when it neither refreshes nor locks', () => {
    const flags = ['-replace=x.a', '-target=x.a'];
    const subcommand = 'plan -refresh=false -lock=false';
    expect(buildArguments({ program: TERRAFORM_CLI, binary, subcommand, flags })).toEqual([
      ...subcommand.split(' '),
      ...flags,
    ]);
  });

  test('while an allowed one is', async () => {
    const allowed = scratch.write('allowed', `#!/bin/sh\ntouch ${inScratch('ran')}\n`, 0o755);
    expect(await runSupervised({ program: TERRAFORM_CLI, binary: allowed, subcommand: 'plan' }, options)).toBe(0);
    expect(existsSync(inScratch('ran'))).toBe(true);
  });

  test('and nothing else in the source can start a process', () => {
    const sources = readdirSync(packageFile('src'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      name.endsWith('.ts'),
    );
    const starters = sources.filter((name) =>
      /child_process|['"]execa['"]/.test(readFileSync(packageFile(`src/${name}`), 'utf8')),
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
  expect(childEnvironment(parent, INHERITED_BY_PLANS)).toEqual({ PATH: '/bin', TF_VAR_a: '1', AWS_PROFILE: 'p' });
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
    { program: TERRAFORM_CLI, binary, subcommand: 'plan' },
    { ...options, signal: controller.signal },
  );
  await until('the child', () => existsSync(options.stdoutFile) && readFileSync(options.stdoutFile, 'utf8'));
  controller.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(readFileSync(options.stdoutFile, 'utf8')).toBe('ready\nSIGINT\nunlocked\n');
});

describe('a supervisor', () => {
  const plan = (text, more = {}) => {
    const binary = scratch.write('in-turn', `#!/bin/sh\n${text}\n`, 0o755);
    return runSupervised({ program: TERRAFORM_CLI, binary, subcommand: 'plan' }, { ...options, ...more });
  };
  const printed = (file = options.stdoutFile) => readFileSync(file, 'utf8').trim();

  test('runs one command after another, and none gets what was meant for the last', async () => {
    expect(await plan('echo $PPID $SECRET; exit 2', { env: { SECRET: 'hunter2' } })).toBe(2);
    const [supervisor, secret] = printed().split(' ');
    expect(await plan('echo $PPID $SECRET $PWD', { cwd: scratch.folder })).toBe(0);
    expect([secret, printed()]).toEqual(['hunter2', `${supervisor} ${realpathSync(scratch.folder)}`]);
  });

  test('that is killed gives no exit code, and the next command gets another', async () => {
    expect(await plan('kill -9 $PPID', { lease: inScratch('left-behind') })).toBe(-1);
    expect(await plan('exit 2')).toBe(2);
  });

  test('does not quote a variable that it cannot pass on', async () => {
    expect(await plan('exit 0', { env: { SECRET: 'hunter2\0' } })).toBe(127);
    expect(printed(options.stderrFile)).toMatch(/did not start: an argument or a variable is not valid$/);
  });
});

describe('a short command', () => {
  const script = (name, text) => scratch.write(name, `#!/bin/sh\n${text}\n`, 0o755);
  const git = (binary, operands = []) => ({ program: GIT, binary, subcommand: 'rev-parse', operands }) as never;

  test('gives its exit code, and its output to the last line break, without a byte order mark', async () => {
    const binary = script('talks', `printf '\\357\\273\\277out\\n\\n'; printf 'err\\r\\n' >&2; exit 3`);
    expect(await run(git(binary), options)).toEqual({ exitCode: 3, stdout: 'out\n\n', stderr: 'err\r\n' });
  });

  test('does not succeed when a signal ends it', async () => {
    expect((await run(git(script('dies', 'kill -9 $$')), options)).exitCode).toBe(-1);
  });

  test('gets only the variables that it is given, and its arguments as they are', async () => {
    const binary = scratch.write(
      'reports',
      `#!${process.execPath}\nconsole.log(JSON.stringify([process.env, process.argv.slice(2)]))`,
      0o755,
    );
    const { stdout } = await run(git(binary, ['$ONLY; *']), { env: { ONLY: 'this' } });
    expect(JSON.parse(stdout)).toEqual([{ ONLY: 'this' }, ['rev-parse', '$ONLY; *']]);
  });

  test('ends with its helpers when it is aborted', async () => {
    const binary = script('waits', `sleep 1000 &\ntouch ${inScratch('waiting')}\nwait`);
    const controller = new AbortController();
    const running = run(git(binary), { ...options, signal: controller.signal });
    await until('the helper', () => existsSync(inScratch('waiting')));
    controller.abort(new Error('cancelled'));
    // The helper holds the output pipes, so this settles only once the helper has ended.
    await expect(running).rejects.toThrow('cancelled');
  });

  test.each([
    ['a missing binary', 'no-such-binary', 'hunter2', 'hunter2', 'could not be run (ENOENT)'],
    ['a null byte in a variable', 'git', 'hunter2', 'hunter2\0', 'could not be run'],
    ['a null byte in an argument', 'git', 'hunter2\0', 'hunter2', 'null byte'],
  ])('quotes no argument or variable after %s', async (_, binary, operand, variable, message) => {
    const env = { ...options.env, SECRET: variable };
    const error = await run(git(binary, [operand]), { env }).catch((thrown) => thrown);
    expect(error.message).toContain(message);
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain('hunter2');
  });
});

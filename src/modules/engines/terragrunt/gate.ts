// The gate is the program that Terragrunt runs in place of its engine, and that a hook reaches when it calls
// `terraform` or `tofu`. The gate reads a dependency's outputs, records the plan that it is asked for, and refuses
// everything else.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CheckFailure } from '../../../domain/errors.js';
import type { Json } from '../../../domain/json.js';
import { withLock } from '../../../infra/files/locks.js';
import { isNeverPassed, type Variables } from '../../../infra/process/environment.js';
import { run, type Output } from '../../../infra/process/run.js';
import { takesVariables, TERRAFORM_CLI } from '../terraform/run/program.js';
import { sortFlags, valuesOf } from './flags.js';

/** The files that the gate and the worker leave for each other in a private folder. They may hold secrets. */
export const RECORDS = { bin: 'bin', plan: 'plan', fault: 'fault', outputs: 'outputs-' };

/** This flag tells the plan that driftwarden asked for from a plan that a hook starts. */
export const PLAN_MARK = '-out=driftwarden';

export interface GateSettings {
  folder: string;
  binary: string;
  /** The engine's first line for `-version`. */
  version: string;
  /** The lock to hold during an `init` that may write to a shared plugin cache. */
  pluginCacheLock?: string;
}

/** The plan as Terragrunt would have started it. */
export interface AskedPlan {
  folder: string;
  env: Variables;
  init: string[];
  plan: string[];
}

/** A command that is not allowed, or what the engine said as it failed to read a dependency. */
export type GateFault = { refused: string } | { stderr: string };

export type Outputs = Record<string, { value: Json; sensitive: boolean }>;

const digestOf = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex');

const isVariableFlag = (flag: string): boolean => /^-var(?:-file)?=/.test(flag);

class Gate {
  private readonly cwd = process.cwd();
  private readonly env: Variables;

  constructor(private readonly settings: GateSettings) {
    const path = process.env.PATH?.split(delimiter).filter((folder) => folder !== join(settings.folder, RECORDS.bin));
    this.env = { ...(process.env as Variables), PATH: path?.join(delimiter) ?? '' };
  }

  async answer(subcommand: string, words: string[]): Promise<void> {
    if (/^-{0,2}version$/.test(subcommand)) console.log(this.settings.version);
    else if (subcommand === 'init') this.keep(`init-${digestOf(this.cwd)}`, this.initWords() ?? words);
    else if (subcommand === 'output' && words.includes('-json') && words.every((word) => word.startsWith('-')))
      console.log(await this.outputs(words));
    else if (subcommand === 'plan' && words.includes(PLAN_MARK)) this.handOver(words);
    // `validate` and `fmt` do nothing here: the plan validates the code anyway, and formatting is not drift.
    else if (!['validate', 'fmt'].includes(subcommand)) this.fail({ refused: subcommand.split('=')[0] ?? '' });
  }

  private keep(name: string, content: unknown): void {
    const draft = join(this.settings.folder, `draft-${process.pid}`);
    writeFileSync(draft, JSON.stringify(content), { mode: 0o600 });
    renameSync(draft, join(this.settings.folder, name));
  }

  private read(name: string): unknown {
    const path = join(this.settings.folder, name);
    return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
  }

  /** The fault is written to a file, because Terragrunt can be told to ignore an exit code. */
  private fail(fault: GateFault): never {
    this.keep(RECORDS.fault, fault);
    process.exit(1);
  }

  /**
   * The gate only records an `init`, until it knows whose it is. It runs a dependency's `init` before reading the
   * outputs. The session runs the unit's own `init`, or skips it.
   */
  private initWords(): string[] | undefined {
    return this.read(`init-${digestOf(this.cwd)}`) as string[] | undefined;
  }

  /** Records the plan and kills Terragrunt, so that no hook runs after a plan that has not been made. */
  private handOver(plan: string[]): void {
    const asked: AskedPlan = { folder: this.cwd, env: this.env, init: this.initWords() ?? [], plan };
    this.keep(RECORDS.plan, asked);
    process.kill(process.ppid, 'SIGKILL');
  }

  /** Each dependency is read once for a check, although Terragrunt asks from a new folder each time. */
  private async outputs(outputWords: string[]): Promise<string> {
    const words = this.initWords() ?? [];
    const backendAlone = words.includes('-get=false');
    const code = readdirSync(this.cwd).filter((name) => name.endsWith('.tf'));
    const place = backendAlone ? code.map((name) => readFileSync(name, 'utf8')) : this.cwd;
    const name = RECORDS.outputs + digestOf([place, words, Object.entries({ ...this.env, PWD: '' }).sort()]);
    if (this.read(name) === undefined) {
      const { kept, refused } = sortFlags('init', words);
      if (refused.length) this.fail({ refused: `init ${refused.join(' ')}` });
      const env = await this.initialise(kept, backendAlone);
      const flags = ['-json', '-no-color', ...[...kept, ...outputWords].filter(isVariableFlag)];
      this.keep(name, JSON.parse(this.stdoutOrFail(await this.engine('output', flags, env))));
    }
    return JSON.stringify(this.read(name));
  }

  /** The variables that select a dependency's workspace in HCP Terraform, once it is known to be there. */
  private async hcpVariables(given: string[], workspace: string, env: Variables): Promise<Variables | undefined> {
    const { HcpWorkspace } = await import('../terraform/run/hcp/workspace.js');
    const flags = { backendConfig: valuesOf('backend-config', given), variableFlags: given.filter(isVariableFlag) };
    try {
      const hcp = await HcpWorkspace.of({ root: this.cwd, isTofu: this.isTofu, env, workspace, ...flags });
      await hcp?.admitReading();
      return hcp?.variables;
    } catch (error) {
      if (!(error instanceof CheckFailure)) throw error;
      return this.fail({ stderr: `Error: ${error.message}` });
    }
  }

  /** Returns the variables with which the engine reads the dependency's state. */
  private async initialise(given: string[], backendAlone: boolean): Promise<Variables> {
    const { folder, pluginCacheLock } = this.settings;
    const { TF_WORKSPACE: workspace = 'default', ...unselected } = this.env;
    const hcp = await this.hcpVariables(given, workspace, unselected);
    const env = { ...unselected, ...hcp };
    // A `cloud` block refuses `-reconfigure`.
    const init = (...flags: string[]): Promise<Output> =>
      this.engine('init', ['-input=false', '-no-color', ...(hcp ? [] : ['-reconfigure']), ...flags, ...given], env);
    if (backendAlone) {
      // Outputs need no provider, yet `init` would download each that the state names. With nowhere to find them, it
      // fails once the backend is ready.
      const result = await init(`-plugin-dir=${join(folder, RECORDS.bin)}`);
      if (!/Failed to query available provider packages/.test(result.stderr)) this.stdoutOrFail(result);
      rmSync('.terraform.lock.hcl', { force: true });
    } else {
      this.stdoutOrFail(await (pluginCacheLock ? withLock(pluginCacheLock, undefined, () => init()) : init()));
    }
    if (hcp || workspace === 'default') return env;
    // Reading a workspace that does not exist would create its state.
    const listed = this.stdoutOrFail(
      await this.engine('workspace list', ['-no-color', ...given.filter(isVariableFlag)], env),
    );
    if (!listed.split('\n').some((line) => line.slice(2).trim() === workspace))
      this.fail({ stderr: `Error: its backend has no workspace "${workspace}"` });
    return this.env;
  }

  private stdoutOrFail({ exitCode, stdout, stderr }: Output): string {
    return exitCode === 0 ? stdout : this.fail({ stderr });
  }

  private get isTofu(): boolean {
    return this.settings.version.startsWith('OpenTofu');
  }

  private engine(subcommand: string, wanted: string[], variables: Variables): Promise<Output> {
    const [, version = ''] = this.settings.version.split(' v');
    const flags = wanted.filter((flag) => !isVariableFlag(flag) || takesVariables(subcommand, this.isTofu, version));
    const stop = new AbortController();
    process.once('SIGINT', () => {
      stop.abort();
    });
    const env = Object.fromEntries(Object.entries(variables).filter(([name]) => !isNeverPassed(name)));
    return run(
      { program: TERRAFORM_CLI, binary: this.settings.binary, subcommand, flags },
      { env, signal: stop.signal },
    );
  }
}

export function openGate(settings: GateSettings): Promise<void> {
  const [subcommand = '', ...words] = process.argv.slice(2);
  return new Gate(settings).answer(subcommand, words);
}

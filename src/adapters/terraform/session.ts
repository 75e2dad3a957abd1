import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { CheckFailure } from '../../domain/errors.js';
import type { Plan } from '../../domain/plan/plan.js';
import type { Diagnostic } from '../../domain/report.js';
import { secretsOfPlan } from '../../domain/secrets/collect.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { listSome } from '../../domain/text.js';
import { MINUTE, SECOND } from '../../domain/time.js';
import type { EngineSession, PlanOutcome, PreparedRoot, SessionContext } from '../engine.js';
import { withLock } from '../files/locks.js';
import { MEBIBYTE, readIfPresent } from '../files/read.js';
import type { Variables } from '../process/environment.js';
import { runSupervised } from '../process/run.js';
import { COMMANDS, engineEnvironment, findEngine, usesPluginCache } from './engine-binary.js';
import { commandFailure, lockFileFailure } from './failures.js';
import { inputsOf, stateOf, type RootFolders } from './initialised-root.js';
import { inputSecrets } from './input-secrets.js';
import { LOCK_FILE, lockFileChanges, readLockFile, type LockedProviders } from './lock-file.js';
import { CODE_FILE, filesIn } from './module-files.js';
import { readJsonOutput, readTextOutput, type EngineOutput } from './output.js';
import { LARGEST_PLAN, readPlan } from './read-plan.js';

const goDuration = (milliseconds: number): string =>
  milliseconds > 0 && milliseconds % MINUTE === 0
    ? `${milliseconds / MINUTE}m`
    : `${Math.ceil(milliseconds / SECOND)}s`;

/** One init and plan of one root, with Terraform or OpenTofu. */
export class TerraformSession implements EngineSession {
  private readonly folders: RootFolders;
  private readonly scratch: string;
  private readonly command: string;
  private readonly env: Variables;
  private readonly workspace: string;
  private readonly outputs: { title: string; output: EngineOutput }[] = [];
  private binary = '';
  private shown: Promise<Plan> | undefined;
  private planJson: Buffer | undefined;
  readonly secrets: string[] = [];

  constructor(private readonly context: SessionContext) {
    const { environment, checkout, workFolder, parentEnv } = context;
    const { TF_WORKSPACE, ...env } = engineEnvironment(environment, parentEnv);
    this.folders = { checkout, root: resolve(checkout, environment.directory), data: join(workFolder, 'data') };
    this.scratch = join(workFolder, 'scratch');
    this.command = COMMANDS[environment.engine];
    this.env = { ...env, TF_DATA_DIR: this.folders.data };
    this.workspace = environment.workspace ?? TF_WORKSPACE ?? 'default';
  }

  async prepare(): Promise<PreparedRoot> {
    const { environment, signal } = this.context;
    const { root } = this.folders;
    const files = await this.requireFiles();
    this.secrets.push(...(await inputSecrets(root, environment, files, this.env)));
    const engine = await findEngine(environment, { env: this.env, cwd: root, signal });
    this.binary = engine.path;
    const { providers, warnings: unpinned } = await this.init();
    const warnings = [...engine.warnings, ...unpinned];
    await this.requireWorkspace();

    const state = await stateOf(this.folders, this.workspace);
    if (state.missingFile) {
      warnings.push(
        `The state is the local file ${state.missingFile}, which the checkout does not have, so every resource looks new.`,
      );
    }
    const { paths, outside } = await inputsOf(this.folders, files);
    const variables = Object.entries(this.env).filter(([name]) => name.startsWith('TF_VAR_'));
    const otherInputs = JSON.stringify([
      engine.version,
      state.key,
      environment.env,
      environment.varFiles,
      variables.sort(),
      outside,
    ]);

    return { engineVersion: engine.version, warnings, providers, stateKey: state.key, paths, otherInputs };
  }

  async plan(): Promise<PlanOutcome> {
    const { environment } = this.context;
    const flags = [
      '-input=false',
      `-lock-timeout=${goDuration(environment.lockTimeout)}`,
      '-detailed-exitcode',
      `-out=${this.savedPlan}`,
    ];
    const varFiles = environment.varFiles.map((file) => `-var-file=${file}`);
    const exitCode = await this.run('plan', [...flags, '-json', ...varFiles]);
    const output = this.keep('plan', readJsonOutput(...(await this.printed())));
    if ((exitCode === 0 || exitCode === 2) && output.errors.length === 0) {
      const checksFailed = output.warnings.some(({ summary }) => summary.startsWith('Check block assertion'));
      return { exitCode, evaluated: output.refreshed, checksFailed };
    }
    // A failed plan may still be written, and its masks say what its errors must not quote.
    if (existsSync(this.savedPlan)) await this.show().catch(() => undefined);
    this.context.signal.throwIfAborted();
    throw commandFailure('plan', this.command, exitCode, output);
  }

  show(): Promise<Plan> {
    this.shown ??= this.readSavedPlan();
    return this.shown;
  }

  async files(): ReturnType<EngineSession['files']> {
    return { 'log.txt': this.log(), 'plan.tfplan': await readIfPresent(this.savedPlan), 'plan.json': this.planJson };
  }

  async close(): Promise<void> {
    await rm(this.scratch, { recursive: true, force: true });
  }

  private get savedPlan(): string {
    return join(this.scratch, 'plan.tfplan');
  }

  /** A folder with no code plans as empty, which would read as clean. */
  private async requireFiles(): Promise<string[]> {
    const { directory, varFiles, backendConfigFiles } = this.context.environment;
    const { root } = this.folders;
    if ((await filesIn(root, CODE_FILE).catch(() => [])).length === 0) {
      throw new CheckFailure(
        'configuration',
        `The default branch has no Terraform files in "${directory}". Check "directory", and that the code is committed.`,
      );
    }
    const files = [...varFiles, ...backendConfigFiles];
    const missing = files.filter((file) => !existsSync(resolve(root, file)));
    if (missing.length === 0) return files.map((file) => resolve(root, file));
    throw new CheckFailure(
      'configuration',
      `${listSome(missing)} not found. A relative path starts from "${directory}" on the default branch.`,
    );
  }

  private async init(): Promise<Pick<PreparedRoot, 'warnings' | 'providers'>> {
    const { environment, workFolder, signal, progress } = this.context;
    const { root, data } = this.folders;
    // Only providers are kept between checks: a module with a floating ref, or a changed backend, must be read anew.
    for (const stale of [
      this.scratch,
      join(data, 'modules'),
      join(data, 'terraform.tfstate'),
      join(data, 'environment'),
    ]) {
      await rm(stale, { recursive: true, force: true });
    }
    await mkdir(this.scratch, { recursive: true, mode: 0o700 });
    const pinned = await readLockFile(root);
    const settings = Object.entries(environment.backendConfig).map(([key, value]) => `${key}=${value}`);
    const backend = [...environment.backendConfigFiles, ...settings].map((setting) => `-backend-config=${setting}`);
    const flags = ['-input=false', '-no-color', '-reconfigure', ...backend];

    const install = (): Promise<number> => this.run('init', flags);
    const shared = await usesPluginCache(this.env);
    if (shared) progress('waiting for the plugin cache');
    const exitCode = await (shared ? withLock(join(dirname(workFolder), '.plugin-cache'), signal, install) : install());
    const output = this.keep('init', readTextOutput(...(await this.printed())));
    if (exitCode !== 0) throw commandFailure('init', this.command, exitCode, output);
    const locked = (await readLockFile(root)) ?? (new Map() as LockedProviders);
    const changes = pinned ? lockFileChanges(pinned, locked) : [];
    if (changes.length) throw lockFileFailure(this.command, listSome(changes));
    const warnings = !pinned && locked.size ? [`Provider versions are not pinned. Commit ${LOCK_FILE}.`] : [];
    return { warnings, providers: [...locked.keys()].map((address) => basename(address)) };
  }

  /** Planning a workspace that does not exist would create its state. */
  private async requireWorkspace(): Promise<void> {
    if (this.workspace === 'default') return;
    const exitCode = await this.run('workspace list', ['-no-color']);
    const [stdout, stderr] = await this.printed();
    if (exitCode !== 0)
      throw commandFailure('init', this.command, exitCode, this.keep('workspace list', readTextOutput(stderr)));
    const known = stdout
      .split('\n')
      .map((line) => line.slice(2).trim())
      .filter(Boolean);
    if (!known.includes(this.workspace)) {
      throw new CheckFailure(
        'configuration',
        `The backend has no workspace "${this.workspace}". It has ${listSome(known, known.length, 10)}.`,
      );
    }
    this.env.TF_WORKSPACE = this.workspace;
  }

  private async readSavedPlan(): Promise<Plan> {
    const exitCode = await this.run('show', ['-json'], [this.savedPlan]);
    const stdout = join(this.scratch, 'stdout');
    if (exitCode !== 0) {
      const { errors } = this.keep('show', readTextOutput(await readFile(join(this.scratch, 'stderr'), 'utf8')));
      throw new CheckFailure('plan', `${this.command} show could not read the saved plan.`, {
        diagnostics: errors,
        transient: exitCode > 128,
      });
    }
    if ((await stat(stdout)).size > LARGEST_PLAN) {
      throw new CheckFailure(
        'plan',
        `The plan's JSON is larger than the limit of ${LARGEST_PLAN / MEBIBYTE} MiB. Split the root.`,
      );
    }
    this.planJson = await readFile(stdout);
    const plan = readPlan(this.planJson, `The output of ${this.command} show`, true);
    for (const secret of secretsOfPlan(plan)) this.secrets.push(secret);
    return plan;
  }

  private run(subcommand: string, flags: string[], operands: string[] = []): Promise<number> {
    const { signal, lease, progress } = this.context;
    progress(`${this.command} ${subcommand}`);
    const files = { stdoutFile: join(this.scratch, 'stdout'), stderrFile: join(this.scratch, 'stderr') };
    const command = { program: 'engine', binary: this.binary, subcommand, flags, operands } as const;
    return runSupervised(command, { env: this.env, cwd: this.folders.root, signal, lease, ...files });
  }

  private printed(): Promise<[string, string]> {
    return Promise.all([
      readFile(join(this.scratch, 'stdout'), 'utf8'),
      readFile(join(this.scratch, 'stderr'), 'utf8'),
    ]);
  }

  private keep(step: string, output: EngineOutput): EngineOutput {
    this.outputs.push({ title: `$ ${this.command} ${step}`, output });
    return output;
  }

  private log(): string {
    const redactor = new Redactor(this.secrets);
    const describe = (severity: string, { summary, detail, location }: Diagnostic): string =>
      `${severity}: ${summary}${location ? ` (${location})` : ''}\n${detail}`.trimEnd();
    const lines = this.outputs.flatMap(({ title, output }) => [
      title,
      ...output.lines,
      // Without the plan's masks, there is no telling what a provider's warning quotes.
      ...output.warnings.map((warning) => describe('Warning', this.planJson ? warning : { ...warning, detail: '' })),
      ...output.errors.map((error) => describe('Error', error)),
    ]);
    return lines.map((line) => `${redactor.text(line)}\n`).join('');
  }
}

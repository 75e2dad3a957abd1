import { existsSync } from 'node:fs';
import { readFile, rm, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { CheckFailure } from '../../../../domain/errors.js';
import type { RefreshedState, Tracked } from '../../../../domain/estate/tracked.js';
import type { StatePoint } from '../../../../domain/fixes/state-point.js';
import type { Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import {
  analyse,
  comparisonOfPlan,
  hasResourceFinding,
  type AnalyseOptions,
  type Analysis,
  type PlanComparison,
} from '../../../../domain/plan/analyse.js';
import type { Plan } from '../../../../domain/plan/plan.js';
import { otherValuesOf, secretsOfPlan } from '../../../../domain/secrets/collect.js';
import { Redactor, secretsFoundIn } from '../../../../domain/secrets/redactor.js';
import { commandInWorkspace } from '../../../../domain/text.js';
import { MINUTE, SECOND } from '../../../../domain/time.js';
import { isInside } from '../../../../infra/files/paths.js';
import { MEBIBYTE, readIfPresent } from '../../../../infra/files/read.js';
import { LARGEST_PLAN } from '../../../../infra/files/saved-json.js';
import type { ChosenProgram } from '../../../../infra/toolchain/choose.js';
import type { Cloud } from '../../../../ports/cloud.js';
import type { EngineSession, PlanOptions, PlanOutcome, EngineContext } from '../../../../ports/engine-session.js';
import type { RootNeeds } from '../../../../ports/policy.js';
import type { PreparedRoot } from '../../../../ports/root.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { ignoredChangesIn } from '../code/ignored-changes.js';
import { secretsMarkedInCode } from '../code/marked-in-code.js';
import { modulesCalledFrom } from '../code/module-files.js';
import { readReferenceGraph } from '../code/reference-graph.js';
import { trackedWithCode } from '../code/resource-blocks.js';
import { readPlan } from '../plan/read-plan.js';
import { terraformSettings } from '../settings.js';
import { declaredValues } from './declared-values.js';
import { findEngine } from './engine-binary.js';
import { commandFailure } from './failures.js';
import { HcpWorkspace } from './hcp/workspace.js';
import { discardStaleInit } from './init-stamp.js';
import { enterWorkspace, initialise, requireFiles } from './init.js';
import {
  forgottenBy,
  identifyState,
  providersRequiredBy,
  readBackend,
  readInputs,
  readInstalledModules,
} from './initialised-root.js';
import { givenValues, inputSecrets, type GivenValues } from './input-secrets.js';
import { LOCK_FILE, restoreLockFile } from './lock-file.js';
import { schemasFor } from './provider-schemas.js';
import { EngineRunner, type Additions } from './runner.js';
import { isNeverApplied, refreshedStateIn } from './saved-state.js';
import { signInSettings } from './sign-in.js';
import { stopStartupWrites } from './startup-writes.js';
import { readStatePoint } from './state-point.js';
import { findLockReader, planUndisturbed } from './without-lock.js';

const goDuration = (milliseconds: number): string =>
  milliseconds > 0 && milliseconds % MINUTE === 0
    ? `${milliseconds / MINUTE}m`
    : `${Math.ceil(milliseconds / SECOND)}s`;

/** Adds top-level fields to the plan's JSON, without parsing the JSON again. */
function withFields(json: Buffer, fields: Record<string, object | undefined>): Buffer {
  const start = JSON.stringify(fields).slice(0, -1);
  return start === '{' ? json : Buffer.concat([Buffer.from(`${start},`), json.subarray(json.indexOf('{') + 1)]);
}

/** One init and plan of one root, with Terraform or OpenTofu. */
export class TerraformSession implements EngineSession {
  readonly secrets: string[] = [];
  private readonly runner: EngineRunner;
  private readonly savedPlan: string;
  private readonly generatedFile: string;
  private planJson: Buffer | undefined;
  /** The lock file as it was before this session added checksums to it. */
  private committedLockFile: Buffer | undefined;
  private given: GivenValues = new Map();
  private changesSecret = false;

  constructor(
    private readonly context: EngineContext,
    private readonly additions: Additions = {},
  ) {
    this.runner = new EngineRunner(context, additions);
    this.savedPlan = join(this.runner.scratch, 'plan.tfplan');
    this.generatedFile = join(this.runner.scratch, 'generated.tf');
  }

  async needs(): Promise<RootNeeds> {
    const { runner } = this;
    const { environment, checkout } = this.context;
    const { folders, env, workspace } = runner;
    const files = await requireFiles(runner);
    this.given = await givenValues(folders.root, files, env);
    this.secrets.push(...(await inputSecrets(folders.root, environment, this.given, env)));
    const gaps = (await modulesCalledFrom(folders.root)).every(({ folder }) => folder) ? [] : await this.getModules();
    const installed = new Map((await readInstalledModules(folders)).map(({ prefix, folder }) => [prefix, folder]));
    const { needsOfCode } = await import('../code/needs.js');
    const needs = await needsOfCode({ environment, checkout, workspace, env, installed });
    return { ...needs, gaps: [...gaps, ...needs.gaps] };
  }

  /** Downloads the modules, but no provider, and leaves the backend alone. Returns what went wrong. */
  private async getModules(): Promise<string[]> {
    const { runner } = this;
    await this.addSecrets();
    await this.chooseEngine();
    const { exitCode, output } = await runner.run('get', ['-no-color']);
    const why = unique(output.errors.map(({ summary }) => summary)).join('; ');
    return exitCode === 0 ? [] : [`${runner.command} get failed: ${why}.`];
  }

  async prepare(): Promise<PreparedRoot> {
    const { runner } = this;
    const { environment } = this.context;
    const { folders, env } = runner;
    await this.close();
    const files = await requireFiles(runner);
    await this.addSecrets();
    this.given = await givenValues(folders.root, files, env);
    this.secrets.push(...(await inputSecrets(folders.root, environment, this.given, env)));
    const engine = await this.chooseEngine();
    await this.admitHcpWorkspace();
    this.committedLockFile = await readIfPresent(join(folders.root, LOCK_FILE));
    const { versions, warnings } = await initialise(runner);
    await enterWorkspace(runner);
    if (!terraformSettings.read(environment).lock && !(await findLockReader(runner))) {
      const { type } = await readBackend(folders);
      const risk =
        'an apply is noticed only once it writes the state, and a plan before then may show its changes as drift';
      warnings.push(`With lock: false, the lock of this ${type} backend cannot be seen. So ${risk}.`);
    }

    const { key: stateKey, missingFile } = await identifyState(folders, runner);
    if (missingFile)
      warnings.push(`The state is the local file ${missingFile}, which is not there, so every resource looks new.`);
    const { paths, outside } = await readInputs(folders, files);
    const modules = await readInstalledModules(folders);
    runner.providers = unique([...versions.keys(), ...(await providersRequiredBy(modules))]);
    const signIn = await signInSettings(folders, modules);
    await stopStartupWrites(versions, folders, modules, env);
    const inRepository = (path: string): string | undefined =>
      isInside(folders.checkout, path) ? relative(folders.checkout, path) || '.' : undefined;
    const ownModules = modules.map(({ prefix, folder }) => ({ prefix, folder: inRepository(folder) }));
    // A module from a registry or git can ignore changes too, and a fix can bring one in.
    const installed = modules.map(({ prefix, folder }) => ({ prefix, folder: relative(folders.checkout, folder) }));
    const variables = Object.entries(runner.steadyEnv).filter(([name]) => name.startsWith('TF_VAR_'));
    return {
      engineVersion: engine.version,
      warnings: [...engine.warnings, ...warnings],
      forgotten: await forgottenBy(folders, environment.engine === 'opentofu'),
      providers: runner.providers,
      signIn,
      modules: ownModules,
      ignoredChanges: await ignoredChangesIn(folders.checkout, installed),
      varFiles: terraformSettings
        .read(environment)
        .varFiles.flatMap((file) => inRepository(resolve(folders.root, file)) ?? []),
      stateKey,
      paths,
      otherInputs: JSON.stringify([
        engine.version,
        stateKey,
        environment.env,
        terraformSettings.read(environment).varFiles,
        variables.sort(),
        outside,
      ]),
    };
  }

  private async addSecrets(): Promise<void> {
    const fetched = await this.context.fetchSecrets();
    this.secrets.push(...fetched.values);
    this.runner.addSecrets(fetched);
  }

  private async chooseEngine(): Promise<ChosenProgram> {
    const { runner, context } = this;
    const environment = {
      ...context.environment,
      directory: this.additions.directory ?? context.environment.directory,
    };
    const options = { env: runner.env, cwd: runner.folders.root, signal: context.signal };
    const engine = await findEngine({ ...context, environment }, options);
    runner.binary = engine.path;
    runner.version = engine.version;
    return engine;
  }

  private async admitHcpWorkspace(): Promise<void> {
    const { runner } = this;
    runner.hcp = await HcpWorkspace.of({ ...runner.request, env: runner.env }, this.context.signal);
    if (!runner.hcp) return;
    this.secrets.push(runner.hcp.token);
    await runner.hcp.admit();
    Object.assign(runner.env, runner.hcp.variables);
  }

  plan(options: PlanOptions = {}): Promise<PlanOutcome> {
    const { environment, lockTracker } = this.context;
    const { command, workspace } = this.runner;
    if (!terraformSettings.read(environment).lock)
      return planUndisturbed(this.runner, () => this.runPlan({ ...options, withoutLock: true }));
    if (!lockTracker || options.withoutLock) return this.runPlan(options);
    return lockTracker(
      () => this.runPlan(options),
      (id) => commandInWorkspace(workspace, command, 'force-unlock', id),
    );
  }

  private async runPlan(options: PlanOptions): Promise<PlanOutcome> {
    const { generatesCode, withoutLock } = options;
    const { lockTimeout } = terraformSettings.read(this.context.environment);
    // A plan that was thrown away leaves these, and the engine refuses to overwrite generated code.
    for (const file of [this.savedPlan, this.generatedFile]) await rm(file, { force: true });
    const { exitCode, output } = await this.runner.run('plan', [
      '-input=false',
      withoutLock ? '-lock=false' : `-lock-timeout=${goDuration(lockTimeout)}`,
      '-detailed-exitcode',
      `-out=${this.savedPlan}`,
      '-json',
      ...(generatesCode ? [`-generate-config-out=${this.generatedFile}`] : []),
    ]);
    if ((exitCode === 0 || exitCode === 2) && output.errors.length === 0) {
      const hasRemarks = output.warnings.some(({ summary }) => summary.startsWith('Check block assertion'));
      return {
        exitCode,
        evaluated: output.refreshed.length,
        isStateNew: output.refreshed.length === 0 && isNeverApplied(await readIfPresent(this.savedPlan)),
        hasRemarks,
        members: output.refreshed.sort().join('\n'),
      };
    }
    if (await discardStaleInit(this.runner, output)) return this.prepare().then(() => this.runPlan(options));
    // A failed plan may still be written, and its masks say what its errors must not quote.
    if (existsSync(this.savedPlan)) await this.readSavedPlan().catch(() => undefined);
    this.context.signal.throwIfAborted();
    const { folders, command } = this.runner;
    this.secrets.push(
      ...(await secretsMarkedInCode(await readInstalledModules(folders), (name) => this.given.get(name) ?? [])),
    );
    throw commandFailure('plan', command, exitCode, output, (await readBackend(folders)).type);
  }

  async generatedCode(): Promise<string> {
    return (await readIfPresent(this.generatedFile))?.toString() ?? '';
  }

  async show(): Promise<PlanComparison> {
    const { plan, json } = await this.readSavedPlan();
    if (!hasResourceFinding(plan, CLOUD_RULES)) return comparisonOfPlan(plan);
    const { schemas, failures } = await schemasFor(plan, this.runner);
    const references = await readReferenceGraph(plan, await readInstalledModules(this.runner.folders));
    this.planJson = withFields(json, {
      driftwarden_schemas: schemas,
      driftwarden_references: references && [...references],
    });
    return comparisonOfPlan({ ...plan, schemas, references, schemaFailures: failures });
  }

  private async readSavedPlan(): Promise<{ plan: Plan; json: Buffer }> {
    const { command, stdoutFile } = this.runner;
    const { exitCode, output } = await this.runner.run('show', ['-json'], [this.savedPlan]);
    if (exitCode !== 0) {
      const details = { diagnostics: output.errors, transient: exitCode > 128 };
      throw new CheckFailure('plan', `${command} show could not read the saved plan.`, details);
    }
    if ((await stat(stdoutFile)).size > LARGEST_PLAN) {
      throw new CheckFailure(
        'plan',
        `The plan's JSON is larger than the limit of ${LARGEST_PLAN / MEBIBYTE} MiB. Split the root.`,
      );
    }
    const shown = await readFile(stdoutFile);
    const plan = readPlan(shown, `The output of ${command} show`, true);
    // Of the commands' secrets, only those that the plan holds anyway are stored with it. A token is not.
    const { values } = this.runner.fetched;
    const held = secretsFoundIn(shown, values);
    const otherValues = otherValuesOf(held, plan);
    this.changesSecret = otherValues.length > 0;
    const given = (this.additions.secrets ?? []).filter((secret) => !values.includes(secret));
    const secrets = unique([...given, ...held, ...otherValues]);
    plan.markedValues.push(...secrets.map((value) => ({ value, mask: true })));
    const json = withFields(shown, { driftwarden_secrets: secrets.length ? secrets : undefined });
    for (const secret of secretsOfPlan(plan)) this.secrets.push(secret);
    this.planJson = json;
    return { plan, json };
  }

  analyse({ plan }: PlanComparison, options: AnalyseOptions): Promise<Analysis> {
    // The digest of the inputs leaves the commands' secrets out, so it cannot tell that one was rotated.
    const codeUnchanged = this.changesSecret && options.codeUnchanged ? undefined : options.codeUnchanged;
    return Promise.resolve(analyse(plan, { ...options, codeUnchanged }, CLOUD_RULES));
  }

  async refreshedState(): Promise<RefreshedState | undefined> {
    return refreshedStateIn(await readIfPresent(this.savedPlan));
  }

  declaredValues(addresses: string[]): Promise<Map<string, Json>> {
    return declaredValues(this.runner, addresses);
  }

  tracked({ plan }: PlanComparison): Promise<Tracked[]> {
    return trackedWithCode(plan, this.runner.folders);
  }

  statePoint(clouds: Cloud[]): Promise<StatePoint> {
    return readStatePoint(this.runner, { savedPlan: this.savedPlan, secrets: this.secrets, clouds });
  }

  async files(): ReturnType<EngineSession['files']> {
    const log = this.runner.log(new Redactor(this.secrets), this.planJson !== undefined);
    return { 'log.txt': log, 'plan.tfplan': await readIfPresent(this.savedPlan), 'plan.json': this.planJson };
  }

  async close(): Promise<void> {
    if (this.committedLockFile) await restoreLockFile(this.runner.folders.root, this.committedLockFile);
    this.committedLockFile = undefined;
    await this.runner.clear();
  }
}

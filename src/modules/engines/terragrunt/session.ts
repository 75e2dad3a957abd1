import { mkdir, realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { CheckFailure } from '../../../domain/errors.js';
import { textOf, type Tracked } from '../../../domain/estate/tracked.js';
import type { StatePoint } from '../../../domain/fixes/state-point.js';
import { field, keysOf, type Json } from '../../../domain/json.js';
import type { AnalyseOptions, Analysis, PlanComparison } from '../../../domain/plan/analyse.js';
import { credentialsIn } from '../../../domain/secrets/collect.js';
import { withoutSecretValues } from '../../../domain/secrets/redactor.js';
import type { Cloud } from '../../../ports/cloud.js';
import {
  NO_SECRETS,
  type EngineContext,
  type EngineSession,
  type PlanOptions,
  type PlanOutcome,
} from '../../../ports/engine-session.js';
import type { RootNeeds } from '../../../ports/policy.js';
import type { PreparedRoot, SignInSettings } from '../../../ports/root.js';
import { keepSignInFresh, planVariables } from '../../clouds/index.js';
import { ignoredChangesIn } from '../terraform/code/ignored-changes.js';
import { filesIn, moduleText } from '../terraform/code/module-files.js';
import { givenValues, inputSecrets } from '../terraform/run/input-secrets.js';
import { TerraformSession } from '../terraform/run/session.js';
import { terraformSettings } from '../terraform/settings.js';
import { keepSource } from './deployments.js';
import { sourceOf } from './find-units.js';
import { valuesOf } from './flags.js';
import { terragruntSettings } from './settings.js';
import { StackGenerator } from './generate.js';
import { refuseMocks } from './mocks.js';
import { splitAtEquals, toPlainRoot, type PlainRoot } from './plain-root.js';
import { stackFolderOf } from './stacks.js';
import { Terragrunt } from './terragrunt.js';
import { localSource, UNIT_FILE, UnitCode, unitSecrets } from './unit-code.js';

interface LaidOut extends PlainRoot {
  code: UnitCode;
  rendered: Json;
  version: string;
}

async function requireUnit(unit: string, problem: string): Promise<void> {
  if ((await filesIn(unit, UNIT_FILE).catch(() => [])).length) return;
  throw new CheckFailure('configuration', `${problem}. Check "directory", and that the unit is committed.`);
}

/**
 * One plan of one unit. Terragrunt prepares the unit's working folder, and driftwarden plans that folder like any other
 * root. So the plan's flags, its exit code and its interrupt never pass through Terragrunt.
 */
export class TerragruntSession implements EngineSession {
  private readonly ownSecrets: string[] = [];
  private inputSecrets: string[] = [];
  private fetched = NO_SECRETS;
  private plain: TerraformSession | undefined;

  constructor(private context: EngineContext) {}

  get secrets(): string[] {
    return this.plain?.secrets ?? this.ownSecrets;
  }

  /** Terragrunt reads the dependencies' outputs and assumes `iam_role` as it lays the unit out, so those need a sign-in. */
  async needs(): Promise<RootNeeds> {
    this.context = { ...this.context, checkout: await realpath(this.context.checkout) };
    const laidOut = await this.layOut().catch((error: unknown) => {
      if (error instanceof CheckFailure) return error;
      throw error;
    });
    if (laidOut instanceof CheckFailure) return this.needsOfSource(laidOut);
    const { environment, additions, rendered } = laidOut;
    this.plain = new TerraformSession(
      { ...this.context, environment, fetchSecrets: () => Promise.resolve(this.fetched) },
      additions,
    );
    this.plain.secrets.push(...this.ownSecrets);
    const needs = await this.plain.needs();
    const role = textOf(rendered, 'iam_role');
    const asRole = <Use extends SignInSettings>(use: Use): Use =>
      role ? { ...use, settings: new Map([['iam_role', role], ...use.settings]) } : use;
    const dependencies = keysOf(field(rendered, 'dependency')).map(
      (name) => `The unit reads the state of its dependency "${name}". Add the read rights on that state.`,
    );
    return {
      providers: needs.providers.map(asRole),
      states: needs.states.map(asRole),
      keyProviders: needs.keyProviders.map(asRole),
      gaps: [...needs.gaps, ...dependencies],
    };
  }

  /** Without a layout, a source in the repository still gives the unit's types. */
  private async needsOfSource(failure: CheckFailure): Promise<RootNeeds> {
    const { environment, checkout } = this.context;
    const unit = environment.directory;
    const directory = (await sourceOf(checkout, join(unit, 'terragrunt.hcl'), unit)) ?? unit;
    if (!(await moduleText(resolve(checkout, directory)).catch(() => ''))) throw failure;
    const { engine } = terragruntSettings.read(environment).terragrunt;
    this.plain = new TerraformSession({ ...this.context, environment: { ...environment, engine, directory } });
    this.plain.secrets.push(...this.ownSecrets);
    const needs = await this.plain.needs();
    const gap = `Terragrunt could not lay the unit out, so its backend, its dependencies and the roles that it assumes are missing. Run this with credentials that can read the dependencies. ${failure.message}`;
    return { ...needs, states: [], gaps: [gap, ...needs.gaps] };
  }

  async prepare(): Promise<PreparedRoot> {
    // Terragrunt gives real paths.
    const checkout = await realpath(this.context.checkout);
    this.context = { ...this.context, checkout };
    const { environment, additions, warnings, code, rendered, version } = await this.layOut();
    const folder = join(checkout, environment.directory);
    const variables = valuesOf('var', additions.variableFlags).map((value) => splitAtEquals(`TF_VAR_${value}`));
    const env = Object.fromEntries(variables);
    this.ownSecrets.push(...(await inputSecrets(folder, environment, await givenValues(folder, [], env), env)));
    this.plain = new TerraformSession(
      { ...this.context, environment, fetchSecrets: () => Promise.resolve(this.fetched) },
      {
        ...additions,
        secrets: this.inputSecrets,

        directory: this.context.environment.directory,
      },
    );
    this.plain.secrets.push(...this.ownSecrets);
    const root = await this.plain.prepare();

    const source = textOf(field(rendered, 'terraform'), 'source');
    const originalOf = (path: string): string | undefined => code.originalOf(path, source, folder);
    const modules = root.modules.map(({ prefix, folder: copy }) => ({ prefix, folder: copy && originalOf(copy) }));
    const isDownloaded = source !== '' && !localSource(join(checkout, this.context.environment.directory), source);
    await keepSource(checkout, isDownloaded ? root.modules.flatMap(({ folder: copy }) => copy ?? []) : []);
    const role = textOf(rendered, 'iam_role');
    const assumed = { user: 'aws', where: "the unit's iam_role", settings: new Map([['role_arn', role]]) };
    // A downloaded source and the generated files are in no commit.
    const copies = root.modules.flatMap(({ folder: copy }) => (copy ? moduleText(join(checkout, copy)) : []));
    const written = await ignoredChangesIn(checkout, modules);
    const inCopies = root.ignoredChanges.filter(
      (change) =>
        !written.some(({ address, attribute }) => address === change.address && attribute === change.attribute),
    );
    return {
      ...root,
      modules,
      warnings: [...warnings, ...root.warnings],
      signIn: [...root.signIn, ...(role ? [assumed] : [])],
      ignoredChanges: [...written, ...inCopies],
      varFiles: root.varFiles.flatMap((file) => originalOf(file) ?? []),
      paths: code.pathsWith(root.paths.flatMap((path) => originalOf(path) ?? [])),
      otherInputs: withoutSecretValues(
        JSON.stringify([root.otherInputs, version, variables, await Promise.all(copies), ...code.generated]),
        this.fetched.values,
      ),
    };
  }

  private async layOut(): Promise<LaidOut> {
    const { environment, checkout, parentEnv } = this.context;
    const unit = resolve(checkout, environment.directory);
    const stack = stackFolderOf(checkout, unit);
    // The programs are looked for from the unit's folder, where a version manager picks their versions.
    if (stack === undefined)
      await requireUnit(unit, `The default branch has no terragrunt.hcl in "${environment.directory}"`);
    else await mkdir(unit, { recursive: true });
    this.fetched = await this.context.fetchSecrets();
    this.ownSecrets.push(...this.fetched.values);
    const env = { ...planVariables(environment, parentEnv), ...this.fetched.variables };
    const { workspace } = terraformSettings.read(environment);
    if (workspace) env.TF_WORKSPACE = workspace;
    this.ownSecrets.push(...credentialsIn(env));
    await keepSignInFresh(env);
    const terragrunt = new Terragrunt(this.context, unit, env);
    let rendered: Json | undefined;
    let code: UnitCode | undefined;
    try {
      await terragrunt.open();
      const stacks = new StackGenerator(terragrunt, checkout);
      if (await stacks.generateUnit(unit))
        await requireUnit(unit, `The stack in "${stack ?? '.'}" generates no unit at "${environment.directory}"`);
      // If Terragrunt cannot list the unit, rendering it says better why.
      const found = await stacks.findWithDependencies(unit).catch(async (error: unknown) => {
        if (error instanceof CheckFailure && error.message.startsWith('terragrunt find')) await terragrunt.render();
        throw error;
      });
      rendered = await terragrunt.render();
      code = await UnitCode.of(checkout, unit, found, { read: stacks.read, isGenerated: stack !== undefined });
      const asked = await terragrunt.askedPlan();
      if (!asked) {
        const why = 'an exclude block keeps it from running, or an errors block ignores what stopped it';
        throw new CheckFailure('configuration', `Terragrunt did not plan the unit: ${why}.`);
      }
      const mocks = await refuseMocks(terragrunt, rendered, unit, code.text);
      const root = toPlainRoot(this.context, asked, env, textOf(rendered, 'iam_role') !== '');
      return {
        ...root,
        warnings: [...terragrunt.warnings, ...root.warnings, ...mocks],
        code,
        rendered,
        version: terragrunt.version,
      };
    } finally {
      this.inputSecrets = unitSecrets(rendered, await terragrunt.outputs(), code?.text ?? '');
      this.ownSecrets.push(...this.inputSecrets);
      await terragrunt.close();
    }
  }

  private get prepared(): TerraformSession {
    if (!this.plain) throw new Error('The unit is not prepared.');
    return this.plain;
  }

  plan(options?: PlanOptions): Promise<PlanOutcome> {
    return this.prepared.plan(options);
  }

  async generatedCode(): Promise<string> {
    return (await this.plain?.generatedCode()) ?? '';
  }

  show(): Promise<PlanComparison> {
    return this.prepared.show();
  }

  analyse(comparison: PlanComparison, options: AnalyseOptions): Promise<Analysis> {
    return this.prepared.analyse(comparison, options);
  }

  refreshedState(): ReturnType<TerraformSession['refreshedState']> {
    return this.prepared.refreshedState();
  }

  declaredValues(addresses: string[]): Promise<Map<string, Json>> {
    return this.prepared.declaredValues(addresses);
  }

  tracked(comparison: PlanComparison): Promise<Tracked[]> {
    return this.prepared.tracked(comparison);
  }

  statePoint(clouds: Cloud[]): Promise<StatePoint> {
    return this.prepared.statePoint(clouds);
  }

  async files(): ReturnType<EngineSession['files']> {
    return (await this.plain?.files()) ?? {};
  }

  async close(): Promise<void> {
    await this.plain?.close();
  }
}

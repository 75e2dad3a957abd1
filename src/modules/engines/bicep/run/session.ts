import { CheckFailure } from '../../../../domain/errors.js';
import type { Tracked } from '../../../../domain/estate/tracked.js';
import { withOverridden } from '../../../../domain/findings/parameters.js';
import type { Report } from '../../../../domain/findings/report.js';
import { field } from '../../../../domain/json.js';
import type { AnalyseOptions, Analysis } from '../../../../domain/plan/analyse.js';
import { credentialsIn } from '../../../../domain/secrets/collect.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import { Redactor, secretsFoundIn, withoutSecretValues, type KeyedHash } from '../../../../domain/secrets/redactor.js';
import { instant } from '../../../../domain/time.js';
import {
  NO_SECRETS,
  type EarlierChecks,
  type EngineContext,
  type EngineSession,
  type PlanOutcome,
} from '../../../../ports/engine-session.js';
import type { RootNeeds } from '../../../../ports/policy.js';
import type { PreparedRoot } from '../../../../ports/root.js';
import { AzureClients } from '../../../clouds/azure/clients.js';
import { cloudNameOf } from '../../../clouds/azure/endpoints.js';
import { isEvaluated } from '../../../clouds/azure/what-if.js';
import { planVariables } from '../../../clouds/index.js';
import { readDeclarations, secureValues } from '../parameter-types.js';
import { analyseComparison, declaredIn, earlierSecrets, type WhatIfComparison } from '../rules/comparison.js';
import { coverageFall } from '../rules/outcomes.js';
import { WhatIfRedactor } from '../rules/secrets.js';
import { Sides } from '../rules/sides.js';
import { bicepSettings } from '../settings.js';
import { withRegistryModules } from '../source/registry.js';
import { Tracer, type TracedPast } from '../source/tracing.js';
import { Compiler, type Compiled } from './compiler.js';
import { compileInputs, type Inputs } from './inputs.js';
import { deploymentNeeds } from './needs.js';
import { nestedDigests } from './nested.js';
import { readStored, readWhatIf, type StoredWhatIf } from './read-whatif.js';
import { deploymentNameOf, readRoot, requireScope, type BicepRoot } from './root.js';
import { requestWhatIf, whatIfFailure } from './what-if.js';

function blameOverrides(error: unknown): never {
  if (!(error instanceof CheckFailure)) throw error;
  throw new CheckFailure(error.kind, `${error.message} It succeeds without the overrides.`, error.details);
}

/**
 * Compiles a template and runs its what-if. With overrides it also runs one without them, so that they hide no error.
 */
export class BicepSession implements EngineSession {
  readonly secrets: string[] = [];
  parameters: EngineSession['parameters'];
  private readonly compiler: Compiler;
  private readonly clients: AzureClients;
  private fetched = NO_SECRETS;
  private prepared: { root: BicepRoot; inputs: Inputs } | undefined;
  /** The what-if without overrides comes first. */
  private readonly runs: StoredWhatIf[] = [];
  /** The addresses at which the template is ahead of live. `analyse` fills this in. */
  private undeployed: string[] = [];

  constructor(private readonly context: EngineContext) {
    this.compiler = new Compiler(context);
    this.clients = new AzureClients(planVariables(context.environment, context.parentEnv));
    this.secrets.push(...credentialsIn({ ...this.clients.env, ...this.compiler.env }));
  }

  needs(): Promise<RootNeeds> {
    return deploymentNeeds(this.context);
  }

  async prepare(): Promise<PreparedRoot> {
    const { compiler, context, clients, secrets } = this;
    const { environment, checkout } = context;
    const { resourceGroup, managementGroup, parameters, location, validationLevel, deploymentName } =
      bicepSettings.read(environment);
    const subscription = clients.env.ARM_SUBSCRIPTION_ID;
    if (!subscription && !managementGroup)
      throw new CheckFailure('configuration', 'The subscription is not known. Set azure.subscriptionId.');
    const root = await readRoot(checkout, environment);
    this.fetched = await context.fetchSecrets();
    secrets.push(...this.fetched.values);
    Object.assign(compiler.env, this.fetched.variables);
    const { version, warnings } = await compiler.find();
    const inputs = await compileInputs(compiler, root, context, secrets);
    const declarations = readDeclarations(inputs.plain.template);
    this.prepared = { root, inputs };
    const redactor = new Redactor(secrets);
    this.parameters = {
      parameters: Object.entries(inputs.permanent).map(([name, value]) => ({
        name,
        value: secureValues({ [name]: value }, declarations).length ? SENSITIVE : redactor.value(value),
      })),
      overrides: inputs.overrides,
    };
    requireScope(environment, inputs.plain.template, root.template);

    const target = [
      cloudNameOf(clients.env),
      clients.env.ARM_METADATA_HOSTNAME,
      subscription,
      resourceGroup,
      managementGroup,
    ];
    const settings = new Map(managementGroup ? [['management_group', managementGroup]] : []);
    return {
      engineVersion: version,
      warnings,
      declarations,
      noiseFile: root.noiseFile,
      paths: root.paths,
      providers: [],
      modules: [],
      varFiles: [],
      forgotten: [],
      ignoredChanges: [],
      signIn: [{ user: 'deployment', where: root.template, settings }],
      stateKey: JSON.stringify([environment.repo, root.template, root.parameterFile, parameters, ...target]),
      // The compiled form also covers modules from a registry, and whatever a parameter file reads.
      otherInputs: withoutSecretValues(
        JSON.stringify([inputs.plain, target, location, validationLevel, deploymentName]),
        this.fetched.values,
      ),
    };
  }

  async plan(): Promise<PlanOutcome> {
    const { plain, overridden } = this.ready.inputs;
    const first = await this.compare(plain);
    const { verdict, coverage } = overridden ? await this.compare(overridden).catch(blameOverrides) : first;
    const { changes = [] } = readStored(this.plainRun).whatIf;
    const members = changes
      .filter(isEvaluated)
      .map(({ id }) => id)
      .sort();
    return {
      exitCode: verdict === 'clean' ? 0 : 2,
      evaluated: coverage.evaluated,
      hasRemarks: true,
      members: members.join('\n'),
    };
  }

  show(): Promise<WhatIfComparison> {
    return Promise.resolve(readStored(this.plainRun));
  }

  async analyse(
    comparison: WhatIfComparison,
    { keyedHash, otherSecrets = [] }: AnalyseOptions,
    past?: EarlierChecks,
  ): Promise<Analysis> {
    const traced = past && (await this.recall(comparison, past, keyedHash));
    const fallen = traced?.last && coverageFall(traced.last.sides, traced.now);
    const plain = await this.traced(this.plainRun, { keyedHash, otherSecrets }, traced);
    this.undeployed = plain.report.findings
      .filter(({ codeMovedAfter }) => codeMovedAfter !== undefined)
      .map(({ address }) => address);
    const [, overridden] = this.runs;
    const shown = overridden ? await this.traced(overridden, { keyedHash, otherSecrets }) : plain;
    const report = overridden
      ? withOverridden(shown.report, plain.report.findings, this.ready.inputs.overrides)
      : plain.report;
    return {
      ...shown,
      report: {
        ...report,
        ...this.parameters,
        coverage: { ...report.coverage, fallen },
        warnings: [...(fallen ? [fallen] : []), ...report.warnings],
      },
      withoutOverrides: overridden && { findings: plain.report.findings, marks: plain.marks },
    };
  }

  tracked(comparison: WhatIfComparison): Promise<Tracked[]> {
    return Promise.resolve(declaredIn(comparison, this.undeployed));
  }

  files(): ReturnType<EngineSession['files']> {
    const [first] = this.runs;
    const last = this.runs.at(-1);
    const redactor = new Redactor(this.secrets);
    const hidden = last && new WhatIfRedactor(readStored(last).whatIf, this.secrets).result(last.result);
    return Promise.resolve({
      'log.txt': this.compiler.log.map((line) => `${redactor.text(line)}\n`).join(''),
      'plan.json': first && JSON.stringify(first),
      'whatif.json': last && `${JSON.stringify(hidden, null, 2)}\n`,
    });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private get ready(): NonNullable<BicepSession['prepared']> {
    if (!this.prepared) throw new Error('The session is not prepared.');
    return this.prepared;
  }

  private get plainRun(): StoredWhatIf {
    if (!this.runs[0]) throw new Error('No what-if has been run.');
    return this.runs[0];
  }

  /** Runs one what-if, and throws unless that gives a verdict. */
  private async compare(compiled: Compiled): Promise<Report> {
    const { environment, signal, progress } = this.context;
    const { template, allowlist } = this.ready.root;
    progress('waiting for the what-if');
    const name = deploymentNameOf(environment, template);
    const result = await requestWhatIf(this.clients, { ...compiled, environment, name }, signal);
    this.secrets.push(...earlierSecrets(readWhatIf(result, "ARM's answer"), this.secrets));
    // Of the commands' secrets, only those that the answer holds anyway are stored with it.
    const { values } = this.fetched;
    const held = secretsFoundIn(JSON.stringify(result), values);
    const secrets = this.secrets.filter((secret) => held.includes(secret) || !values.includes(secret));
    const options = { allowlist, secrets, now: instant(Date.now()) };
    const run = { result, options, nested: nestedDigests(compiled) };
    this.runs.push(run);
    const { report } = analyseComparison(readStored(run), String);
    if (!report.error) return report;
    const { kind, message, diagnostics } = report.error;
    const error = field(result, 'error');
    throw error ? whatIfFailure(error, message) : new CheckFailure(kind, message, { diagnostics });
  }

  private async recall(
    comparison: WhatIfComparison,
    { history, lastCheck }: EarlierChecks,
    keyedHash: KeyedHash,
  ): Promise<TracedPast> {
    const last = await lastCheck();
    const findings = new Map(last?.findings.map((finding) => [finding.address, finding]));
    return {
      history,
      now: new Sides(comparison, keyedHash),
      last: last && { ...last, findings, sides: new Sides(last.comparison, keyedHash) },
    };
  }

  private async traced(
    { result, options, nested }: StoredWhatIf,
    { keyedHash, otherSecrets = [] }: AnalyseOptions,
    past?: TracedPast,
  ): Promise<Analysis> {
    const { root, inputs } = this.ready;
    const secrets = [...(options.secrets ?? []), ...otherSecrets];
    const analysis = analyseComparison(readStored({ result, nested, options: { ...options, secrets } }), keyedHash);
    const { resourceGroup } = bicepSettings.read(this.context.environment);
    const entry = { ...root, parameters: inputs.permanent, resourceGroup };
    const sources = withRegistryModules(root.sources, root.template, inputs.plain.template);
    const findings = await new Tracer({ ...root, sources }, entry, analysis, past).findings();
    return { ...analysis, report: { ...analysis.report, findings } };
  }
}

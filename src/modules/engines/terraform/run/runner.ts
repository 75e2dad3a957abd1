import { mkdir, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Diagnostic } from '../../../../domain/findings/report.js';
import { mapInstanceKeys } from '../../../../domain/plan/addresses.js';
import { withoutSecretValues, type Redactor } from '../../../../domain/secrets/redactor.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { runSupervised } from '../../../../infra/process/run.js';
import { NO_SECRETS, type FetchedSecrets, type SessionContext } from '../../../../ports/engine-session.js';
import { keepSignInFresh, planVariables } from '../../../clouds/index.js';
import { programName } from '../runbook/command.js';
import { terraformSettings } from '../settings.js';
import type { InitRequest } from './hcp/settings.js';
import type { HcpWorkspace } from './hcp/workspace.js';
import type { RootFolders } from './initialised-root.js';
import { readJsonOutput, readTextOutput, type EngineOutput } from './output.js';
import { takesVariables, TERRAFORM_CLI } from './program.js';
import { withLaunchers, withVerifiedProviders } from './provider-checksums.js';

/**
 * A provider traces every call, with its HTTP bodies, unless it is told not to. The engine then parses those lines and
 * drops them (opentofu/opentofu#2969).
 */
function providerLogsOff(providers: string[]): Variables {
  const own = providers.map((name) => `TF_LOG_PROVIDER_${name.toUpperCase().replaceAll('-', '_')}`);
  return Object.fromEntries(['TF_LOG_SDK', ...own].map((name) => [name, 'off']));
}

/** What a wrapper, such as Terragrunt, adds to a root's settings. It may hold secrets. */
export interface Additions {
  /** Where the search for a version file starts, if the folder that is planned is a copy. */
  directory?: string;
  /** `-var` and `-var-file`, in order, in place of `varFiles`. */
  variableFlags?: string[];
  /** Credentials differ at each check, so they do not count among the plan's inputs. */
  credentials?: Variables;
  /**
   * Secret inputs that the engine will not mark. They are added to the plan's JSON, so that later readers hide them
   * too.
   */
  secrets?: string[];
}

export function initRequestOf(
  { environment, checkout, parentEnv }: Pick<SessionContext, 'environment' | 'checkout' | 'parentEnv'>,
  { variableFlags, credentials }: Additions = {},
): InitRequest {
  const { TF_WORKSPACE, ...env } = planVariables(environment, parentEnv);
  const { workspace, varFiles, backendConfig, backendConfigFiles } = terraformSettings.read(environment);
  return {
    root: resolve(checkout, environment.directory),
    isTofu: environment.engine === 'opentofu',
    env: { ...env, ...credentials },
    workspace: workspace ?? TF_WORKSPACE ?? 'default',
    backendConfig: [...backendConfigFiles, ...Object.entries(backendConfig).map(([key, value]) => `${key}=${value}`)],
    variableFlags: variableFlags ?? varFiles.map((file) => `-var-file=${file}`),
  };
}

/** Runs Terraform or OpenTofu commands in one root, and keeps their output for the log. */
export class EngineRunner {
  readonly folders: RootFolders;
  readonly command: string;
  readonly env: Variables;
  /** The workspace is put into `env` only once the backend has listed it. */
  readonly workspace: string;
  readonly scratch: string;
  /** Holds the last command's standard output. */
  readonly stdoutFile: string;
  readonly request: InitRequest;
  /** Whether a wrapper gave the engine credentials that driftwarden's own clients do not have. */
  readonly hasOwnCredentials: boolean;
  hcp: HcpWorkspace | undefined;
  fetched = NO_SECRETS;
  binary = '';
  version = '';
  skippedInit = false;
  /** The names of the root's providers, once it is initialised. */
  providers: string[] = [];
  private readonly outputs: { title: string; output: EngineOutput }[] = [];

  constructor(
    readonly context: SessionContext,
    additions: Additions = {},
  ) {
    const { environment, checkout, workFolder } = context;
    this.request = initRequestOf(context, additions);
    this.hasOwnCredentials = Object.keys(additions.credentials ?? {}).length > 0;
    const { root, env, workspace } = this.request;
    this.folders = { checkout, root, data: join(workFolder, 'data') };
    this.command = programName(environment.engine);
    this.env = { ...env, TF_DATA_DIR: this.folders.data };
    this.workspace = workspace;
    this.scratch = join(workFolder, 'scratch');
    this.stdoutFile = join(this.scratch, 'stdout');
  }

  addSecrets(fetched: FetchedSecrets): void {
    this.fetched = fetched;
    // A wrapper may have given one of them another value.
    const { env: set } = this.context.environment;
    for (const [name, value] of Object.entries(fetched.variables)) this.env[name] = set[name] ?? value;
  }

  /** The variables for a digest, which must stay the same when a command's secret is rotated. */
  get steadyEnv(): Variables {
    const { variables, values } = this.fetched;
    const steady = (name: string, value: string): string =>
      variables[name] === value ? '' : withoutSecretValues(value, values);
    return Object.fromEntries(Object.entries(this.env).map(([name, value]) => [name, steady(name, value)]));
  }

  /** Adds the root's variables to each command that takes them. */
  async run(
    subcommand: string,
    ownFlags: string[],
    operands: string[] = [],
    { isLogged = true, cwd = this.folders.root, env = this.env } = {},
  ): Promise<{ exitCode: number; output: EngineOutput }> {
    const { signal, lease, progress } = this.context;
    const { stdoutFile, binary } = this;
    const { isTofu, variableFlags } = this.request;
    const flags = [...ownFlags, ...(takesVariables(subcommand, isTofu, this.version) ? variableFlags : [])];
    const stderrFile = join(this.scratch, 'stderr');
    progress(`${this.command} ${subcommand}`);
    await mkdir(this.scratch, { recursive: true, mode: 0o700 });
    await keepSignInFresh(env);
    const options = { env: { ...env, ...providerLogsOff(this.providers) }, cwd, signal, lease, stdoutFile, stderrFile };
    const start = (): Promise<number> =>
      runSupervised({ program: TERRAFORM_CLI, binary, subcommand, flags, operands }, options);
    const withoutHashing = subcommand === 'init' ? withLaunchers : withVerifiedProviders;
    const exitCode = await withoutHashing(cwd, this.folders.data, start);

    // These commands print the raw plan, the raw state or a huge schema, and none belongs in a log.
    const stdout = ['show', 'state pull', 'providers schema'].includes(subcommand)
      ? ''
      : await readFile(stdoutFile, 'utf8');
    const stderr = await readFile(stderrFile, 'utf8');
    const output = flags.includes('-json') ? readJsonOutput(stdout, stderr) : readTextOutput(stdout, stderr);
    if (isLogged) this.outputs.push({ title: `$ ${this.command} ${subcommand}`, output });
    return { exitCode, output };
  }

  /** Adds a line of driftwarden's own to the log. */
  note(title: string): void {
    this.outputs.push({ title, output: readTextOutput() });
  }

  /** Without the plan's masks there is no telling what a warning's detail or a `for_each` key holds, so both are left out. */
  log(redactor: Redactor, knowsMasks: boolean): string {
    const describe = (severity: string, { summary, detail, location }: Diagnostic): string =>
      `${severity}: ${summary}${location ? ` (${location})` : ''}\n${detail}`.trimEnd();
    const lines = this.outputs.flatMap(({ title, output }) => [
      title,
      ...output.lines.map((line) => (knowsMasks ? line : mapInstanceKeys(line, () => '…'))),
      ...output.warnings.map((warning) => describe('Warning', knowsMasks ? warning : { ...warning, detail: '' })),
      ...output.errors.map((error) => describe('Error', error)),
    ]);
    return lines.map((line) => `${redactor.text(line)}\n`).join('');
  }

  clear(): Promise<void> {
    return rm(this.scratch, { recursive: true, force: true });
  }
}

import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CheckFailure } from '../../../domain/errors.js';
import { embeddedJson, type Json } from '../../../domain/json.js';
import { packageFile } from '../../../infra/files/paths.js';
import { readIfPresent } from '../../../infra/files/read.js';
import type { Program } from '../../../infra/process/allowlist.js';
import type { Variables } from '../../../infra/process/environment.js';
import { run, runSupervised, type RunOptions } from '../../../infra/process/run.js';
import { chooseProgram } from '../../../infra/toolchain/choose.js';
import type { SessionContext } from '../../../ports/engine-session.js';
import { findEngine, findPluginCacheLock } from '../terraform/run/engine-binary.js';
import { gateFailure, terragruntFailure } from './failures.js';
import { PLAN_MARK, RECORDS, type AskedPlan, type GateFault, type GateSettings, type Outputs } from './gate.js';
import { TERRAGRUNT_TOOL, terragruntSettings } from './settings.js';

const TERRAGRUNT_OUTPUT = ['--non-interactive', '--no-color', '--log-format=json'];
const TERRAGRUNT_RUN = [...TERRAGRUNT_OUTPUT, '--tf-path=', '--download-dir=', '--no-auto-provider-cache-dir'];
const ONLY_THIS_STACK = '--filter={.} | type=stack';

export const TERRAGRUNT_CLI: Program = {
  name: 'terragrunt',
  stopsAtDashes: true,
  subcommands: {
    '--version': { flags: [] },
    find: { flags: [...TERRAGRUNT_OUTPUT, '--json', '--include', '--reading', '--no-filters-file', '--filter={.}...'] },
    'stack generate': { flags: [...TERRAGRUNT_OUTPUT, '--no-filters-file', ONLY_THIS_STACK] },
    render: { flags: [...TERRAGRUNT_RUN, '--json'] },
    run: { flags: [...TERRAGRUNT_RUN, '--disable-bucket-update'], takesOperands: /^--\nplan\n-out=\w+$/ },
  },
};

export const CACHE = '.terragrunt-cache';

/** Versions before 1.0 create and change a state bucket without being asked. */
const isSupported = (version: string): boolean => !/^0?(?:\.|$)/.test(version);

async function versionOf(binary: string, options: RunOptions): Promise<string> {
  const { stdout } = await run({ program: TERRAGRUNT_CLI, binary, subcommand: '--version' }, options);
  return /^terragrunt version v?(\S+)/m.exec(stdout)?.[1] ?? '';
}

/**
 * Runs Terragrunt with the gate in place of its engine, so that it prepares a unit and evaluates its settings, but
 * plans nothing.
 */
export class Terragrunt {
  version = '';
  warnings: string[] = [];
  private binary = '';
  private readonly folder: string;
  private readonly bin: string;

  constructor(
    private readonly context: SessionContext,
    private readonly unit: string,
    private readonly env: Variables,
  ) {
    this.folder = join(context.workFolder, 'terragrunt');
    this.bin = join(this.folder, RECORDS.bin);
  }

  async open(): Promise<void> {
    const { environment, signal } = this.context;
    const { engine, binary, version: pinned } = terragruntSettings.read(environment).terragrunt;
    const options = { env: this.env, cwd: this.unit, signal };
    const chosen = await chooseProgram(this.context, {
      tool: TERRAGRUNT_TOOL,
      binary,
      version: pinned,
      keyPrefix: 'terragrunt.',
      searchPath: this.env.PATH,
      versionOf: (path) => versionOf(path, options),
      supports: isSupported,
    });
    this.binary = chosen.path;
    this.version = chosen.version;
    this.warnings = chosen.warnings;
    if (!isSupported(this.version))
      throw new CheckFailure('configuration', `${this.binary} is not Terragrunt 1.0 or later. Install that.`);
    if (pinned && pinned !== this.version)
      throw new CheckFailure(
        'pin',
        `The configuration pins terragrunt ${pinned}, but ${this.binary} is ${this.version}.`,
      );

    const found = await findEngine({ ...this.context, environment: { ...environment, engine } }, options);
    const version = `${engine === 'opentofu' ? 'OpenTofu' : 'Terraform'} v${found.version}`;
    const pluginCacheLock = await findPluginCacheLock(this.env, this.context.workFolder);
    const settings: GateSettings = { folder: this.folder, binary: found.path, version, pluginCacheLock };
    const gate = JSON.stringify(pathToFileURL(packageFile('dist/modules/engines/terragrunt/gate.js')));
    // Not a shell script: a shell drops variables such as TF_VAR_my-input.
    const script = `#!${process.execPath}\nimport(${gate}).then(({ openGate }) => openGate(${JSON.stringify(settings)}));\n`;
    await this.close();
    await mkdir(this.bin, { recursive: true, mode: 0o700 });
    for (const name of ['terraform', 'tofu']) await writeFile(join(this.bin, name), script, { mode: 0o700 });
  }

  /** Lists the unit and all its direct and indirect dependencies, with the files that they read. */
  find(folder = this.unit): Promise<Json> {
    return this.json('find', ['--json', '--include', '--reading', '--no-filters-file', '--filter={.}...'], folder);
  }

  /** Copies the units and the nested stacks of one stack file into place. */
  async generateStack(folder: string): Promise<void> {
    const failure = await this.run('stack generate', ['--no-filters-file', ONLY_THIS_STACK], [], folder);
    if (failure) throw failure;
  }

  /** The unit's configuration, with its includes merged and its expressions worked out. Raw. */
  render(): Promise<Json> {
    return this.json('render', ['--json', ...this.runFlags]);
  }

  /** Renders a configuration that driftwarden wrote. */
  async renderText(text: string): Promise<Json> {
    const folder = join(this.folder, 'probe');
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, 'terragrunt.hcl'), text);
    return this.json('render', ['--json', ...this.runFlags], folder);
  }

  /** The plan that Terragrunt tries to start. Undefined if Terragrunt succeeds without trying to. */
  async askedPlan(): Promise<AskedPlan | undefined> {
    const failure = await this.run('run', [...this.runFlags, '--disable-bucket-update'], ['--', 'plan', PLAN_MARK]);
    const asked = await this.record<AskedPlan>(RECORDS.plan);
    if (!asked && failure) throw failure;
    return asked;
  }

  /** The outputs of each dependency that has been read so far, secrets included. */
  async outputs(): Promise<Outputs[]> {
    const names = (await readdir(this.folder).catch(() => [])).filter((name) => name.startsWith(RECORDS.outputs));
    return Promise.all(names.map(async (name) => (await this.record<Outputs>(name)) ?? {}));
  }

  close(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  private get runFlags(): string[] {
    const cache = join(this.context.checkout, CACHE);
    return [`--tf-path=${join(this.bin, 'tofu')}`, `--download-dir=${cache}`, '--no-auto-provider-cache-dir'];
  }

  private async record<T>(name: string): Promise<T | undefined> {
    const bytes = await readIfPresent(join(this.folder, name));
    return bytes && (JSON.parse(bytes.toString()) as T);
  }

  private async json(subcommand: string, flags: string[], cwd = this.unit): Promise<Json> {
    const failure = await this.run(subcommand, flags, [], cwd);
    if (failure) throw failure;
    // What a `run_cmd` prints comes first.
    const stdout = await readFile(join(this.folder, 'stdout'), 'utf8');
    const json = embeddedJson(stdout.slice(stdout.lastIndexOf(subcommand === 'find' ? '[\n  {' : '{"dependencies":')));
    if (json === undefined)
      throw new CheckFailure('configuration', `terragrunt ${subcommand} printed nothing that driftwarden can read.`);
    return json;
  }

  private async run(
    subcommand: string,
    flags: string[],
    operands: string[],
    cwd = this.unit,
  ): Promise<CheckFailure | undefined> {
    const { signal, lease, progress, checkout } = this.context;
    const stdoutFile = join(this.folder, 'stdout');
    const stderrFile = join(this.folder, 'stderr');
    const env = { ...this.env, PATH: [this.bin, this.env.PATH].join(delimiter) };
    progress(`terragrunt ${subcommand}`);
    const exitCode = await runSupervised(
      { program: TERRAGRUNT_CLI, binary: this.binary, subcommand, flags: [...flags, ...TERRAGRUNT_OUTPUT], operands },
      { env, cwd, signal, lease, stdoutFile, stderrFile },
    );
    const fault = await this.record<GateFault>(RECORDS.fault);
    if (fault) throw gateFailure(fault);
    if (exitCode === 0) return undefined;
    return terragruntFailure(subcommand, await readFile(stderrFile, 'utf8'), checkout);
  }
}

import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { AzureCloud } from '../../sandbox/azure/cloud.js';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { MODULES } from '../hand-edits/estate.js';
import { keepProvider, type KeptProvider } from './provider.js';
import { filesOf, type Deployed, type Scenario } from './scenario.js';

/** The repositories call the public modules from here, and git is told that it is a local repository. */
const MODULE_HOST = 'https://modules.example.com/aws.git';

const LOCAL_BACKEND = 'terraform {\n  backend "local" {}\n}\n';

export type Side = 'prod' | 'staging';

interface Running {
  cloud: AwsCloud | AzureCloud;
  provider: KeptProvider;
}

export const hashOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

function typesIn(folder: string): string[] {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.tf'));
  return files.flatMap(
    (file) => readFileSync(join(folder, file), 'utf8').match(/(?<=^(?:resource|data) ")\w+/gm) ?? [],
  );
}

/** A scenario's clone, states and plans, in a folder that can be kept. Its cloud starts when a command needs it. */
export class Site {
  readonly folder: string;
  readonly repository: Repository;
  private readonly machine = createMachine();
  private running: Promise<Running> | undefined;

  constructor(
    readonly scenario: Scenario,
    parent: string | undefined,
  ) {
    const files = { ...filesOf(scenario), [join(scenario.settings.directory, 'backend.tf')]: LOCAL_BACKEND };
    const stamp = hashOf([files, scenario.edits.map(({ name, addresses }) => [name, addresses])]);
    this.folder = join(parent ?? this.machine.folder, `${scenario.name}-${stamp}`);
    rmSync(join(this.folder, 'checkout'), { recursive: true, force: true });
    mkdirSync(this.folder, { recursive: true });
    this.repository = new Repository({ ...this.machine, folder: this.folder }, 'checkout');
    this.repository.commit(files);
  }

  get sides(): Side[] {
    return this.scenario.twin ? ['prod', 'staging'] : ['prod'];
  }

  async cloud(): Promise<Running['cloud']> {
    return (await this.start()).cloud;
  }

  /** Where the product's own `init` would put its downloads, which is beside the clone. */
  dataOf(side: Side): string {
    return join(this.folder, side === 'prod' ? 'data' : `data-${side}`);
  }

  async init(side: Side): Promise<void> {
    const host = join(this.machine.folder, 'modules');
    if (this.scenario.group === 'public modules' && side === 'prod') {
      const modules = new Repository(this.machine, 'modules');
      const files = readdirSync(MODULES, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.tf'));
      for (const file of files) cpSync(join(MODULES, file), join(host, file));
      modules.commit({});
      modules.git('tag', 'v1');
      modules.git('config', '--global', `url.file://${host}.insteadOf`, MODULE_HOST);
    }
    await this.run(side, 'init', '-input=false', '-no-color');
  }

  /** `plan` or `apply`, with the side's state and variables. */
  change(side: Side, subcommand: 'plan' | 'apply', ...flags: string[]): Promise<string> {
    const varFiles = this.settingsOf(side).varFiles.map((file) => `-var-file=${file}`);
    const state = `-state=${join(this.folder, side)}.tfstate`;
    return this.run(side, subcommand, '-input=false', '-no-color', '-parallelism=30', state, ...varFiles, ...flags);
  }

  async planJson(side: Side, ...flags: string[]): Promise<string> {
    const file = join(this.machine.folder, 'plan');
    await this.change(side, 'plan', `-out=${file}`, ...flags);
    return this.run(side, 'show', '-json', file);
  }

  async run(side: Side, ...args: string[]): Promise<string> {
    const { provider } = await this.start();
    const options = {
      cwd: join(this.repository.folder, this.settingsOf(side).directory),
      env: { ...this.machine.env, ...provider.env, TF_DATA_DIR: this.dataOf(side) },
      maxBuffer: Infinity,
    };
    const engine = this.scenario.settings.engine === 'opentofu' ? 'tofu' : 'terraform';
    return (await promisify(execFile)(engine, args, options)).stdout;
  }

  async close(): Promise<void> {
    const running = await this.running;
    await running?.provider.stop();
    await running?.cloud.stop();
    rmSync(this.machine.folder, { recursive: true, force: true });
  }

  private settingsOf(side: Side): Deployed {
    return (side === 'staging' && this.scenario.twin) || this.scenario.settings;
  }

  private start(): Promise<Running> {
    this.running ??= (async () => {
      const { folder, env } = this.machine;
      const isAzure = this.scenario.cloud === 'azure';
      const cloud = await (isAzure ? AzureCloud.start(folder) : AwsCloud.start(folder));
      const code = [this.repository.folder, ...(this.scenario.group === 'public modules' ? [MODULES] : [])];
      const launch = { folder, env: { ...env, ...cloud.variables('pipeline') } };
      return {
        cloud,
        provider: await keepProvider(isAzure ? 'azurerm' : 'aws', new Set(code.flatMap(typesIn)), launch),
      };
    })();
    return this.running;
  }
}

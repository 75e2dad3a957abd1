import { execFile, execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { withLock } from '../src/infra/files/locks.js';
import {
  findManager,
  install,
  installFolder,
  isInstalled,
  NO_MANAGER,
  TEMPORAL_CLI,
  type Tool,
} from '../src/infra/toolchain/conda.js';

export const TOOLS = {
  temporal: TEMPORAL_CLI,
  terraform: ['terraform=1.15.5'],
  tofu: ['opentofu=1.11.5'],
  terragrunt: ['terragrunt=1.0.6'],
  bicep: ['bicep=0.29.47'],
  awsProvider: ['terraform-provider-aws=6.46.0'],
  azurermProvider: ['terraform-provider-azurerm=4.74.0'],
  localProvider: ['terraform-provider-local=2.9.0'],
  postgres: ['postgresql=18.6'],
  /** EventBridge's rules need jsonpath-ng to send to their targets. */
  moto_server: ['moto=5.1.22', 'flask', 'flask-cors', 'jsonpath-ng=1.8.0'],
  mitmdump: ['mitmproxy=12.2.1'],
  'docker-compose': ['docker-compose=5.5.1'],
  /** The current LTS line, which the image has too. */
  node: ['nodejs=26.10.0'],
  tini: ['tini=0.19.0'],
  helm: ['kubernetes-helm=4.2.0'],
  'kube-apiserver': ['kubernetes-server=1.34.3'],
  etcd: ['etcd=3.4.16'],
  conda: ['conda=26.7.3'],
  mamba: ['mamba=2.9.0'],
  pixi: ['pixi=0.69.0'],
  mise: ['mise=2026.4.3'],
  olderTerraform: ['terraform=1.9.8'],
  asyncssh: ['asyncssh=2.24.0'],
  vault: ['vault=2.0.1'],
  gitea: ['gitea=1.25.5'],
  aws: ['awscli=2.36.47'],
  nginx: ['nginx=1.31.1'],
  actionlint: ['actionlint=1.7.12'],
  'check-jsonschema': ['check-jsonschema=0.35.0'],
} satisfies Record<string, Tool>;

export type ToolName = keyof typeof TOOLS;

/** Only the tests in test/long need these. */
export const SLOW_TOOLS: ToolName[] = [
  'postgres',
  'mitmdump',
  'node',
  'tini',
  'kube-apiserver',
  'etcd',
  'conda',
  'mamba',
  'pixi',
  'mise',
  'olderTerraform',
  'asyncssh',
  'vault',
  'gitea',
  'aws',
  'nginx',
  'actionlint',
  'check-jsonschema',
];

const isProvider = (name: ToolName): boolean => name.endsWith('Provider');

/** The user's own copy, which stands in for the pinned program on a machine that has nothing to install that with. */
export function findOwnCopy(name: ToolName): string | undefined {
  if (isInstalled(TOOLS[name]) || findManager()) return undefined;
  return which.sync(name, { nothrow: true }) ?? undefined;
}

/** Has Terraform fetch a provider, from the registry or the user's own mirror, to where conda-forge would put it. */
async function fetchProvider(name: ToolName, signal?: AbortSignal): Promise<void> {
  const prefix = installFolder(TOOLS[name]);
  const plugins = join(prefix, 'plugins');
  const root = join(prefix, 'root');
  const type = name.replace('Provider', '');
  await mkdir(prefix, { recursive: true });
  await withLock(prefix, signal, async () => {
    if (existsSync(plugins)) return;
    console.error(`Fetching the ${type} provider ${versionOf(name)} with terraform init (first run only)`);
    await rm(root, { recursive: true, force: true });
    await mkdir(root);
    const providers = { [type]: { source: `hashicorp/${type}`, version: versionOf(name) } };
    await writeFile(join(root, 'main.tf.json'), JSON.stringify({ terraform: { required_providers: providers } }));
    const env = { ...process.env, TF_DATA_DIR: join(root, 'data'), CHECKPOINT_DISABLE: '1' };
    await promisify(execFile)(binary('terraform'), ['init', '-input=false', '-no-color'], { cwd: root, env, signal });
    await rename(join(root, 'data/providers'), plugins);
  });
}

export async function installTools(names: ToolName[], signal?: AbortSignal): Promise<void> {
  const wanted = names.filter((name) => !isInstalled(TOOLS[name]));
  if (findManager()) {
    for (const name of wanted) await install(TOOLS[name], console.error, signal);
    return;
  }
  const programs = wanted.filter((name) => !isProvider(name));
  const missing = programs.filter((name) => !findOwnCopy(name));
  if (missing.length)
    throw new Error(
      `These programs are not on PATH: ${missing.join(', ')}.\nInstall them, or a package manager: ${NO_MANAGER}`,
    );
  for (const name of programs) console.error(`Using ${binary(name)} in place of ${TOOLS[name][0]}`);
  for (const name of wanted.filter(isProvider)) await fetchProvider(name, signal);
}

export function binFolder(name: ToolName): string {
  const own = findOwnCopy(name);
  return own ? dirname(own) : join(installFolder(TOOLS[name]), 'bin');
}

export function binary(name: ToolName): string {
  return join(binFolder(name), name);
}

/** The pinned version, or that of the user's own engine. */
export function versionOf(name: ToolName): string {
  const engine = (name === 'terraform' || name === 'tofu') && findOwnCopy(name);
  if (!engine) return TOOLS[name][0].split('=')[1] ?? '';
  const env = { ...process.env, CHECKPOINT_DISABLE: '1' };
  const printed = execFileSync(engine, ['version', '-json'], { env, encoding: 'utf8' });
  return (JSON.parse(printed) as { terraform_version: string }).terraform_version;
}

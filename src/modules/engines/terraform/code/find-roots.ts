import { basename, dirname, join, relative, resolve } from 'node:path';
import { groupBy } from '../../../../domain/lists.js';
import { blocksOf, type Block, type Body } from '../../../../infra/hcl/syntax.js';
import { literalsOf } from '../../../../infra/hcl/walk.js';
import { findVersionRequest } from '../../../../infra/toolchain/version-files.js';
import { LOCK_FILE } from '../run/lock-file.js';
import { CODE_FILE, readModule, readText, VAR_FILE } from './module-files.js';
import { engineTool } from './root-inputs.js';

export interface FoundBackend {
  /** `cloud` for a `cloud` block. */
  type: string;
  block: Block;
  /** `init` has to be given more settings, or the block has none. */
  isPartial: boolean;
  hasOneWorkspace: boolean;
  /** Its workspaces may have any names. */
  selectsByTags: boolean;
}

export interface FoundRoot {
  directory: string;
  engine: 'terraform' | 'opentofu';
  /** The one version that `required_version` allows. */
  version?: string;
  /** The file whose version a check follows. */
  versionFile?: string;
  backend?: FoundBackend;
  body: Body;
  /** From the top of the repository, with main.tf first. */
  codeFiles: string[];
  /** Whether each variable is required, by its name. */
  variables: Map<string, boolean>;
  /** Variable files that the engine does not load by itself. */
  varFiles: string[];
}

/** The settings without which a backend has no state. Those that usually come from a variable are left out. */
const REQUIRED_SETTINGS: Partial<Record<string, string[]>> = {
  s3: ['bucket', 'key'],
  azurerm: ['storage_account_name', 'container_name', 'key'],
  gcs: ['bucket'],
  oss: ['bucket'],
  cos: ['bucket'],
  consul: ['path'],
  http: ['address'],
  kubernetes: ['secret_suffix'],
  remote: ['organization'],
};

export function missingSettings({ type, block }: Pick<FoundBackend, 'type' | 'block'>): string[] {
  return (REQUIRED_SETTINGS[type] ?? []).filter((name) => (block.attributes.get(name)?.text ?? '""') === '""');
}

function backendIn(body: Body): FoundBackend | undefined {
  const [block] = [...blocksOf(body, 'terraform', 'backend'), ...blocksOf(body, 'terraform', 'cloud')];
  if (!block) return undefined;
  const type = block.labels[0] ?? block.type;
  const selectsBy = (name: string): boolean =>
    blocksOf(block, 'workspaces').some(({ attributes }) => attributes.has(name));
  return {
    type,
    block,
    isPartial: type !== 'cloud' && (block.attributes.size === 0 || missingSettings({ type, block }).length > 0),
    hasOneWorkspace: type === 'http' || selectsBy('name'),
    selectsByTags: selectsBy('tags'),
  };
}

export const NOT_DEPLOYED = /(?:^|\/)(?:\.terraform|\.terragrunt-cache|\.driftwarden|node_modules)\//;
const USUALLY_NOT_A_ROOT = /(?:^|\/)(?:modules?|examples?|tests?|fixtures?)(?:\/|$)/;

/**
 * A folder is a root if it has a backend, or if no other folder calls it as a module. `files` are relative to `top`.
 */
export async function findRoots(top: string, files: string[]): Promise<FoundRoot[]> {
  const candidates = files.filter((file) => !NOT_DEPLOYED.test(file));
  const called = new Set<string>();
  const roots: FoundRoot[] = [];
  for (const [directory, code] of groupBy(
    candidates.filter((file) => CODE_FILE.test(file)),
    dirname,
  )) {
    const folder = join(top, directory);
    const body = await readModule(folder).catch(() => undefined);
    if (!body) continue;
    const sources = blocksOf(body, 'module').flatMap((call) => literalsOf(call, 'source'));
    for (const source of sources.filter((source) => source.startsWith('.')))
      called.add(relative(top, resolve(folder, source)) || '.');

    const lockFile = await readText(join(folder, LOCK_FILE));
    const forTerraform = await findVersionRequest(top, directory, engineTool('terraform'));
    const forTofu = await findVersionRequest(top, directory, engineTool('opentofu'));
    // A file that installs both engines does not say which one this root uses.
    const asksForTofu = forTofu !== undefined && forTofu.file !== forTerraform?.file;
    const isTofu = asksForTofu || lockFile.includes('tofu init') || code.some((file) => /\.tofu/.test(file));
    const required = blocksOf(body, 'terraform').flatMap((block) => literalsOf(block, 'required_version'));
    roots.push({
      directory,
      engine: isTofu ? 'opentofu' : 'terraform',
      version: required.map((version) => /^(?:=\s*|v)?(\d+\.\d+\.\d+)$/.exec(version)?.[1]).find(Boolean),
      versionFile: (isTofu ? forTofu : forTerraform)?.file,
      backend: backendIn(body),
      body,
      codeFiles: code.toSorted((a, b) => Number(basename(b) === 'main.tf') - Number(basename(a) === 'main.tf')),
      variables: new Map(
        blocksOf(body, 'variable').map(({ labels, attributes }) => [labels.join(), !attributes.has('default')]),
      ),
      varFiles: candidates
        .filter((file) => VAR_FILE.test(file) && !/(?:\.auto|(?:^|\/)terraform)\.tfvars/.test(file))
        .map((file) => relative(directory, file))
        .filter((file) => !file.startsWith('..')),
    });
  }
  return roots.filter(
    ({ directory, backend }) => backend !== undefined || !(called.has(directory) || USUALLY_NOT_A_ROOT.test(directory)),
  );
}

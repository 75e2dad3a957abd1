import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { blocksOf, type Attribute, type Block, type Body } from '../../../../infra/hcl/parse.js';
import { withSyntaxTree } from '../../../../infra/hcl/syntax.js';
import { cliConfigFiles } from './engine-binary.js';
import { modulesOf } from './initialised-root.js';
import { LOCK_FILE, readLockFile } from './lock-file.js';
import { bodyOfText, CODE_FILE, filesIn } from '../code/module-files.js';
import type { EngineRunner } from './runner.js';
import { terraformSettings } from '../settings.js';

const TEST_FILE = /\.(?:tf|tofu)test\.(?:hcl|json)$/;
const LOCAL_SOURCE = /^\.\.?[\\/]/;
const REGISTRY_SOURCE = /^(?!github\.com\/|bitbucket\.org\/)(?:[\w.:-]+\/)?[\w-]+\/[\w-]+\/\w+(?:\/\/[^?]*)?$/;
const GIT_COMMIT_SOURCE = /^(?:git::|git@|github\.com\/|bitbucket\.org\/).*[?&]ref=[0-9a-f]{40}(?:&|$)/;
const EXACT_VERSION = /^=?\s*v?\d+\.\d+\.\d+(?:-[\w.-]+)?$/;
const USES_A_PROVIDER = ['resource', 'data', 'ephemeral', 'action'];

function plainText({ text }: Attribute): string | undefined {
  return /^"([^"\\{]*)"$/.exec(text)?.[1];
}

/** A tag cannot be told from a branch, and either can move. */
export function isPinned({ attributes }: Block): boolean {
  const [source, version] = [attributes.get('source'), attributes.get('version')];
  if (version && !EXACT_VERSION.test(plainText(version) ?? '')) return false;
  if (!source) return true;
  const address = plainText(source) ?? '';
  return LOCAL_SOURCE.test(address) || (version ? REGISTRY_SOURCE : GIT_COMMIT_SOURCE).test(address);
}

/** A body without its layout. */
function contentOf({ attributes, blocks }: Body): unknown {
  return [
    [...attributes].map(([name, { text }]) => [name, text]),
    blocks.map((block) => [block.type, block.labels, contentOf(block)]),
  ];
}

/** OpenTofu works out variables, locals and functions in a backend, and those may read anything. */
function isComputed({ attributes, blocks }: Body): boolean {
  const computes = ({ text }: Attribute): boolean =>
    /[$%]\{/.test(text) || /\w[.(]/.test(text.replace(/"(?:[^"\\]|\\.)*"/g, ''));
  return [...attributes.values()].some(computes) || blocks.some(isComputed);
}

/** The sources of the providers that a module declares or implies. */
function providersOf(module: Body): string[] {
  const declared = new Map(
    blocksOf(module, 'terraform', 'required_providers').flatMap(({ attributes }) =>
      [...attributes].map(([name, { text }]) => [name, /\bsource"?\s*[=:]\s*"([^"]*)"/.exec(text)?.[1] ?? name]),
    ),
  );
  const named = [...module.blocks, ...blocksOf(module, 'check', 'data')].flatMap(({ type, labels, attributes }) => {
    if (type === 'provider') return labels;
    const chosen = attributes.get('provider')?.text;
    if (USES_A_PROVIDER.includes(type)) return /[\w-]+/.exec(chosen ?? '') ?? labels[0]?.split('_')[0] ?? [];
    if (type !== 'import') return [];
    return /[\w-]+/.exec(chosen ?? '') ?? /^"?(?!module\.)([^_.]+)/.exec(attributes.get('to')?.text ?? '')?.[1] ?? [];
  });
  const implied = named.filter((name) => name !== 'terraform' && !declared.has(name));
  return [...declared.values(), ...implied];
}

async function textsOf(paths: string[]): Promise<(string | undefined)[][]> {
  return Promise.all(paths.map(async (path) => [path, (await readIfPresent(path))?.toString('base64')]));
}

async function readFolder(folder: string): Promise<{ module: Body; inputs: unknown[] }> {
  const module: Body = { attributes: new Map(), blocks: [] };
  const inputs: unknown[] = [];
  for (const file of await filesIn(folder, CODE_FILE)) {
    const text = decode(await readFile(file));
    const body = await bodyOfText(text, file);
    module.blocks.push(...body.blocks);
    const calls = blocksOf(body, 'module').map(({ labels, attributes }) => [
      labels,
      attributes.get('source')?.text,
      attributes.get('version')?.text,
    ]);
    const constraints = blocksOf(body, 'provider').flatMap(({ attributes }) => attributes.get('version')?.text ?? []);
    const read = [...blocksOf(body, 'terraform').map(contentOf), ...calls, ...constraints];
    // JSON does not say which keys are blocks, and a syntax error may hide one, so all of such a file counts.
    if (file.endsWith('.json') || (await withSyntaxTree(text, ({ hasError }) => hasError))) inputs.push([file, text]);
    else if (read.length) inputs.push([file, read]);
  }
  return { module, inputs };
}

/**
 * All that `init` reads, or undefined if it may do something else with the same inputs. The modules are those that the
 * last `init` found: a change to their list is a change to a call in one of them. Raw.
 */
export async function initInputs({ context, folders, env, binary, version }: EngineRunner): Promise<unknown> {
  const { root } = folders;
  const moduleFolders = unique((await modulesOf(folders)).map(({ folder }) => folder));
  const code = await Promise.all(moduleFolders.map(readFolder));
  const modules = code.map(({ module }) => module);
  const backends = modules.flatMap((module) =>
    ['backend', 'cloud'].flatMap((type) => blocksOf(module, 'terraform', type)),
  );
  if (backends.some(isComputed) || !modules.flatMap((module) => blocksOf(module, 'module')).every(isPinned))
    return undefined;

  const providers = unique(modules.flatMap(providersOf)).sort();
  const names = providers.map((source) => basename(source).toLowerCase());
  // A provider that only the state needs must leave the lock file when its last resource goes.
  if ([...((await readLockFile(root))?.keys() ?? [])].some((address) => !names.includes(basename(address))))
    return undefined;

  const { backendConfig, backendConfigFiles } = terraformSettings.read(context.environment);
  const tests = [root, join(root, 'tests')].map((folder) => filesIn(folder, TEST_FILE).catch(() => []));
  const files = await textsOf([
    ...[LOCK_FILE, ...backendConfigFiles].map((file) => resolve(root, file)),
    ...(await Promise.all(tests)).flat(),
    ...cliConfigFiles(env),
  ]);
  const hasStateToMigrate = backends.length > 0 && existsSync(join(root, 'terraform.tfstate'));
  const variables = Object.entries({ ...env, TF_WORKSPACE: undefined }).sort();
  return [
    binary,
    version,
    code.map(({ inputs }) => inputs),
    providers,
    backendConfig,
    files,
    hasStateToMigrate,
    variables,
  ];
}

import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { readIfPresent } from '../../../../infra/files/read.js';
import { blocksOf, constantOf, stringOf, type Block, type Body } from '../../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn } from '../../../../infra/hcl/walk.js';
import { asOneBody, filesIn, localModulePath, providersOf, readCodeFiles } from '../code/module-files.js';
import { terraformSettings } from '../settings.js';
import { cliConfigFiles } from './engine-binary.js';
import { readInstalledModules } from './initialised-root.js';
import { LOCK_FILE, readLockFile } from './lock-file.js';
import type { EngineRunner } from './runner.js';

const TEST_FILE = /\.(?:tf|tofu)test\.(?:hcl|json)$/;
const REGISTRY_SOURCE = /^(?!github\.com\/|bitbucket\.org\/)(?:[\w.:-]+\/)?[\w-]+\/[\w-]+\/\w+(?:\/\/[^?]*)?$/;
const GIT_COMMIT_SOURCE = /^(?:git::|git@|github\.com\/|bitbucket\.org\/).*[?&]ref=[0-9a-f]{40}(?:&|$)/;
const EXACT_VERSION = /^=?\s*v?\d+\.\d+\.\d+(?:-[\w.-]+)?$/;

/**
 * Whether a module call always installs the same code. A git tag does not count: it looks like a branch, and can move
 * too.
 */
export function isPinned(call: Block): boolean {
  const hasVersion = call.attributes.has('version');
  if (hasVersion && !EXACT_VERSION.test(stringOf(call, 'version') ?? '')) return false;
  if (!call.attributes.has('source') || localModulePath(call)) return true;
  return (hasVersion ? REGISTRY_SOURCE : GIT_COMMIT_SOURCE).test(stringOf(call, 'source') ?? '');
}

/** A body's content, without its layout and comments. */
function contentOf({ attributes, blocks }: Body): unknown {
  return [
    [...attributes].map(([name, { text }]) => [name, text]),
    blocks.map((block) => [block.type, block.labels, contentOf(block)]),
  ];
}

/** OpenTofu evaluates variables, locals and functions in a backend block, and those may read anything. */
function isComputed(backend: Block): boolean {
  return expressionsIn(backend)
    .flatMap(descendantsOf)
    .some((part) => part.kind !== 'tuple' && part.kind !== 'object' && constantOf(part) === undefined);
}

async function textsOf(paths: string[]): Promise<(string | undefined)[][]> {
  return Promise.all(paths.map(async (path) => [path, (await readIfPresent(path))?.toString('base64')]));
}

async function readFolder(folder: string): Promise<{ module: Body; inputs: unknown[] }> {
  const files = await readCodeFiles(folder);
  const inputs: unknown[] = [];
  for (const body of files) {
    const { path: file, text } = body.source;
    const calls = blocksOf(body, 'module').map(({ labels, attributes }) => [
      labels,
      attributes.get('source')?.text,
      attributes.get('version')?.text,
    ]);
    const constraints = blocksOf(body, 'provider').flatMap(({ attributes }) => attributes.get('version')?.text ?? []);
    const read = [...blocksOf(body, 'terraform').map(contentOf), ...calls, ...constraints];
    // JSON does not say which keys are blocks, and a syntax error may hide one, so all of such a file counts.
    if (body.dialect === 'json' || body.hasError) inputs.push([file, text]);
    else if (read.length) inputs.push([file, read]);
  }
  return { module: asOneBody(files), inputs };
}

/**
 * Everything that `init` reads, secrets included. It is undefined if the same inputs could give another result. The
 * modules are those that the last `init` found, which is enough: the list changes only if a call in one of them does.
 */
export async function initInputs({
  context,
  folders,
  env,
  steadyEnv,
  binary,
  version,
}: EngineRunner): Promise<unknown> {
  const { root } = folders;
  const moduleFolders = unique((await readInstalledModules(folders)).map(({ folder }) => folder));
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
  const variables = Object.entries({ ...steadyEnv, TF_WORKSPACE: undefined }).sort();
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

import { basename, dirname, join, relative, resolve } from 'node:path';
import { groupBy, unique } from '../../../../domain/lists.js';
import { blocksOf, constantOf, textAt, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn, nameAfter } from '../../../../infra/hcl/walk.js';
import type { DiscoveredRoot } from '../../../../ports/engine.js';
import type { Environment } from '../../../../ports/environment.js';
import type { RootContents } from '../../../../ports/root.js';
import { terraformSettings } from '../settings.js';
import { findRoots, NOT_DEPLOYED, type FoundRoot } from './find-roots.js';
import { evaluateRoot } from './model/evaluated-root.js';
import { Planned } from './model/planned.js';
import { Code } from './model/repository-code.js';
import { memberOf, scalarOf } from './model/value.js';
import {
  automaticVarFiles,
  CODE_FILE,
  modulesCalledFrom,
  providerUsedBy,
  readModule,
  readText,
  requiredProviders,
} from './module-files.js';
import { findRootFiles, foldersAbove, type RootFiles } from './root-files.js';
import { findVariants, stateOf, type Variant, type WorkspaceSigns } from './variants.js';

const SCRIPT = /(?:\.(?:sh|ps1|mk|ya?ml)|(?:^|\/)(?:Makefile|Jenkinsfile|[Jj]ustfile|README(?:\.md)?))$/;
const SELECTS_WORKSPACE = /\b(?:terraform|tofu)\b.* workspace (?:select|new)\b|\bTF_WORKSPACE\b/;
const COMMITTED_WORKSPACE = /^terraform\.tfstate\.d\/([^/]+)\/terraform\.tfstate$/;

const isWorkspace = (expression: Expression | undefined): boolean =>
  expression !== undefined && /^(?:terraform|tofu)\.workspace$/.test(textAt(expression));

/** Beside backend files, code that asks this is applied in the default workspace, and has others only for trials. */
const asksIfDefault = (expression: Expression): boolean =>
  expression.kind === 'operation' &&
  expression.operands.some(isWorkspace) &&
  expression.operands.some((operand) => constantOf(operand) === 'default');

/** The keys of `local.sizes` in `local.sizes[terraform.workspace]` or in a `lookup` of the same. */
function keysLookedUp(body: Body, expressions: Expression[]): string[] {
  const maps = expressions.flatMap((expression) => {
    if (expression.kind === 'index' && isWorkspace(expression.key)) return [expression.target];
    const isLookup = expression.kind === 'call' && expression.name === 'lookup' && isWorkspace(expression.items[1]);
    return isLookup ? expression.items.slice(0, 1) : [];
  });
  const definitions = maps.flatMap((map) => [
    map,
    ...blocksOf(body, 'locals').map(({ attributes }) => attributes.get(nameAfter('local', map) ?? '')?.value),
    ...blocksOf(body, 'variable')
      .filter(({ labels }) => labels[0] === nameAfter('var', map))
      .map(({ attributes }) => attributes.get('default')?.value),
  ]);
  const entries = definitions.flatMap((map) => (map?.kind === 'object' ? map.entries : []));
  return unique(entries.map(({ key }) => constantOf(key)).filter((key) => typeof key === 'string'));
}

function workspaceSigns(root: FoundRoot, own: RootFiles, below: string[], isInScripts: boolean): WorkspaceSigns {
  const expressions = expressionsIn(root.body).flatMap(descendantsOf);
  const named = below.flatMap((file) => COMMITTED_WORKSPACE.exec(file)?.[1] ?? []);
  const backends = [root.backend?.block ?? [], own.backendFiles.map(({ body }) => body)].flat();
  return {
    isInCode:
      !root.backend?.hasOneWorkspace &&
      ((expressions.some(isWorkspace) && !(own.backendFiles.length && expressions.some(asksIfDefault))) ||
        backends.some((body) => body.attributes.has('workspace_key_prefix') || blocksOf(body, 'workspaces').length) ||
        own.varFiles.some(({ path }) => /(?<![a-z])workspaces?(?![a-z])/i.test(path))),
    isInScripts,
    committed: named.length && below.includes('terraform.tfstate') ? ['default', ...named] : named,
    lookedUp: keysLookedUp(root.body, expressions),
  };
}

/** The folders whose scripts select a workspace. A hidden folder holds the pipelines of the folder above it. */
async function foldersSelectingWorkspaces(top: string, files: string[], roots: FoundRoot[]): Promise<Set<string>> {
  const near = new Set(roots.flatMap(({ directory }) => foldersAbove(directory)));
  const selecting = new Set<string>();
  for (const file of files.filter((file) => SCRIPT.test(file))) {
    const folder = dirname(file).replace(/(?:^|\/)(?:\.[^/]+|scripts|bin)(?:\/.*)?$/, '') || '.';
    if (!near.has(folder) || selecting.has(folder)) continue;
    if (SELECTS_WORKSPACE.test(await readText(join(top, file)).catch(() => ''))) selecting.add(folder);
  }
  return selecting;
}

const PATTERN =
  'it declares nothing, and is probably a pattern for the roots below it. Give it a block if it is applied';

function isPattern({ directory, body }: FoundRoot, roots: FoundRoot[]): boolean {
  if (body.blocks.some(({ type }) => !['terraform', 'provider', 'variable', 'locals'].includes(type))) return false;
  return roots.some((other) => foldersAbove(other.directory).slice(1).includes(directory));
}

/** A `version` would override the version file, and stay behind when that changes. */
function versionLine({ version, versionFile }: FoundRoot): string {
  if (versionFile) return `# The engine's version follows ${basename(versionFile)}.`;
  return version
    ? `version: "${version}"`
    : '# version: "1.2.3" # pin the engine to the version that your pipeline uses';
}

function sketchOf(root: FoundRoot, variant: Variant, below: string[]): DiscoveredRoot {
  const { directory, engine, backend, codeFiles } = root;
  const { name, varFiles, backendFiles, selection, doubt, notes } = variant;
  const hasState = backend !== undefined || below.some((file) => basename(file) === 'terraform.tfstate');
  return {
    directory,
    engine,
    variant: name,
    selection: {
      ...(varFiles.length > 0 && { varFiles: varFiles.map(({ path }) => path) }),
      ...(backendFiles.length > 0 && { backendConfigFiles: backendFiles.map(({ path }) => path) }),
      ...selection,
    },
    doubt,
    notes,
    ...(!hasState && { hasNoState: true }),
    files: [...codeFiles.slice(0, 1), ...[...backendFiles, ...varFiles].map(({ file }) => file)],
    settings: [versionLine(root)],
  };
}

/** Each way in which each root is applied. `files` are relative to `top`. */
export async function discoverRoots(top: string, allFiles: string[]): Promise<DiscoveredRoot[]> {
  const files = allFiles.filter((file) => !NOT_DEPLOYED.test(file));
  const roots = await findRoots(top, files);
  const withCode = new Set(files.filter((file) => CODE_FILE.test(file)).map(dirname));
  const states = files.filter((file) => file.endsWith('.tfstate'));
  const selecting = await foldersSelectingWorkspaces(top, files, roots);
  const found = [...(await findRootFiles(top, files, roots, withCode))].flatMap(([root, own]) => {
    const below = states
      .map((file) => relative(root.directory, file))
      .filter((file) => file === 'terraform.tfstate' || COMMITTED_WORKSPACE.test(file));
    const isInScripts = foldersAbove(root.directory).some((folder) => selecting.has(folder));
    const variants = findVariants(root, own, workspaceSigns(root, own, below, isInScripts));
    const pattern = isPattern(root, roots) && { doubt: { why: PATTERN, settledBy: [] } };
    return variants.map((variant) => ({
      // A local state's path starts at its root.
      state: variant.backendFiles.length && root.backend?.type !== 'local' ? stateOf(root, variant) : '',
      sketch: sketchOf(root, { ...variant, ...pattern }, below),
    }));
  });

  // One backend file beside several roots may fit them all, and hold the key of only one.
  const byState = groupBy(found, ({ state, sketch }) => state && JSON.stringify([state, sketch.selection?.workspace]));
  return found.map(({ state, sketch }) => {
    const sharers = state ? byState.get(JSON.stringify([state, sketch.selection?.workspace])) : [];
    const other = sharers?.find((sharer) => sharer.sketch.directory !== sketch.directory)?.sketch.directory;
    if (other === undefined || (sketch.doubt && !sketch.doubt.guess)) return sketch;
    const why = `its backend settings would give it the same state as ${other}. Set backendConfig to what your pipeline adds`;
    return { ...sketch, doubt: { why, settledBy: ['backendConfig'] } };
  });
}

/** The providers that a module and the modules that it calls by path use. */
export async function providersIn(folder: string): Promise<string[]> {
  const modules = await modulesCalledFrom(folder).catch(() => []);
  const bodies = await Promise.all(
    modules.flatMap((module) => (module.folder === undefined ? [] : readModule(resolve(folder, module.folder)))),
  );
  return unique(
    bodies.flatMap((body) => [
      ...body.blocks.flatMap((block) => providerUsedBy(block) ?? []),
      ...blocksOf(body, 'terraform')
        .flatMap(requiredProviders)
        .map(([, source]) => basename(source)),
    ]),
  );
}

export async function readContents(top: string, files: string[], environment: Environment): Promise<RootContents> {
  const root = resolve(top, environment.directory);
  const { workspace = 'default', varFiles: given } = terraformSettings.read(environment);
  const varFiles = [...(await automaticVarFiles(root)), ...given.map((file) => resolve(root, file))];
  const code = new Code(top, new Set(files));
  await code.readModule(root);
  for (const file of varFiles) await code.read(file);
  const { name, engine, env } = environment;
  const deployment = { name, root, isTofu: engine === 'opentofu', workspace, varFiles, env, installed: new Map() };
  const declared = [...evaluateRoot({ code, deployment, planned: new Planned() }).declared.values()];
  return {
    providers: await providersIn(root),
    isPartial: declared.some(({ block }) => block.type === 'module'),
    valuesOf: (kind, type, argument) =>
      declared
        .filter(({ block }) => block.type === kind && block.labels[0] === type)
        .map(({ body }) => scalarOf(memberOf(body, argument)))
        .filter((value) => typeof value === 'string'),
  };
}

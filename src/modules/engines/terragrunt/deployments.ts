import { cp, mkdir, realpath, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { unique } from '../../../domain/lists.js';
import { applySplices, bodyInsertion, replacement } from '../../../infra/hcl/splices.js';
import { blocksOf, stringOf, textAt, type Expression, type HclFile } from '../../../infra/hcl/syntax.js';
import type { Environment } from '../../../ports/environment.js';
import { readDeployment, type Deployment, type Deployments } from '../terraform/code/model/deployments.js';
import { assigned, evaluate, type Scope } from '../terraform/code/model/evaluate.js';
import { merged } from '../terraform/code/model/functions.js';
import { parseFile, type Code } from '../terraform/code/model/repository-code.js';
import { opaque, type Value } from '../terraform/code/model/value.js';
import { CODE_FILE, filesIn } from '../terraform/code/module-files.js';
import { usesOpenTofu, type FixContext } from '../terraform/fixes/context.js';
import { terraformSettings } from '../terraform/settings.js';
import { localSource } from './unit-code.js';
import { evaluatePath } from './unit-inputs.js';

// A unit as the model of the code sees it: its source is the root, and its `inputs` set that root's variables.

const UNIT = 'terragrunt.hcl';
/** Beside the clone, which is cleaned of Terragrunt's cache before a fix is written. */
const KEPT_SOURCE = 'unit-source';
const KEPT_ROOT = join(KEPT_SOURCE, 'root');

interface Unit {
  folder: string;
  /** Absolute. The unit's own file is last, after the files that it includes. */
  files: string[];
  /** The folder of its code. Undefined if that is downloaded, or only Terragrunt can say where it is. */
  source: string | undefined;
  /** Set if it is watched. */
  environment?: Environment;
}

/** Keeps the code of a downloaded source. `modules` are the folders of its modules in Terragrunt's copy, the root first. */
export async function keepSource(checkout: string, modules: string[]): Promise<void> {
  const kept = join(dirname(checkout), KEPT_SOURCE);
  await rm(kept, { recursive: true, force: true });
  for (const module of unique(modules)) {
    await mkdir(join(kept, module), { recursive: true, mode: 0o700 });
    for (const file of await filesIn(join(checkout, module), CODE_FILE))
      await cp(file, join(kept, module, basename(file)), { dereference: true });
  }
  if (modules[0]) await symlink(modules[0], join(dirname(checkout), KEPT_ROOT));
}

/** The source that the last plan used. If this worker has not prepared the unit yet, a plan makes it do so. */
async function plannedSource({ root, trials }: FixContext, top: string, { folder }: Unit): Promise<string> {
  const local = resolve(top, root.modules[0]?.folder ?? folder);
  if (local !== folder) return local;
  const kept = join(dirname(top), KEPT_ROOT);
  const find = (): Promise<string | undefined> => realpath(kept).catch(() => undefined);
  if (!(await find())) await trials.plan(new Map());
  return (await find()) ?? folder;
}

async function readUnit(code: Code, directory: string, environment?: Environment): Promise<Unit> {
  const { top } = code;
  const folder = resolve(top, directory);
  const own = join(folder, UNIT);
  const pathOf = (file: string, at: Expression | undefined): string | undefined =>
    at && evaluatePath(at, { top, file, base: folder })?.value;
  const parsed = (await code.read(own))?.parsed;
  const included = (parsed ? blocksOf(parsed, 'include') : [])
    .filter((block) => stringOf(block, 'merge_strategy') !== 'no_merge')
    .flatMap((block) => pathOf(own, block.attributes.get('path')?.value) ?? []);
  const files = [...included.map((path) => resolve(folder, path)), own];
  let source: string | undefined = folder;
  for (const file of files) {
    const body = (await code.read(file))?.parsed;
    const written = body && blocksOf(body, 'terraform')[0]?.attributes.get('source')?.value;
    const path = pathOf(file, written);
    if (written) source = path === undefined ? undefined : localSource(folder, path)?.module;
  }
  return { folder, files, source, environment };
}

/** The object that takes a new input. */
function holderIn(file: HclFile | undefined): Expression<'object'> | undefined {
  const inputs = file?.attributes.get('inputs')?.value;
  const last = inputs?.kind === 'call' && inputs.name === 'merge' && !inputs.expandsLast ? inputs.items.at(-1) : inputs;
  return last?.kind === 'object' ? last : undefined;
}

/** Gives the unit an object for new inputs, if it has none. That reaches a patch only if an input goes into it. */
async function withHolder(code: Code, { folder }: Unit): Promise<Code> {
  const file = code.at(join(folder, UNIT))?.parsed;
  if (!file || holderIn(file)) return code;
  const inputs = file.attributes.get('inputs')?.value;
  const last = [...file.attributes.values(), ...file.blocks].sort((a, b) => a.start - b.start).at(-1);
  const splices = inputs
    ? replacement(inputs, () => `merge(${textAt(inputs)}, {})`)
    : bodyInsertion(file, () => 'inputs = {}', last, true);
  return code.with(await parseFile(applySplices(file.source, splices)));
}

/** A file's own locals are followed. Anything else that it reads, such as a dependency's output, is not known. */
function inputsIn(file: HclFile): Value[] {
  const locals = new Map(blocksOf(file, 'locals').flatMap(({ attributes }) => [...attributes]));
  const values = new Map<string, Value>();
  const reference = (first: string, name: string): Value => {
    const unknown = opaque(`${file.source.path} ${first}.${name}`);
    const local = first === 'local' ? locals.get(name) : undefined;
    // A cycle of locals reads the placeholder.
    if (local && !values.has(name)) values.set(name, unknown).set(name, assigned(local.value, scope));
    return (local && values.get(name)) ?? unknown;
  };
  const scope: Scope = { module: { reference, document: () => undefined }, names: new Map() };
  const inputs = file.attributes.get('inputs')?.value;
  return inputs ? [evaluate(inputs, scope)] : [];
}

function inputsOf({ files }: Unit, code: Code): Value {
  const bodies = files.flatMap((path) => code.at(path)?.parsed ?? []);
  // Inputs whose names the code does not show are left out. Where one decides a value, the plan shows another value.
  return { ...merged(...bodies.flatMap(inputsIn)), rest: undefined };
}

async function readOtherUnits({ environment, siblings, files }: FixContext, code: Code, own: Unit): Promise<Unit[]> {
  const units: Unit[] = [];
  for (const sibling of siblings.filter(({ engine }) => engine === environment.engine))
    units.push(await readUnit(code, sibling.directory, sibling));
  const known = new Set([own, ...units].flatMap((unit) => unit.files));
  for (const file of files.filter((path) => basename(path) === UNIT && !known.has(join(code.top, path))))
    units.push(await readUnit(code, dirname(file)));
  return units;
}

/** This environment's unit, and the repository's other units, watched or not. */
export async function readUnits(context: FixContext, code: Code): Promise<Deployments> {
  const { top } = code;
  const engine = usesOpenTofu(context) ? 'opentofu' : 'terraform';
  const deploymentOf = async (unit: Unit, directory: string, varFiles: string[]): Promise<Deployment> => {
    const { environment, folder } = unit;
    const name = environment
      ? `the environment ${environment.name}`
      : `the unit ${folder.slice(top.length + 1) || '.'}`;
    const workspace = environment && terraformSettings.read(environment).workspace;
    const settings = { engine, directory, varFiles, workspace, env: environment?.env ?? {} };
    const deployment = await readDeployment(name, settings, top, code);
    return {
      ...deployment,
      environment: environment?.name,
      inputs: (edited) => inputsOf(unit, edited),
      inputHolder: (edited) => holderIn(edited.at(join(folder, UNIT))?.parsed),
    };
  };

  const unit = await readUnit(code, context.environment.directory, context.environment);
  const source = unit.source ?? (await plannedSource(context, top, unit));
  const varFiles = context.root.varFiles.map((file) => join(top, file));
  // A variable file that this unit takes from outside its own folder may be every unit's.
  const commonFiles = varFiles.filter((file) => dirname(file) !== unit.folder);
  const others: Deployment[] = [];
  for (const other of await readOtherUnits(context, code, unit)) {
    // A source that cannot be read is taken to be this unit's, where the two units have the same name.
    const theirs = other.source ?? (basename(other.folder) === basename(unit.folder) ? source : undefined);
    const files = other.folder === unit.folder ? varFiles : commonFiles;
    others.push({ ...(await deploymentOf(other, theirs ?? other.folder, files)), isBlind: theirs === undefined });
  }
  const own = await deploymentOf(unit, source, varFiles);
  return { code: await withHolder(code, unit), own, others };
}

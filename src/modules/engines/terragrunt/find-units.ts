import { basename, dirname, join, relative } from 'node:path';
import { unique } from '../../../domain/lists.js';
import { listSome } from '../../../domain/text.js';
import { blocksOf } from '../../../infra/hcl/syntax.js';
import type { DiscoveredRoot } from '../../../ports/engine.js';
import type { Environment } from '../../../ports/environment.js';
import type { RootContents } from '../../../ports/root.js';
import { providersIn } from '../terraform/code/discovery.js';
import { NOT_DEPLOYED } from '../terraform/code/find-roots.js';
import { CODE_FILE, readCode, readText } from '../terraform/code/module-files.js';
import { foldersAbove } from '../terraform/code/root-files.js';
import { LOCK_FILE } from '../terraform/run/lock-file.js';
import { GENERATED, readStack, STACK_FILE, stackFolderOf, type StackEntry } from './stacks.js';
import { localSource, UNIT_FILE } from './unit-code.js';

/** The names that the file which units include usually has. */
const INCLUDED = ['root.hcl', 'terragrunt.hcl'];
/** The files in which a repository says which programs to install: those of version managers, and pipelines. */
const INSTALLS = /(?:^|\/)(?:\.tool-versions|\.?mise\.toml)$|^\.[^/]+(?:\/[^/]+)*\.ya?ml$/;
const USUALLY_NOT_APPLIED = /(?:^|\/)(catalog|examples?|fixtures?|\.boilerplate)\//;

/** The folder of a unit's source, if that is written out as a local path. `file` is read as if it lay in `directory`. */
export async function sourceOf(top: string, file: string, directory: string): Promise<string | undefined> {
  const source = blocksOf(await readCode(join(top, file)), 'terraform')[0]?.attributes.get('source');
  const path = source?.text.slice(1, -1).replace(/^\$\{get_repo_root\(\)\}/, () => top);
  const local = path === undefined ? undefined : localSource(join(top, directory), path);
  return local && relative(top, local.module);
}

/** The text of a unit's file, and of the files above the unit that it probably includes. */
async function textAround(top: string, file: string, directory: string): Promise<string> {
  const above = foldersAbove(directory).flatMap((folder) => INCLUDED.map((name) => join(folder, name)));
  const texts = await Promise.all(unique([file, ...above]).map((name) => readText(join(top, name))));
  return texts.join('\n').replace(/^\s*(?:#|\/\/).*/gm, '');
}

/** Undefined if the repository installs both engines, or neither. */
async function installedEngine(top: string, files: string[]): Promise<string | undefined> {
  if (files.some((file) => basename(file) === '.terraform-version')) return 'terraform';
  if (files.some((file) => basename(file) === '.opentofu-version')) return 'opentofu';
  const installing = files.filter((file) => INSTALLS.test(file));
  const text = (await Promise.all(installing.map((file) => readText(join(top, file)).catch(() => '')))).join('\n');
  const isTerraform = /setup-terraform|terraform_version|^terraform\s*=?\s*"?\d/im.test(text);
  if (isTerraform === /setup-opentofu|tofu_version|^opentofu\b/im.test(text)) return undefined;
  return isTerraform ? 'terraform' : 'opentofu';
}

/** `file` is the unit's terragrunt.hcl, or else the stack file that fetches it. */
async function sketchOf(top: string, directory: string, file: string, installed?: string): Promise<DiscoveredRoot> {
  const lockFile = await readText(join(top, dirname(file), LOCK_FILE));
  const text = await textAround(top, file, directory);
  const binary = /^\s*terraform_binary\s*=\s*"(terraform|tofu)"/m.exec(text)?.[1];
  const isTerraform = binary
    ? binary === 'terraform'
    : lockFile
      ? !lockFile.includes('tofu init')
      : installed === 'terraform';
  const read = unique([...text.matchAll(/\bget_env\(\s*"(\w+)"/g)].map(([, name = '']) => name)).sort();
  const source = await sourceOf(top, file, directory);
  return {
    directory,
    engine: 'terragrunt',
    covers: unique([directory, dirname(file), source ?? directory]),
    files: [file],
    notes: [
      ...(binary || lockFile || installed
        ? []
        : [
            "Nothing says which engine Terragrunt runs, so it is taken to be Terragrunt's default. See terragrunt.engine.",
          ]),
      ...(read.length
        ? [`It reads ${listSome(read, read.length, 10)} with get_env, which may choose its state. Set that in env.`]
        : []),
    ],
    settings: [
      `terragrunt: { engine: ${isTerraform ? 'terraform' : 'opentofu'} } # what your pipeline has Terragrunt run`,
      '# version: "1.2.3" # pin that engine to the version that your pipeline uses',
    ],
  };
}

const withoutGenerated = (directory: string): string =>
  directory
    .split('/')
    .filter((step) => step !== GENERATED)
    .join('/') || '.';

/** A stack file or a unit that another stack copies is a template. So is one that needs `values`, and is given none. */
async function isTemplate(top: string, file: string, files: Set<string>, copied: Set<string>): Promise<boolean> {
  if (copied.has(dirname(file))) return true;
  if (files.has(join(dirname(file), 'terragrunt.values.hcl'))) return false;
  const code = (await readText(join(top, file))).replace(/^\s*(?:#|\/\/).*/gm, '');
  return /(?:[=({,?:]|\$\{)\s*values\.\w/.test(code);
}

/**
 * `files` are relative to `top`. A terragrunt.hcl that lies above others and has no code or source is not a unit: it is
 * the file that they include.
 */
export async function findUnits(top: string, allFiles: string[]): Promise<DiscoveredRoot[]> {
  const files = new Set(allFiles.filter((file) => !NOT_DEPLOYED.test(file)));
  const withCode = new Set([...files].filter((file) => CODE_FILE.test(file)).map(dirname));
  const installed = allFiles.some((file) => /(?:^|\/)terragrunt\./.test(file))
    ? await installedEngine(top, allFiles)
    : undefined;
  const stacks = [...files].filter((file) => basename(file) === STACK_FILE && !file.includes(`${GENERATED}/`));
  const entries = (await Promise.all(stacks.map((file) => readStack(top, file)))).flat();
  const copied = new Set(
    entries.flatMap(({ source, file, stack }) => [source ?? [], file === stack ? [] : dirname(file)].flat()),
  );

  const own = [...files].filter((file) => UNIT_FILE.test(file));
  const units: DiscoveredRoot[] = [];
  const templates: string[] = [];
  for (const file of own) {
    const directory = dirname(file);
    if (await isTemplate(top, file, files, copied)) {
      templates.push(directory);
      continue;
    }
    const body = await readCode(join(top, file));
    const hasSource = blocksOf(body, 'terraform')[0]?.attributes.has('source');
    const isAboveOthers = [...own, ...stacks].some(
      (other) => other !== file && (directory === '.' || other.startsWith(`${directory}/`)),
    );
    if (isAboveOthers && !hasSource && !withCode.has(directory) && blocksOf(body, 'include').length === 0) continue;
    units.push(await sketchOf(top, directory, file, installed));
  }

  const committed = new Set(units.map(({ directory }) => directory));
  for (const entry of entries) {
    const { directory, stack, source, problem } = entry;
    if ((committed.has(directory) && !problem) || (await isTemplate(top, stack, files, copied))) continue;
    const sketch = await sketchOf(top, directory, source ? join(source, 'terragrunt.hcl') : stack, installed);
    const why = `${problem ?? ''}. Run "terragrunt stack generate", and give each unit's folder a block of its own`;
    units.push({
      ...sketch,
      covers: [...(sketch.covers ?? []), ...templates],
      shortPath: withoutGenerated(directory),
      files: [stack],
      ...(problem !== undefined && { doubt: { why, settledBy: [] }, isGroup: true }),
    });
  }
  return units.map((unit) => {
    const folder = USUALLY_NOT_APPLIED.exec(`${unit.directory}/`)?.[1];
    const why = `it lies under ${folder ?? ''}, where units are seldom applied. Give it a block if it is`;
    return folder && !unit.doubt ? { ...unit, doubt: { why, settledBy: [] } } : unit;
  });
}

/** The block that generates a unit, if the committed stack files tell. */
export async function findStackEntry(top: string, directory: string): Promise<StackEntry | undefined> {
  const folder = stackFolderOf(top, join(top, directory));
  const entries = folder === undefined ? [] : await readStack(top, join(folder, STACK_FILE));
  return (
    entries.find((entry) => entry.directory === directory && !entry.problem) ??
    entries.find((entry) => entry.problem && foldersAbove(directory).includes(entry.directory))
  );
}

/** A unit's providers are those of its local code, and those that it or the file above it generates. */
export async function readUnitContents(
  top: string,
  _files: string[],
  { directory }: Environment,
): Promise<RootContents> {
  const folder = (await findStackEntry(top, directory))?.source ?? directory;
  const file = join(folder, 'terragrunt.hcl');
  const source = await sourceOf(top, file, directory);
  const generated = (await textAround(top, file, directory)).matchAll(/^\s*provider\s+"([\w-]+)"\s*\{([^{}]*)/gm);
  const blocks = [...generated].map(([, name = '', body = '']) => ({ name, body }));
  const inCode = await Promise.all(unique([folder, source ?? folder]).map((name) => providersIn(join(top, name))));
  return {
    providers: unique([...blocks.map(({ name }) => name), ...inCode.flat()]),
    isPartial: source === undefined && inCode.flat().length === 0,
    valuesOf: (kind, type, argument) =>
      blocks
        .filter(({ name }) => kind === 'provider' && name === type)
        .flatMap(({ body }) => new RegExp(`^\\s*${argument}\\s*=\\s*"([^"$]+)"`, 'm').exec(body)?.[1] ?? []),
  };
}

import { basename, dirname, join, relative } from 'node:path';
import type { Body } from '../../../../infra/hcl/syntax.js';
import { STATE_SETTINGS } from '../run/initialised-root.js';
import type { FoundRoot } from './find-roots.js';
import { AUTOMATIC_VAR_FILE, readCode, VAR_FILE } from './module-files.js';

/** A var file or a backend file that may belong to a root. */
export interface SettingsFile {
  /** From the top of the repository. */
  file: string;
  /** From the root. */
  path: string;
  body: Body;
}

export interface RootFiles {
  varFiles: SettingsFile[];
  backendFiles: SettingsFile[];
  /** The var files that the engine loads by itself. */
  automatic: SettingsFile[];
  /** Var files in the root's folder that set none of its variables. */
  strays: SettingsFile[];
}

const BACKEND_FILE = /\.(?:tfbackend|hcl|conf|config|cfg|tfconf)$/i;
const NAMED_FOR_BACKEND = /(?<![a-z])(?:backends?|state|tfstate|remote)(?![a-z])/i;
const NOT_APPLIED = /(?<![a-z])(?:examples?|samples?|templates?|fixtures?)(?![a-z])|(?:^|\/)tests\//i;
const OF_ANOTHER_TOOL = /(?:^|\/)(?:\.|terragrunt\.)[^/]*$|\.(?:pkr|pkrvars|tftest|tm|nomad)\.hcl$/;

/** A folder, and those above it, up to the top of the repository. */
export function foldersAbove(folder: string): string[] {
  return folder === '.' ? ['.'] : [folder, ...foldersAbove(dirname(folder))];
}

function isBackendFile({ path, body }: SettingsFile, root: FoundRoot): boolean {
  if (/\.tfbackend$/i.test(path)) return true;
  const names = [...body.attributes.keys()];
  if (!names.some((name) => STATE_SETTINGS.includes(name)) && !body.blocks.some(({ type }) => type === 'workspaces'))
    return false;
  // An application may be called "backend", and its variables "bucket" and "key".
  if (VAR_FILE.test(path)) return NAMED_FOR_BACKEND.test(path) && !names.every((name) => root.variables.has(name));
  return NAMED_FOR_BACKEND.test(path) || body.blocks.length === 0;
}

/**
 * Sorts the repository's var files and backend files by root. A file belongs to the nearest folder above it that has
 * code. One that has no such folder may belong to the roots nearest to it, if it fits them.
 */
export async function findRootFiles(
  top: string,
  files: string[],
  roots: FoundRoot[],
  withCode: Set<string>,
): Promise<Map<FoundRoot, RootFiles>> {
  const sorted = new Map<FoundRoot, RootFiles>(
    roots.map((root) => [root, { varFiles: [], backendFiles: [], automatic: [], strays: [] }]),
  );
  const byDirectory = new Map(roots.map((root) => [root.directory, root]));
  const isCandidate = (file: string): boolean =>
    (VAR_FILE.test(file) || BACKEND_FILE.test(file)) && !OF_ANOTHER_TOOL.test(file);
  for (const file of files.filter(isCandidate).sort()) {
    const folders = foldersAbove(dirname(file));
    const home = folders.find((folder) => withCode.has(folder));
    const takers = home === undefined ? nearestRoots(file, roots) : [byDirectory.get(home) ?? []].flat();
    if (takers.length === 0) continue;
    // JSON var files and HCL files are read alike. What cannot be read, such as a link to nowhere, is no candidate.
    const body = await readCode(join(top, file)).catch(() => undefined);
    if (!body || (body.hasError && !VAR_FILE.test(file) && !/\.tfbackend$/i.test(file))) continue;
    const names = [...body.attributes.keys()];
    for (const root of takers) {
      const found = { file, path: relative(root.directory, file), body };
      const own = sorted.get(root);
      if (!own || NOT_APPLIED.test(found.path)) continue;
      const declared = names.filter((name) => root.variables.has(name));
      if (dirname(found.path) === '.' && AUTOMATIC_VAR_FILE.test(file)) own.automatic.push(found);
      else if (isBackendFile(found, root)) {
        if (root.backend && (home !== undefined || root.backend.isPartial)) own.backendFiles.push(found);
      } else if (!VAR_FILE.test(file)) continue;
      else if (home !== undefined) (declared.length || !names.length ? own.varFiles : own.strays).push(found);
      else if (declared.length > names.length / 2) own.varFiles.push(found);
    }
  }
  return sorted;
}

/** The roots under the closest folder that has any. If the file's path names some of them, it is only theirs. */
function nearestRoots(file: string, roots: FoundRoot[]): FoundRoot[] {
  for (const folder of foldersAbove(dirname(file))) {
    const below = roots.filter(({ directory }) => foldersAbove(directory).includes(folder));
    if (below.length === 0) continue;
    const words = `-${relative(folder, file).replace(/[/._]/g, '-')}-`;
    const named = below.filter(({ directory }) => words.includes(`-${basename(directory).replace(/[._]/g, '-')}-`));
    return named.length ? named : below;
  }
  return [];
}

import { dirname, join, relative } from 'node:path';
import type { Origin } from '../../../../domain/estate/facts.js';
import { unique } from '../../../../domain/lists.js';
import type { History } from '../../../../infra/git/history.js';
import { toSource, type Body } from '../../../../infra/hcl/syntax.js';
import type { PreparedRoot } from '../../../../ports/root.js';
import { AUTOMATIC_VAR_FILE, automaticVarFiles, CODE_FILE, filesIn, parseCode, readCode } from './module-files.js';
import { removalThatOrphans, type Files, type Removal } from './removals.js';

const MOST_COMMITS = 500;

interface Edit {
  file: string;
  before: Body;
  after: Body;
}

/** The code files of the root's modules, then its variable files in the order in which the engine reads them. */
async function currentFiles(top: string, folders: string[], varFiles: string[]): Promise<Files> {
  const code = await Promise.all(folders.map((folder) => filesIn(join(top, folder), CODE_FILE)));
  const automatic = await automaticVarFiles(join(top, folders[0] ?? '.'));
  const paths = [...[...code.flat(), ...automatic].map((path) => relative(top, path)), ...varFiles];
  return new Map(await Promise.all(paths.map(async (path) => [path, await readCode(join(top, path))] as const)));
}

function readEdits(history: History, commit: string, files: string[]): Promise<Edit[]> {
  const at = async (revision: string, file: string): Promise<Body> =>
    parseCode(toSource(file, await history.fileAt(revision, file)));
  return Promise.all(
    files.map(async (file) => ({ file, before: await at(`${commit}^`, file), after: await at(commit, file) })),
  );
}

/** The commit's files are judged together, so that moving a block to another file removes nothing. */
function fileThatRemoved(removal: Removal, edits: Edit[]): string | undefined {
  const happenedIn = (some: Edit[]): boolean =>
    removal.happened(
      new Map(some.map(({ file, before }) => [file, before])),
      new Map(some.map(({ file, after }) => [file, after])),
    );
  return happenedIn(edits) ? (edits.find((edit) => happenedIn([edit])) ?? edits[0])?.file : undefined;
}

/** The newest commit that made each address an orphan. `wanted` are the addresses that the code still has. */
export async function findOrigins(
  addresses: string[],
  wanted: string[],
  { top, root, history }: { top: string; root: PreparedRoot; history: History },
): Promise<Map<string, Origin>> {
  const folders = unique(root.modules.flatMap(({ folder }) => folder ?? []));
  const code = { modules: root.modules, files: await currentFiles(top, folders, root.varFiles), wanted };
  const order = [...code.files.keys()];
  const isInput = (file: string): boolean =>
    root.varFiles.includes(file) ||
    (CODE_FILE.test(file) && folders.includes(dirname(file))) ||
    (AUTOMATIC_VAR_FILE.test(file) && dirname(file) === folders[0]);
  const sought = new Map<string, Removal | undefined>();
  for (const address of addresses) sought.set(address, await removalThatOrphans(address, code));
  const origins = new Map<string, Origin>();

  const commits = await history.commitsTouching([...folders, ...root.varFiles], MOST_COMMITS);
  for (const { files, ...commit } of commits) {
    if (sought.size === 0) break;
    const inputs = files.filter(isInput).sort((a, b) => order.indexOf(a) - order.indexOf(b));
    const edits = await readEdits(history, commit.commit, inputs);
    for (const [address, removal] of sought) {
      const file = removal && fileThatRemoved(removal, edits);
      if (!file) continue;
      origins.set(address, { status: removal.isGuess ? 'likely' : 'found', ...commit, file, basis: removal.basis });
      sought.delete(address);
    }
  }
  const searched =
    commits.length === MOST_COMMITS ? `the last ${MOST_COMMITS} commits to this root` : 'the default branch';
  const note = `nothing in ${searched} removes it; it may have been applied from another branch, or with other variables`;
  for (const address of sought.keys()) origins.set(address, { status: 'not-found', note });
  return origins;
}

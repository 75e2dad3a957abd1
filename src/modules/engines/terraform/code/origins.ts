import { dirname, join } from 'node:path';
import type { Origin } from '../../../../domain/estate/facts.js';
import { unique } from '../../../../domain/lists.js';
import type { PreparedRoot } from '../../../../ports/engine.js';
import type { Commit, History } from '../../../../infra/git/history.js';
import type { Body } from '../../../../infra/hcl/parse.js';
import { AUTOMATIC_VAR_FILE, bodyOfText, CODE_FILE, filesIn, readBody, readModule } from './module-files.js';
import { isIn, removalOf, type CurrentCode, type Removal } from './removals.js';

const MOST_COMMITS = 500;

interface Edit {
  file: string;
  before: Body;
  after: Body;
}

const merged = (bodies: Body[]): Body => ({
  attributes: new Map(bodies.flatMap(({ attributes }) => [...attributes])),
  blocks: bodies.flatMap(({ blocks }) => blocks),
});

async function currentCode(top: string, root: PreparedRoot, wanted: string[]): Promise<CurrentCode> {
  const folders = unique(root.modules.flatMap(({ folder }) => folder ?? []));
  const bodies = new Map(
    await Promise.all(folders.map(async (folder) => [folder, await readModule(join(top, folder))] as const)),
  );
  const automatic = await filesIn(join(top, folders[0] ?? '.'), AUTOMATIC_VAR_FILE);
  const variables = await Promise.all([...automatic, ...root.varFiles.map((file) => join(top, file))].map(readBody));
  return { modules: root.modules, bodies, all: merged([...bodies.values(), ...variables]), wanted };
}

function editsOf(history: History, { commit }: Commit, files: string[]): Promise<Edit[]> {
  const at = async (revision: string, file: string): Promise<Body> =>
    bodyOfText(await history.fileAt(revision, file), file);
  return Promise.all(
    files.map(async (file) => ({ file, before: await at(`${commit}^`, file), after: await at(commit, file) })),
  );
}

/** The commit's files are judged together, so that moving a block to another file removes nothing. */
function fileThatRemoved(removal: Removal, edits: Edit[]): string | undefined {
  const own = edits.filter(({ file }) => isIn(removal, file));
  if (!removal.happened(merged(own.map(({ before }) => before)), merged(own.map(({ after }) => after))))
    return undefined;
  return (own.find(({ before, after }) => removal.happened(before, after)) ?? own[0])?.file;
}

/** The newest commit that made each address an orphan. `wanted` are the addresses that the code still has. */
export async function findOrigins(
  addresses: string[],
  wanted: string[],
  { top, root, history }: { top: string; root: PreparedRoot; history: History },
): Promise<Map<string, Origin>> {
  const code = await currentCode(top, root, wanted);
  const folders = [...code.bodies.keys()];
  const isInput = (file: string): boolean =>
    root.varFiles.includes(file) ||
    (CODE_FILE.test(file) && folders.includes(dirname(file))) ||
    (AUTOMATIC_VAR_FILE.test(file) && dirname(file) === folders[0]);
  const sought = new Map(addresses.map((address) => [address, removalOf(address, code)]));
  const origins = new Map<string, Origin>();

  const commits = await history.commitsTouching([...folders, ...root.varFiles], MOST_COMMITS);
  for (const { files, ...commit } of commits) {
    if (sought.size === 0) break;
    const edits = await editsOf(history, { ...commit, files }, files.filter(isInput));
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

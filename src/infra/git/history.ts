import { messageOf } from '../../domain/errors.js';
import { instant, type Instant } from '../../domain/time.js';

export interface Commit {
  commit: string;
  author: string;
  email: string;
  date: Instant;
  subject: string;
  /** The files that it touched, among the paths that were asked about. */
  files: string[];
}

/** A repository's past, up to the commit that was planned. */
export interface History {
  /** Newest first. Merges are left out, so that the author is the person who made the change and not who merged it. */
  commitsTouching(paths: string[], limit: number, after?: string): Promise<Commit[]>;
  /** Empty where the commit has no such file. */
  fileAt(commit: string, path: string): Promise<string>;
}

/** No path starts with a slash, so a slash marks the start of a commit. */
const LOG_FORMAT = '/%H%x00%aN%x00%aE%x00%aI%x00%s';

function parseLog(log: string): Commit[] {
  const commits: Commit[] = [];
  const fields = log.split('\0');
  for (let at = 0; at < fields.length; at++) {
    const field = (fields[at] ?? '').replace(/^\n/, '');
    if (field.startsWith('/')) {
      const [author = '', email = '', date = '', subject = ''] = fields.slice(at + 1, at + 5);
      commits.push({ commit: field.slice(1), author, email, date: instant(date), subject, files: [] });
      at += 4;
    } else if (field) commits.at(-1)?.files.push(field);
  }
  return commits;
}

type InClone = (subcommand: string, flags: string[], operands: string[]) => Promise<string>;

export function readHistory(inClone: InClone, head: string): History {
  const flags = ['-z', '--no-merges', '--no-renames', '--no-show-signature', '--name-only', `--format=${LOG_FORMAT}`];
  return {
    commitsTouching: async (paths, limit, after) => {
      const range = after ? `${after}..${head}` : head;
      return parseLog(await inClone('log', [...flags, `--max-count=${limit}`], [range, '--', ...paths]));
    },
    fileAt: (commit, path) =>
      inClone('cat-file blob', [], [`${commit}:${path}`]).catch((error: unknown) => {
        if (/does not exist in|but not in|[Ii]nvalid object name|Not a valid object/.test(messageOf(error))) return '';
        throw error;
      }),
  };
}

import { instant, type Instant } from '../../domain/time.js';

export interface Commit {
  commit: string;
  author: string;
  email: string;
  date: Instant;
  subject: string;
  /** Of the paths that were asked about. */
  files: string[];
}

/** A repository's past, up to the commit that was planned. */
export interface History {
  /** Newest first. A merge is left out, so that the author is who made the change and not who merged it. */
  commitsTouching(paths: string[], limit: number, after?: string): Promise<Commit[]>;
  /** Empty where the commit has no such file. */
  fileAt(commit: string, path: string): Promise<string>;
}

/** No path starts with a slash, so one marks the start of a commit. */
export const LOG_FORMAT = '/%H%x00%aN%x00%aE%x00%aI%x00%s';

export function commitsIn(log: string): Commit[] {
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

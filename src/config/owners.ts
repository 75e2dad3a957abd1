import { unique } from '../domain/lists.js';
import { findGitHost } from '../modules/git-hosts/index.js';
import type { Environment } from '../ports/environment.js';
import type { Config } from './schema.js';

/** An owner who is given no logins on the git host is assumed to be a login. */
export function loginsOf({ owners }: Config, environment: Environment, names: string[]): string[] {
  return unique(
    names.flatMap((name) => {
      const owner = owners.get(name.toLowerCase());
      const listed = (owner && findGitHost(environment)?.logins(owner)) ?? [];
      return (listed.length ? listed : [name]).map((login) => login.replace(/^@/, ''));
    }),
  );
}

import type { FixContext } from '../../../../ports/fix-context.js';

/** The other environments that plan the very same root, each with a state of its own. */
export function sharersOfRoot({ environment, siblings }: Pick<FixContext, 'environment' | 'siblings'>): string[] {
  const mayShareBranch = (branch: string | undefined): boolean =>
    !branch || !environment.branch || branch === environment.branch;
  return siblings
    .filter(({ directory, branch }) => directory === environment.directory && mayShareBranch(branch))
    .map(({ name }) => name);
}

import type { Config } from '../../config/schema.js';
import { patchesOf } from '../../domain/fixes/patch.js';
import type { Branches } from '../../infra/git/branches.js';
import type { Head } from '../../infra/git/checkout.js';
import type { StoredPlan } from '../../ports/engine.js';
import type { Environment } from '../../ports/environment.js';
import type { FixRequest } from '../../ports/fix-context.js';
import type { RootLayout } from '../../ports/root.js';
import type { WorkFolder } from '../check/work-folder.js';

/** The clone in which a fix is written, before an approval or after it. */
export interface Site {
  config: Config;
  environment: Environment;
  work: WorkFolder;
  /** The head of the default branch. */
  base: Head;
}

export function siblingsOf(config: Config, environment: Environment): Environment[] {
  return [...config.environments.values()].filter(
    ({ name, repo }) => repo === environment.repo && name !== environment.name,
  );
}

/** What an engine's writer is told about the clone, and about the default branch's plan. */
export async function describeSite(
  { config, environment, work, base }: Site,
  { comparison, index, redactor, root }: StoredPlan & { root: RootLayout },
): Promise<Omit<FixRequest, 'findings' | 'trials'>> {
  return {
    environment,
    siblings: siblingsOf(config, environment),
    top: work.checkout.folder,
    files: await work.checkout.files(),
    history: work.checkout.historyUpTo(base),
    root,
    comparison,
    index,
    redactor,
    parentEnv: work.parentEnv,
  };
}

/** The change that is staged in the clone, with less and less context. Not redacted. */
export async function readStaged(branches: Branches): Promise<{ changedFiles: string[]; patches: string[] }> {
  const changedFiles = await branches.stagedFiles();
  return { changedFiles, patches: await patchesOf((lines) => branches.stagedPatch(lines)) };
}

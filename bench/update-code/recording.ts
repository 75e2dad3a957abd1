import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Repository } from '../../sandbox/repository.js';
import type { Draft, FileEdits } from '../../src/domain/fixes/draft.js';
import type { Scenario } from './scenario.js';

/** The unit tests replay each drift plan, and expect the drafts that real plans then judged. */
export function recordingOf({ name }: Scenario): { plan: string; drafts: string } {
  const stem = fileURLToPath(new URL(`../../test/fixtures/update-code/${name}`, import.meta.url));
  return { plan: `${stem}.plan.json.gz`, drafts: `${stem}.drafts.txt` };
}

/** Does something with a patch's files in the repository, new ones included, and then takes them out again. */
export async function withEdits<T>(repository: Repository, files: FileEdits, work: () => T | Promise<T>): Promise<T> {
  for (const [path, text] of files) writeFileSync(join(repository.folder, path), text ?? '');
  repository.git('add', '--all');
  try {
    return await work();
  } finally {
    repository.git('reset', '--hard');
  }
}

/** Its patch, or else its obstacles. */
export async function draftText(title: string, { files, obstacles }: Draft, repository: Repository): Promise<string> {
  const diff = await withEdits(repository, files, () => repository.git('diff', '--cached', '--unified=1'));
  const patch = diff.replace(/^(?:diff|index|---) .*\n/gm, '');
  return (
    [`=== ${title}`, patch, ...obstacles.map((obstacle) => JSON.stringify(obstacle))].filter(Boolean).join('\n') + '\n'
  );
}

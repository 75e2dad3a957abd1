import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Repository } from '../../sandbox/repository.js';
import type { Draft } from '../../src/domain/fixes/draft.js';
import type { Scenario } from './scenario.js';

/** The unit tests replay each drift plan, and expect the drafts that real plans then judged. */
export function recordingOf({ name }: Scenario): { plan: string; drafts: string } {
  const stem = fileURLToPath(new URL(`../../test/fixtures/update-code/${name}`, import.meta.url));
  return { plan: `${stem}.plan.json.gz`, drafts: `${stem}.drafts.txt` };
}

/** Its patch, or else its obstacles. */
export function draftText(title: string, { files, obstacles }: Draft, repository: Repository): string {
  for (const [path, text] of files) writeFileSync(join(repository.folder, path), text ?? '');
  const patch = repository.git('diff', '--unified=1').replace(/^(?:diff|index|---) .*\n/gm, '');
  repository.git('restore', '.');
  return (
    [`=== ${title}`, patch, ...obstacles.map((obstacle) => JSON.stringify(obstacle))].filter(Boolean).join('\n') + '\n'
  );
}

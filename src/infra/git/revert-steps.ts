import { step, type RollbackContext, type RollbackStep } from '../../domain/fixes/rollback.js';
import { shellCommand } from '../../domain/text.js';

/** The command that lists the root's latest commits, as they were before the case's path was carried out. */
export function historyCommand({ commit, directory }: RollbackContext): string {
  return shellCommand('git', 'log', '--oneline', '-20', commit ?? 'HEAD', '--', directory);
}

/**
 * The steps that revert a merged fix. They reverse its patch, because a squash or a rebase gives the merged commit another
 * id. `plan` holds the commands that show what the revert would do.
 */
export function revertSteps(context: RollbackContext, warning: string, plan: string[]): RollbackStep[] {
  const { fix, printPatch, commit, directory } = context;
  if (fix?.outcome === 'by-command' && !printPatch) return [];
  if (!fix || !printPatch) {
    const start = fix?.base ?? commit;
    const since = start ? [`${start}..HEAD`] : ['-20'];
    return [
      step('No patch was kept. If a change for this case is merged, find it and revert it with git revert.', {
        warnings: [warning],
        commands: [shellCommand('git', 'log', '--oneline', ...since, '--', directory), ...plan],
      }),
    ];
  }
  const apply = ['git', 'apply', '--reverse', '--index', ...(fix.isBare ? ['--unidiff-zero'] : [])];
  const message = `Revert the fix from ${fix.branch}`;
  return [
    step(
      `If the fix is merged: revert it on a new branch off ${fix.defaultBranch}, and read the plan before you merge.`,
      {
        warnings: [warning],
        commands: [
          `${printPatch} | ${shellCommand(...apply)} && ${shellCommand('git', 'commit', '--message', message)}`,
          ...plan,
        ],
      },
    ),
  ];
}

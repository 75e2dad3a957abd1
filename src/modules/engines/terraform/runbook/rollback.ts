import type { CloudRules } from '../../../../domain/cloud-rules.js';
import { findingKey, isOutsidePlan, type Finding } from '../../../../domain/findings/finding.js';
import { lostBy, putBackLines, type LivePath } from '../../../../domain/fixes/live-values.js';
import { step, type RollbackStep } from '../../../../domain/fixes/rollback.js';
import { unique } from '../../../../domain/lists.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import { listSome, shellCommand } from '../../../../domain/text.js';
import { historyCommand, revertSteps } from '../../../../infra/git/revert-steps.js';
import { engineCommand, varFlags, type RootRollback } from './command.js';
import { restoreStateStep } from './restore-state.js';

const isImport = ({ importing, action }: Finding): boolean => importing === true || action === 'import';
const isOrphan = ({ action, deposed }: Finding): boolean => (action === 'delete' || action === 'forget') && !deposed;

/**
 * A command with a redacted key or id would fail or hit the wrong resource, so the reader has to write that command.
 */
function commandsFor(
  findings: Finding[],
  commandOf: (finding: Finding) => string | undefined,
): Pick<RollbackStep, 'commands' | 'details'> {
  const all = findings.map((finding) => ({ finding, command: commandOf(finding) ?? SENSITIVE }));
  return {
    commands: all.filter(({ command }) => !command.includes(SENSITIVE)).map(({ command }) => command),
    details: all
      .filter(({ command }) => command.includes(SENSITIVE))
      .map(({ finding }) => `${finding.address}: its key or id is secret or unknown, so write this command yourself`),
  };
}

function forgetSteps(context: RootRollback, findings: Finding[], summary: string): RollbackStep[] {
  const forget = ({ address }: Finding): string => engineCommand(context, 'state', 'rm', address);
  return findings.length ? [step(summary, commandsFor(findings, forget))] : [];
}

function importSteps(context: RootRollback, findings: Finding[]): RollbackStep[] {
  if (findings.length === 0) return [];
  const { commands, details } = commandsFor(
    findings,
    ({ address, identity: { id } }) => id && engineCommand(context, 'import', ...varFlags(context), address, id),
  );
  const sources = findings.flatMap(({ origin }) =>
    origin && 'file' in origin
      ? `their code is in: ${shellCommand('git', 'show', `${origin.commit}^:${origin.file}`)}`
      : [],
  );
  return [
    step('If they have left the state: put their resource blocks back in the code, and import them again.', {
      warnings: [
        'Let no apply run between the two: with the blocks and no import, it would create them a second time.',
        "The ids are those that the state had. Where a type is imported by another form, the provider's error gives it.",
      ],
      details: [...unique(sources), ...details],
      commands,
    }),
  ];
}

function liveSteps({ findings, printPlan }: RootRollback, path: LivePath): RollbackStep[] {
  const details = findings.flatMap((finding) => putBackLines(finding, path));
  const lost = lostBy(findings, path).map(findingKey);
  const untracked = path === 'apply-code' ? findings.flatMap((finding) => finding.untracked ?? []) : [];
  const warnings = [
    lost.length > 0 &&
      `No state brings back ${listSome(lost, lost.length, 20)}. What is deleted or replaced returns only as a new resource, and its data only from a backup.`,
    untracked.length > 0 && `Nothing records the settings of ${listSome(untracked)}, which no state knew.`,
    details.some((line) => line.includes(SENSITIVE)) &&
      `A secret is not shown. ${printPlan ? `The saved plan has it: ${printPlan} --out earlier.tfplan` : 'Take it from where it is kept.'}`,
    details.length > 0 &&
      'Live then differs from the code again, and the next apply undoes this unless the code changes.',
  ].filter((warning) => warning !== false);
  const summary = details.length
    ? 'Put the live resources back as they were.'
    : 'Create what was deleted again, from your own records.';
  return warnings.length ? [step(summary, { warnings, details })] : [];
}

/** Undoes an apply: first what it did only to the state, then the commits that it carried out, then the live values. */
function applySteps(context: RootRollback): RollbackStep[] {
  const { findings } = context;
  const planned = findings.filter((finding) => !isOutsidePlan(finding));
  const moved = planned.filter(({ movedFrom }) => movedFrom);
  const moveBack = ({ address, movedFrom = '' }: Finding): string =>
    engineCommand(context, 'state', 'mv', address, movedFrom);
  const isMerged = planned.some(({ cause }) => ['unapplied-code', 'mixed', 'state-only', 'orphaned'].includes(cause));
  return [
    ...forgetSteps(context, planned.filter(isImport), 'Forget what it imported, or reverting the code destroys it.'),
    ...(moved.length ? [step('Move back what it moved.', commandsFor(moved, moveBack))] : []),
    ...(isMerged
      ? [
          step('Revert the merged commits that it carried out, and read the plan of that before you merge it.', {
            details: ['An apply of that revert makes the changes below that came from the code.'],
            commands: [historyCommand(context)],
          }),
        ]
      : []),
    ...importSteps(
      context,
      planned.filter(({ action }) => action === 'forget'),
    ),
    ...liveSteps(context, 'apply-code'),
  ];
}

function revertFixSteps(context: RootRollback, warning: string): RollbackStep[] {
  return revertSteps(context, warning, [engineCommand(context, 'plan', ...varFlags(context))]);
}

function takenInSteps(context: RootRollback, taken: Finding[]): RollbackStep[] {
  const summary =
    'If the fix is merged and the state has them: stop the pipeline, and forget them. They stay live. A removed block with destroy = false, in the same commit as the revert, does the same.';
  return [
    ...(taken.length ? forgetSteps(context, taken, summary) : [step(summary)]),
    ...revertFixSteps(context, 'While the state has them, reverting the code makes the next apply DESTROY them.'),
  ];
}

function disownSteps(context: RootRollback): RollbackStep[] {
  const { into, findings } = context;
  return [
    ...(into
      ? [step(`If ${into} has imported them, roll back that case first, so that no two states claim them.`)]
      : []),
    ...revertFixSteps(
      context,
      'If the fix was not applied, the state still has them, and the next apply DESTROYS them unless their resource blocks are back.',
    ),
    ...importSteps(context, findings.filter(isOrphan)),
  ];
}

const STEPS: Record<string, (context: RootRollback) => RollbackStep[]> = {
  'revert-live': (context) => liveSteps(context, 'revert-live'),
  'apply-code': applySteps,
  'update-code': (context) =>
    revertFixSteps(
      context,
      'The fix changed nothing live. After its revert, the next apply overwrites the live values.',
    ),
  noise: (context) => revertFixSteps(context, 'The findings that the rule muted come back as a case.'),
  import: (context) => takenInSteps(context, context.fix?.proof?.findings.filter(isImport) ?? []),
  adopt: (context) => (context.into ? disownSteps(context) : takenInSteps(context, context.findings.filter(isOrphan))),
  disown: disownSteps,
  'managed-elsewhere': () => [step('Nothing was changed. Its members are findings again once the decision expires.')],
};

/** The steps of a rollback, safest first. There are none if nothing was approved and nothing was applied. */
export function rollbackSteps(context: RootRollback, rules: CloudRules): RollbackStep[] {
  const isUnmanaged = context.findings.every(isOutsidePlan);
  const path = context.isOvertaken ? (isUnmanaged ? 'revert-live' : 'apply-code') : context.path;
  const own = STEPS[path ?? '']?.(context);
  if (!own) return [];
  // These paths changed no state, so there is no state to restore.
  return path === 'noise' || path === 'managed-elsewhere' || (path === 'revert-live' && isUnmanaged)
    ? own
    : [...own, restoreStateStep(context, rules)];
}

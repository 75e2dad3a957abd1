import type { CloudRules } from '../domain/cloud-rules.js';
import type { RollbackStep } from '../domain/fixes/rollback.js';
import { describeLocation } from '../domain/fixes/state-point.js';
import type { RollbackView } from '../operator/rollback.js';
import { clock, indent, section, splitLines, type Paint } from './style.js';

function recordLines({ checkId, at, commit, state }: NonNullable<RollbackView['from']>, rules: CloudRules): string[] {
  return [
    `check    ${checkId}${at ? ` at ${clock(at)}` : ''}`,
    `commit   ${commit ?? 'not recorded'}`,
    `state    ${state ? describeLocation(state, rules) : 'not recorded'}`,
    ...(state
      ? [
          `serial   ${state.serial ?? 'not known'}`,
          `lineage  ${state.lineage ?? 'not known'}`,
          `version  ${state.version ?? `none: ${state.whyNoVersion ?? ''}`}`,
        ]
      : []),
  ];
}

/** Nothing is shortened here, because half of a rollback is worse than a long one. */
function stepLines({ summary, warnings, details, commands }: RollbackStep, index: number, paint: Paint): string[] {
  const lines = [
    ...warnings.map((warning) => paint('yellow', `! ${warning}`)),
    ...details.map((detail) => `• ${detail}`),
    ...commands.map((command) => paint('cyan', command)),
  ];
  return [`${index + 1}. ${summary}`, ...indent(lines, 3)];
}

export function rollbackLines(view: RollbackView, paint: Paint, rules: CloudRules): string[] {
  const { environment, summary, written, from, warnings, steps } = view;
  return [
    `${paint('bold', `${environment} ${view.case}`)}  ${summary}`,
    ...section(paint, 'Recorded before the fix', from ? recordLines(from, rules) : []),
    ...section(
      paint,
      `The rollback that ${written?.actor ?? ''} described when approving`,
      splitLines(written?.text ?? ''),
    ),
    ...section(
      paint,
      'Warnings',
      warnings.map((warning) => paint('yellow', warning)),
    ),
    ...section(
      paint,
      'Steps to run in the top folder of a clone that is initialised for an apply',
      steps.flatMap((step, index) => stepLines(step, index, paint)),
    ),
    '',
    paint('dim', 'driftwarden has changed nothing.'),
  ];
}

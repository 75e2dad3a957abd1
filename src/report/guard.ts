import type { GuardResult } from '../operator/guard.js';
import { findingsLines } from './finding.js';
import { firstOf, indent, section, type Paint } from './style.js';

const MOST_LINES = 50;

export function guardLines(result: GuardResult, paint: Paint): string[] {
  const { verdict, checks, allowed, notChecked, warnings, findings } = result;
  const names = (list: string[]): string[] => firstOf(list, MOST_LINES, (name) => [name], paint);
  const isRefused = verdict === 'refused';
  const passed = checks.some((check) => check.result === 'not-checked') ? 'PASSED, as far as it could look' : 'PASSED';
  return [
    paint([isRefused ? 'red' : 'green', 'bold'], isRefused ? 'REFUSED: do not apply this plan' : passed),
    ...findingsLines(findings, paint),
    '',
    ...checks.flatMap(({ name, result: word, reason, note, addresses }) =>
      reason
        ? [`${paint('red', 'refused')}  ${name}: ${reason}`, ...indent(names(addresses), 11)]
        : [
            `${word === 'passed' ? paint('green', 'passed ') : paint('yellow', 'not checked')}  ${name}${note ? ` (${note})` : ''}`,
          ],
    ),
    ...(notChecked.length ? [`Not checked: ${notChecked.join(', ')}.`] : []),
    ...section(paint, 'Allowed by name', names(allowed)),
    ...warnings.map((warning) => paint('yellow', `Warning: ${warning}`)),
    ...(checks.some(({ reason, byName }) => reason && byName)
      ? ['', 'To let one destroy or overwrite through, name it with --allow ADDRESS.']
      : []),
  ];
}

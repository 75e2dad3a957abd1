import { UserError } from '../../domain/errors.js';
import { printableText } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { caseJson } from '../../operator/case-view.js';
import { showPreparedCase } from '../../operator/operations.js';
import { isStuck } from '../../operator/standing.js';
import { caseLines } from '../../report/case.js';
import { rollbackLines } from '../../report/rollback.js';
import { statusLines } from '../../report/status.js';
import { operate } from '../connect.js';
import { print, type CommonOptions } from '../output.js';

export function statusCommand(typed: string | undefined, options: CommonOptions & { stuck?: boolean }): Promise<void> {
  return operate(options, async (operations) => {
    if (typed !== undefined) {
      const status = await operations.status(await operations.environmentName(typed));
      const notStuck = options.stuck && !isStuck(status);
      print(options, status, notStuck ? ({ environment }) => [`${environment} is not stuck.`] : statusLines);
      return;
    }
    const { environments: all, problems } = await operations.fleetStatus();
    const environments = all.filter((status) => !options.stuck || isStuck(status));
    print(options, { environments, problems }, (fleet, paint, now) => {
      const lines = [
        ...fleet.problems.map((problem) => paint('red', problem)),
        ...fleet.environments.flatMap((status) => statusLines(status, paint, now)),
      ];
      if (lines.length) return lines;
      if (options.server && all.length === 0) return ['There is no environment that you may see.'];
      return [options.stuck ? 'Nothing is stuck.' : 'The configuration has no environments.'];
    });
  });
}

export function showCommand(
  typed: string,
  id: string,
  options: CommonOptions & { patch?: boolean; wait?: boolean },
): Promise<void> {
  return operate(options, async (operations) => {
    const environment = await operations.environmentName(typed);
    const view = await (options.wait
      ? showPreparedCase(operations, environment, id)
      : operations.showCase(environment, id));
    if (!options.patch || options.json) print(options, view, caseLines, caseJson);
    else if (view.merged) throw new UserError(`The fix of case ${view.id} is already merged: it is ${view.phase}.`);
    else if (view.patch === null) throw new UserError(`Case ${view.id} has no proven patch: it is ${view.phase}.`);
    // A pipe gets the exact bytes, for git to apply. On a terminal, control characters in live values are escaped.
    else
      process.stdout.write(process.stdout.isTTY ? view.patch.split(/\r?\n/).map(printableText).join('\n') : view.patch);
  });
}

export function rollbackCommand(typed: string, id: string, options: CommonOptions): Promise<void> {
  return operate(options, async (operations) => {
    print(options, await operations.rollback(await operations.environmentName(typed), id), (view, paint) =>
      rollbackLines(view, paint, CLOUD_RULES),
    );
  });
}

import { EXIT_CODES } from '../../domain/report.js';
import { requestCheck, waitForReport } from '../../operator/check.js';
import { Operator } from '../../operator/operator.js';
import { commandLine } from '../../operator/show.js';
import { environmentStatus } from '../../operator/status.js';
import { reportLines } from '../../report/report.js';
import { phaseLine, reconcileLines } from '../../report/status.js';
import { indent } from '../../report/style.js';
import { actorOf } from '../actor.js';
import { print, withProgress, type CommonOptions } from '../output.js';

interface CheckOptions extends CommonOptions {
  wait?: boolean;
}

function plan(kind: 'check' | 'verify', typed: string, options: CheckOptions): Promise<void> {
  return Operator.use(options.config, async (operator) => {
    const environment = await operator.environmentName(typed);
    const command = commandLine(operator);
    const number = await requestCheck(operator, environment, kind, actorOf({}));
    if (!options.wait) {
      print(options, { environment, requested: true }, () => [
        `A plan of ${environment} is on its way. Follow it with: ${command('status', environment)}`,
      ]);
      return;
    }
    const report = await withProgress(environment, (progress) =>
      waitForReport(operator, environment, number, progress),
    );
    const evidence = operator.store.locateCheck({ environment, checkId: report.check?.id ?? '' });
    print(
      options,
      { ...report, evidence, status: await environmentStatus(operator, environment) },
      (result, paint, now) => {
        const first = result.status.cases.find(({ open }) => open);
        return [
          ...reportLines(result, paint),
          paint('dim', `Evidence: ${result.evidence}`),
          '',
          phaseLine(result.status, paint),
          ...indent(reconcileLines(result.status, paint, now)),
          ...(first ? ['', `Next: ${paint('cyan', command('show', environment, first.id))}`] : []),
        ];
      },
    );
    process.exitCode = EXIT_CODES[report.verdict];
  });
}

export const checkCommand = (environment: string, options: CheckOptions): Promise<void> =>
  plan('check', environment, options);

export const verifyCommand = (environment: string, options: CheckOptions): Promise<void> =>
  plan('verify', environment, options);

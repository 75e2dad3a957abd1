import { appendFile } from 'node:fs/promises';
import { UserError } from '../../domain/errors.js';
import { EXIT_CODES } from '../../domain/findings/report.js';
import { plural } from '../../domain/text.js';
import { findJobSummary } from '../../modules/git-hosts/index.js';
import { requestCheck, waitForCheck } from '../../operator/operations.js';
import { summarise, sweep } from '../../operator/sweep.js';
import { reportLines } from '../../report/report.js';
import { entryLine, phaseLine, reconcileLines, sweepCounts, sweepLines } from '../../report/status.js';
import { indent } from '../../report/style.js';
import { listsOf } from '../../report/whatif-files.js';
import { operate } from '../connect.js';
import { parseSettings, type OverrideOptions } from '../options.js';
import { print, withProgress, type CommonOptions } from '../output.js';

interface CheckOptions extends CommonOptions, OverrideOptions {
  wait?: boolean;
  all?: boolean;
}

function plan(kind: 'check' | 'verify', typed: string, options: CheckOptions): Promise<void> {
  return operate(options, async (operations) => {
    const environment = await operations.environmentName(typed);
    const actor = await operations.actor(options.as);
    const { reason } = options;
    const override = options.set && {
      set: await operations.overrideValues(environment, parseSettings(options)),
      reason,
    };
    const number = await requestCheck(operations, environment, kind, { actor, ...override });
    if (!options.wait) {
      print(options, { environment, requested: true }, () => [
        `Requested a plan of ${environment}. Follow it with: ${operations.command('status', environment)}`,
      ]);
      return;
    }
    const { id: checkId } = await withProgress(environment, (progress) =>
      waitForCheck(operations, environment, number, progress),
    );
    const report = await operations.report(environment, checkId);
    print(options, { ...report, status: await operations.status(environment) }, (result, paint, now) => {
      const first = result.status.cases.find(({ open }) => open);
      return [
        ...reportLines(result, paint),
        paint('dim', `Evidence: ${result.evidence}`),
        '',
        phaseLine(result.status, paint),
        ...indent(reconcileLines(result.status, paint, now)),
        ...(first ? ['', `Next: ${paint('cyan', operations.command('show', environment, first.id))}`] : []),
      ];
    });
    const summaryFile = findJobSummary(process.env)?.file;
    const summary = listsOf(report)['summary.md'];
    if (summaryFile && summary) await appendFile(summaryFile, summary);
    process.exitCode = EXIT_CODES[report.verdict];
  });
}

function checkAll({ wait = false, ...options }: CheckOptions): Promise<void> {
  return operate(options, async (operations) => {
    const actor = await operations.actor(options.as);
    const entries = await withProgress('checking', (progress) =>
      sweep(operations, { actor, wait }, (done, total) => {
        // A log gets at most twenty progress lines, however many environments there are.
        const isShown = process.stderr.isTTY || done.length % Math.ceil(total / 20) === 0;
        if (wait && isShown) progress(`${done.length} of ${total} done: ${sweepCounts(summarise(done))}`);
      }),
    );
    if (wait) {
      print(options, summarise(entries), sweepLines);
      process.exitCode = EXIT_CODES[summarise(entries).verdict];
      return;
    }
    const refused = entries.filter(({ problem }) => problem);
    const requested = entries.flatMap(({ environment, problem }) => (problem ? [] : environment));
    print(options, { requested, refused }, (result, paint) => [
      ...result.refused.map((entry) => entryLine(entry, paint)),
      `Requested plans of ${plural(requested.length, 'environment')}. Follow them with: ${operations.command('status')}`,
    ]);
    if (refused.length) process.exitCode = 1;
  });
}

export function checkCommand(environment: string | undefined, options: CheckOptions): Promise<void> {
  if (Boolean(options.all) === (environment !== undefined)) throw new UserError('Name one environment, or give --all.');
  if (options.all && options.set) throw new UserError('--set is for one environment, so it cannot be used with --all.');
  return environment === undefined ? checkAll(options) : plan('check', environment, options);
}

export const verifyCommand = (environment: string, options: CheckOptions): Promise<void> =>
  plan('verify', environment, options);

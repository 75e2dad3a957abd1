import type { CheckFile } from '../../infra/store/layout.js';
import { queueOf } from '../../config/queues.js';
import type { Config } from '../../config/schema.js';
import { recordOf } from '../../domain/history/check-record.js';
import { waiverWarning } from '../../domain/errors.js';
import { unknownReport, type CheckError, type CheckInfo, type Report } from '../../domain/report.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { cutText, plural } from '../../domain/text.js';
import { instant } from '../../domain/time.js';
import { checkErrorOf, LONGEST_SUMMARY } from './check-errors.js';
import { Comparison } from './comparison.js';
import type { Dependencies } from '../dependencies.js';
import type { CheckOrder, CheckResult, FinishedCheck } from '../requests.js';
import { withinTimeout, type PlanJob } from '../job.js';
import { slotRequestFor } from './plan-slots.js';
import { quietUntil } from './quiet-period.js';
import { dueFor, environmentIn, unreadParameters } from '../settings.js';

interface Result {
  report: Report;
  inputs?: string | null;
  needsTriage?: boolean;
  info?: Partial<CheckInfo>;
  /** When it got its plan slot. */
  begunAt?: number;
}

async function finish(
  { store, listsOf, log }: Dependencies,
  config: Config,
  order: CheckOrder,
  { report, inputs = null, needsTriage, info, begunAt }: Result,
): Promise<FinishedCheck> {
  const { checkId: id, number, environment: name, startedAt } = order;
  const environment = config.environments.get(name);
  const finishedAt = instant(Date.now());
  const check = {
    id,
    environment: name,
    engine: environment?.engine ?? '',
    startedAt,
    finishedAt,
    exitCode: null,
    ...info,
  };
  const identityWaiver = environment?.identity.waiver;
  const warnings = [...(identityWaiver ? [waiverWarning(identityWaiver)] : []), ...report.warnings];
  const whole = { ...unreadParameters(environment, order.overrides), ...report, warnings, identityWaiver, check };
  for (const [file, text] of Object.entries(listsOf(whole))) await store.saveCheckFile(order, file as CheckFile, text);
  await store.saveReport(order, whole);
  const planTime = begunAt === undefined ? null : Date.parse(finishedAt) - begunAt;
  await store.history.saveCheck(name, recordOf(report, check, number, planTime));

  const { verdict, findings, error } = report;
  log.info(`${name}: check ${number} is ${verdict}${findings.length ? `, ${plural(findings.length, 'finding')}` : ''}`);
  const owner = environment?.owner ?? 'nobody';
  return {
    check: {
      id,
      number,
      verdict,
      exitCode: check.exitCode,
      startedAt,
      finishedAt,
      commit: check.commit ?? null,
      inputs,
      findingCount: findings.length,
      ...(whole.overrides?.length && { overridden: true }),
      zeroOutOfReach: report.zeroOutOfReach.length ? [cutText(report.zeroOutOfReach.join('; '), LONGEST_SUMMARY)] : [],
      error: error && { kind: error.kind, message: cutText(error.message, LONGEST_SUMMARY), denied: error.denied },
    },
    needsTriage:
      verdict === 'drift' || (verdict === 'clean' && (needsTriage === true || Boolean(whole.overrides?.length))),
    onFailure: { limit: environment?.failureLimit ?? Number.MAX_SAFE_INTEGER, owner, dueAt: dueFor(config, owner) },
  };
}

async function compareInTime(
  dependencies: Dependencies,
  config: Config,
  order: CheckOrder,
  job: PlanJob,
): Promise<FinishedCheck> {
  let comparison: Comparison | undefined;
  const begunAt = Date.now();
  try {
    const environment = environmentIn(config, order.environment);
    return await withinTimeout(environment, job, async (inTime) => {
      comparison = new Comparison(dependencies, config, environment, order, inTime, job.signal);
      return finish(dependencies, config, order, { ...(await comparison.run()), info: comparison.info, begunAt });
    });
  } catch (thrown) {
    job.signal.throwIfAborted();
    const error = checkErrorOf(thrown, comparison?.redactor ?? new Redactor([]), job);
    const failedCommand = ['init', 'compile', 'plan', 'lock'].includes(error.kind)
      ? { exitCode: comparison?.info.exitCode ?? 1 }
      : {};
    return await finish(dependencies, config, order, {
      report: { ...unknownReport(error), ...comparison?.parameters },
      info: { ...comparison?.info, ...failedCommand },
      begunAt,
    });
  }
}

export async function runCheck(dependencies: Dependencies, order: CheckOrder, job: PlanJob): Promise<CheckResult> {
  const config = await dependencies.config();
  const environment = config.environments.get(order.environment);
  const taskQueue = queueOf(config, order.environment);
  if (environment && taskQueue !== order.taskQueue) return { movedTo: taskQueue };
  if (environment && order.mayPostpone) {
    const postponed = await quietUntil(dependencies, environment, job.signal);
    if (postponed) return { postponed };
  }
  job.progress('waiting for a free plan slot');
  return dependencies.planSlots.run(slotRequestFor(environment, job), () =>
    compareInTime(dependencies, config, order, job),
  );
}

/** For a check that ended with no report of its own: it was cancelled, or its workers were lost. */
export async function recordLostCheck(
  dependencies: Dependencies,
  order: CheckOrder,
  error: CheckError,
): Promise<FinishedCheck> {
  return finish(dependencies, await dependencies.config(), order, { report: unknownReport(error) });
}

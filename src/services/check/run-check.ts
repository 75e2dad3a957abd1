import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { CheckSummary } from '../../domain/cases/state.js';
import { waiverWarning } from '../../domain/errors.js';
import {
  unknownReport,
  type CheckError,
  type CheckInfo,
  type CheckReport,
  type Report,
} from '../../domain/findings/report.js';
import { toCheckRecord } from '../../domain/history/check-record.js';
import { needsExplaining, type Loss } from '../../domain/proof/objects.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { cutText, plural } from '../../domain/text.js';
import { instant } from '../../domain/time.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { Dependencies } from '../dependencies.js';
import { withinTimeout, type PlanJob } from '../job.js';
import { publishReport } from '../records.js';
import type { CheckOrder, CheckResult, FinishedCheck } from '../requests.js';
import { dueFor, environmentIn, unreadParameters } from '../settings.js';
import { describeFaultOrRetry, LONGEST_SUMMARY } from './check-errors.js';
import { Comparison, type Compared } from './comparison.js';
import { slotRequestFor } from './plan-slots.js';
import { quietUntil } from './quiet-period.js';

/** How a check ended, with a verdict or with an error. */
interface Ending extends Partial<Compared> {
  report: Report;
  info?: Partial<CheckInfo>;
  /** When the check got its plan slot. */
  begunAt?: number;
}

/** Adds what the order and the configuration say about a check to what its comparison found. */
function completeReport(
  environment: Environment | undefined,
  order: CheckOrder,
  { report, info }: Ending,
): CheckReport {
  const check = {
    id: order.checkId,
    environment: order.environment,
    engine: environment?.engine ?? '',
    startedAt: order.startedAt,
    finishedAt: instant(Date.now()),
    exitCode: null,
    ...info,
  };
  const identityWaiver = environment?.identity.waiver;
  const warnings = [...(identityWaiver ? [waiverWarning(identityWaiver)] : []), ...report.warnings];
  return { ...unreadParameters(environment, order.overrides), ...report, warnings, identityWaiver, check };
}

function summariseCheck(report: CheckReport, number: number, inputs: string | null): CheckSummary {
  const { verdict, findings, overrides, zeroOutOfReach, error, check } = report;
  return {
    id: check.id,
    number,
    verdict,
    exitCode: check.exitCode,
    startedAt: check.startedAt,
    finishedAt: check.finishedAt,
    commit: check.commit ?? null,
    inputs,
    findingCount: findings.length,
    ...(overrides?.length && { overridden: true }),
    zeroOutOfReach: zeroOutOfReach.length ? [cutText(zeroOutOfReach.join('; '), LONGEST_SUMMARY)] : [],
    error: error && { kind: error.kind, message: cutText(error.message, LONGEST_SUMMARY), denied: error.denied },
  };
}

/** A clean check needs triage too if a reconcile is open, an override hid something, or an object was destroyed. */
function isTriageNeeded({ verdict, overridden }: CheckSummary, order: CheckOrder, losses: Loss[] = []): boolean {
  if (verdict !== 'clean') return verdict === 'drift';
  return order.isReconciling || overridden === true || losses.some((loss) => needsExplaining(loss, false, CLOUD_RULES));
}

async function finish(
  dependencies: Dependencies,
  config: Config,
  order: CheckOrder,
  ending: Ending,
): Promise<FinishedCheck> {
  const { store, log } = dependencies;
  const { facts, inputs = null, begunAt } = ending;
  const environment = config.environments.get(order.environment);
  const report = completeReport(environment, order, ending);
  const check = summariseCheck(report, order.number, inputs);
  const needsTriage = isTriageNeeded(check, order, facts?.losses);

  const planTime = begunAt === undefined ? null : Date.parse(check.finishedAt) - begunAt;
  const untriaged = { report, historyLine: toCheckRecord(report, report.check, order.number, planTime) };
  if (facts) await store.savePlanFacts(order, { ...facts, untriaged: needsTriage ? untriaged : undefined });
  if (!needsTriage) await publishReport(dependencies, order, untriaged);

  const found = check.findingCount ? `, ${plural(check.findingCount, 'finding')}` : '';
  log.info(`${order.environment}: check ${order.number} is ${check.verdict}${found}`);
  const owner = environment?.owner ?? 'nobody';
  const limit = environment?.failureLimit ?? Number.MAX_SAFE_INTEGER;
  return { check, needsTriage, onFailure: { limit, owner, dueAt: dueFor(config, owner) } };
}

async function compareInTime(
  dependencies: Dependencies,
  config: Config,
  order: CheckOrder,
  job: PlanJob,
  receivedAt: number,
): Promise<FinishedCheck> {
  let comparison: Comparison | undefined;
  const begunAt = Date.now();
  try {
    const environment = environmentIn(config, order.environment);
    return await withinTimeout(environment, job, async (inTime) => {
      comparison = new Comparison(dependencies, config, environment, order, inTime, job.signal);
      return finish(dependencies, config, order, {
        ...(await comparison.run(receivedAt)),
        info: comparison.info,
        begunAt,
      });
    });
  } catch (thrown) {
    job.signal.throwIfAborted();
    const error = describeFaultOrRetry(thrown, comparison?.redactor ?? new Redactor([]), job);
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
  const receivedAt = performance.now();
  const config = await dependencies.config();
  const environment = config.environments.get(order.environment);
  const taskQueue = findTaskQueue(config, order.environment);
  if (environment && taskQueue !== order.taskQueue) return { movedTo: taskQueue };
  if (environment && order.mayPostpone) {
    const postponed = await quietUntil(dependencies, environment, job.signal);
    if (postponed) return { postponed };
  }
  job.progress('waiting for a free plan slot');
  return dependencies.planSlots.run(slotRequestFor(environment, job), () =>
    compareInTime(dependencies, config, order, job, receivedAt),
  );
}

/** For a check that ended with no report of its own: it was cancelled, its triage failed, or its workers were lost. */
export async function recordLostCheck(
  dependencies: Dependencies,
  order: CheckOrder,
  error: CheckError,
): Promise<FinishedCheck> {
  return finish(dependencies, await dependencies.config(), order, { report: unknownReport(error) });
}

import type { CheckError } from '../domain/findings/report.js';
import { upgradeCheckOrder } from '../domain/upgrades.js';
import { recordLostCheck, runCheck } from '../services/check/run-check.js';
import type { Dependencies } from '../services/dependencies.js';
import type { CheckOrder, CheckResult, FinishedCheck } from '../services/requests.js';
import { withHeartbeat } from './heartbeat.js';

export interface CheckActivities {
  runCheck: (order: CheckOrder) => Promise<CheckResult>;
  recordLostCheck: (order: CheckOrder, error: CheckError) => Promise<FinishedCheck>;
}

export function checkActivities(dependencies: Dependencies): CheckActivities {
  return {
    runCheck: (order) => withHeartbeat('starting', (job) => runCheck(dependencies, upgradeCheckOrder(order), job)),
    recordLostCheck: (order, error) => recordLostCheck(dependencies, upgradeCheckOrder(order), error),
  };
}

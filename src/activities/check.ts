import { Context } from '@temporalio/activity';
import type { CheckError } from '../domain/findings/report.js';
import { upgradeCheckOrder } from '../domain/upgrades.js';
import { RunningAttempts } from '../infra/temporal/attempts.js';
import { recordLostCheck, runCheck } from '../services/check/run-check.js';
import type { Dependencies } from '../services/dependencies.js';
import { unlessOutdated } from '../services/records.js';
import type { CheckOrder, CheckResult, FinishedCheck } from '../services/requests.js';
import { SCHEDULED_HEARTBEAT_TIMEOUT } from '../workflows/contracts.js';
import { withHeartbeat } from './heartbeat.js';

export interface CheckActivities {
  runCheck: (order: CheckOrder) => Promise<CheckResult>;
  recordLostCheck: (order: CheckOrder, error: CheckError) => Promise<FinishedCheck>;
}

export function checkActivities(dependencies: Dependencies): CheckActivities {
  return {
    async runCheck(order) {
      const { taskToken, heartbeatTimeoutMs } = Context.current().info;
      const check = (): Promise<CheckResult> =>
        withHeartbeat('starting', (job) =>
          unlessOutdated(dependencies, order, () => runCheck(dependencies, upgradeCheckOrder(order), job)),
        );
      if (heartbeatTimeoutMs !== SCHEDULED_HEARTBEAT_TIMEOUT) return check();
      return new RunningAttempts((await dependencies.config()).dataFolder).track(taskToken, check);
    },
    recordLostCheck: (order, error) => recordLostCheck(dependencies, upgradeCheckOrder(order), error),
  };
}

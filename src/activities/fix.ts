import type { FixSummary, Publication, Withdrawal } from '../domain/fixes/fix.js';
import type { ImpactSummary } from '../domain/impact/impact.js';
import { upgradeFixOrder } from '../domain/upgrades.js';
import type { Dependencies } from '../services/dependencies.js';
import { concludeFix, type ConcludeOrder } from '../services/fix/elsewhere.js';
import { prepareFix } from '../services/fix/prepare.js';
import { publishFix, readHeads, withdrawFix } from '../services/fix/publish.js';
import { planImpact, type ImpactOrder } from '../services/impact/plan-impact.js';
import type { FixOrder, FixResult, PublishOrder } from '../services/requests.js';
import { withHeartbeat } from './heartbeat.js';

export interface FixActivities {
  prepareFix: (order: FixOrder) => Promise<FixResult>;
  planImpact: (order: ImpactOrder) => Promise<ImpactSummary>;
  concludeFix: (order: ConcludeOrder) => Promise<FixSummary>;
  publishFix: (order: PublishOrder) => Promise<Publication>;
  withdrawFix: (environment: string, withdrawal: Withdrawal) => Promise<void>;
  readHeads: (environment: string, names: string[]) => Promise<Record<string, string | null>>;
}

export function fixActivities(dependencies: Dependencies): FixActivities {
  return {
    prepareFix: (order) =>
      withHeartbeat('waiting for a free plan slot', (job) => prepareFix(dependencies, upgradeFixOrder(order), job)),
    planImpact: (order) =>
      withHeartbeat(`planning in ${order.environment}`, (job) => planImpact(dependencies, order, job)),
    concludeFix: (order) => concludeFix(dependencies, order),
    publishFix: (order) =>
      withHeartbeat('publishing the fix', (job) => publishFix(dependencies, upgradeFixOrder(order), job)),
    withdrawFix: (environment, withdrawal) => withdrawFix(dependencies, environment, withdrawal),
    readHeads: (environment, names) => readHeads(dependencies, environment, names),
  };
}

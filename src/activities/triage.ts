import type { TriageResult } from '../domain/cases/observe.js';
import { upgradeTriageRequest } from '../domain/upgrades.js';
import type { Dependencies } from '../services/dependencies.js';
import type { LookRequest, TriageRequest } from '../services/requests.js';
import { lookAgain, triage } from '../services/triage/triage.js';
import { withHeartbeat } from './heartbeat.js';

export interface TriageActivities {
  triage: (request: TriageRequest) => Promise<TriageResult>;
  lookAgain: (request: LookRequest) => Promise<TriageResult>;
}

export function triageActivities(dependencies: Dependencies): TriageActivities {
  return {
    triage: (request) =>
      withHeartbeat('reading the audit log', (job) => triage(dependencies, upgradeTriageRequest(request), job)),
    lookAgain: (request) =>
      withHeartbeat('reading the audit log again', (job) => lookAgain(dependencies, request, job)),
  };
}

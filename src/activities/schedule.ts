import type { Instant } from '../domain/time.js';
import type { Dependencies } from '../services/dependencies.js';
import { isCheckQueued, requestCheck, requestCheckAt } from '../services/request-check.js';

export interface ScheduleActivities {
  requestCheck: (environment: string) => Promise<void>;
  wakeLater: (environment: string, at: Instant) => Promise<void>;
  isCheckQueued: (environment: string) => Promise<boolean>;
}

export function scheduleActivities(dependencies: Dependencies): ScheduleActivities {
  return {
    requestCheck: (environment) => requestCheck(dependencies, environment),
    wakeLater: (environment, at) => requestCheckAt(dependencies, environment, at),
    isCheckQueued: (environment) => isCheckQueued(dependencies, environment),
  };
}

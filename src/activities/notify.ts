import type { Dependencies } from '../services/dependencies.js';
import { deliverNext, Lanes, type Wait } from '../services/notify/deliver.js';
import { withHeartbeat } from './heartbeat.js';

export interface NotifyActivities {
  deliver: (environment: string, channel: string) => Promise<Wait>;
}

export function notifyActivities(dependencies: Dependencies): NotifyActivities {
  const lanes = new Lanes();
  return {
    deliver: (name, channel) =>
      withHeartbeat('notifying', ({ signal }) => deliverNext(dependencies, lanes, { name, channel }, signal)),
  };
}

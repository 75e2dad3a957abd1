import type { Sender } from '../domain/cases/deciders.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import type { Message } from '../infra/signatures.js';
import type { Dependencies } from '../services/dependencies.js';
import { applyRetention, loadCheckpoint, saveCheckpoint } from '../services/records.js';
import { verifySender } from '../services/verify-sender.js';
import { withHeartbeat } from './heartbeat.js';
import { upgradeState } from '../domain/upgrades.js';

export interface StoreActivities {
  loadCheckpoint: (environment: string) => Promise<EnvironmentState>;
  saveCheckpoint: (state: EnvironmentState) => Promise<void>;
  verifySender: (message: Message) => Promise<Sender>;
  prune: () => Promise<void>;
}

export function storeActivities(dependencies: Dependencies): StoreActivities {
  return {
    loadCheckpoint: (environment) => loadCheckpoint(dependencies, environment),
    saveCheckpoint: (state) => saveCheckpoint(dependencies, upgradeState(state)),
    verifySender: (message) => verifySender(dependencies, message),
    prune: () => withHeartbeat('pruning the store', (job) => applyRetention(dependencies, job)),
  };
}

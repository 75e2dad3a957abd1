import type { Sender } from '../domain/cases/deciders.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { upgradeState } from '../domain/upgrades.js';
import type { Message } from '../infra/signatures.js';
import type { Dependencies } from '../services/dependencies.js';
import { applyRetention, loadCheckpoint, saveCheckpoint, visibilitySettings } from '../services/records.js';
import { verifySender } from '../services/verify-sender.js';
import type { VisibilitySettings } from '../workflows/contracts.js';
import { withHeartbeat } from './heartbeat.js';

export interface StoreActivities {
  loadCheckpoint: (environment: string) => Promise<EnvironmentState>;
  /** The settings come with a save so that they cost no activity of their own. Old histories hold no result. */
  saveCheckpoint: (state: EnvironmentState) => Promise<VisibilitySettings | undefined>;
  verifySender: (message: Message) => Promise<Sender>;
  prune: () => Promise<void>;
}

export function storeActivities(dependencies: Dependencies): StoreActivities {
  return {
    loadCheckpoint: (environment) => loadCheckpoint(dependencies, environment),
    async saveCheckpoint(state) {
      await saveCheckpoint(dependencies, upgradeState(state));
      return visibilitySettings(dependencies, state.environment);
    },
    verifySender: (message) => verifySender(dependencies, message),
    prune: () => withHeartbeat('pruning the store', (job) => applyRetention(dependencies, job)),
  };
}

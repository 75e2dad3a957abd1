import { access } from './edits/access.js';
import { azure } from './edits/azure.js';
import { network } from './edits/network.js';
import { publicAccess } from './edits/public-access.js';
import { publicNetwork } from './edits/public-network.js';
import { publicStorage } from './edits/public-storage.js';
import { service } from './edits/service.js';
import { storage } from './edits/storage.js';
import type { Scenario } from './scenario.js';

/** Those that need nothing from outside the project, and that the unit tests replay. */
export const SCENARIOS: Scenario[] = [network, storage, access, service];

export const ALL_SCENARIOS: Scenario[] = [...SCENARIOS, azure, publicStorage, publicNetwork, publicAccess];

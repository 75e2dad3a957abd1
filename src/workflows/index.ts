export { drift } from './drift.js';
export { driftInventory, driftNotify, driftPrune, driftTick, driftWatch } from './supporting.js';

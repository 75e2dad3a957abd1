export { drift } from './drift.js';
export { driftNotify, driftPrune, driftTick, driftWatch } from './supporting.js';

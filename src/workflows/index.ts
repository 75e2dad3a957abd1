export { drift } from './drift.js';
export { driftTick } from './tick.js';

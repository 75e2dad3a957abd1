import { createHash } from 'node:crypto';
import { analyse, openPlan } from '../../src/domain/plan/analyse.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';

export const keyedHash = (text) => createHash('sha256').update(text).digest('hex');

export function entry(address, actions, before, after, { change = {}, ...rest }: Record<string, object | string> = {}) {
  const type = address.replace(/^(module\.[^.]+\.)*(data\.)?/, '').split('.')[0];
  const mode = address.startsWith('data.') ? 'data' : 'managed';
  return { address, mode, type, change: { actions, before, after, ...(change as object) }, ...rest };
}

/** The plan's JSON for one resource with these three values. */
export function edited(address, { state, live = state, code = state }, extra = {}) {
  return {
    resource_changes: [entry(address, ['update'], live, code, extra)],
    resource_drift: state === live ? [] : [entry(address, ['update'], state, live)],
  };
}

export const planJson = (parts) => JSON.stringify({ format_version: '1.2', planned_values: {}, ...parts });

export const planOf = (parts) => readPlan(Buffer.from(planJson(parts)), 'plan');

export const analysisOf = (parts, options = {}) => analyse(planOf(parts), { keyedHash, ...options }, CLOUD_RULES);

export const reportOf = (parts, options = {}) => analysisOf(parts, options).report;

export const opened = (parts) => openPlan(planOf(parts), keyedHash, CLOUD_RULES);

const origins = new WeakMap();

export function findingOf(parts, options = {}) {
  const [finding] = reportOf(parts, options).findings;
  if (finding) origins.set(finding, parts);
  return finding;
}

/** The raw form of a finding that `findingOf` made. */
export const inClear = (finding) => opened(origins.get(finding)).index.inClear(finding);

export const elementsOf = (finding) =>
  JSON.parse(JSON.stringify(finding.attributes.flatMap(({ elements }) => elements)));

export const rule = (port, ...cidr_blocks) => ({ protocol: 'tcp', from_port: port, to_port: port, cidr_blocks });

export const policy = (...Statement) => JSON.stringify({ Version: '2012-10-17', Statement });

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import type { Cluster } from '../../sandbox/cluster.js';
import type { Machine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { MOST_DESTROYS } from '../../src/domain/cases/case.js';
import type { EnvironmentStatus } from '../../src/domain/cases/status.js';
import { workflowIdOf } from '../../src/workflows/contracts.js';
import { approveUpdate, stateQuery } from '../../src/workflows/messages.js';
import { usageOf, type Usage } from './usage.js';

const ENVIRONMENT = 'crowded';
const LONGEST_KEY = 240;

export interface Crowd {
  findings: number;
  /** Each has as many orphans as one approval may name. The other findings are merged code. */
  owners: number;
}

/** It prints the plan that is in the root, with its refreshes, and exits 2 if that has a change. */
const ENGINE = `#!/bin/sh
case $1 in
  version) echo '{"terraform_version":"1.15.5"}' ;;
  plan) cat refreshes.jsonl; grep -q no-op plan.json || exit 2 ;;
  show) cat plan.json ;;
esac
`;

function filesOf({ findings, owners }: Crowd, isApplied: boolean): Record<string, string> {
  const changes = Array.from({ length: findings }, (_, index) => {
    const isOrphan = index < owners * MOST_DESTROYS;
    const key = `${index}/`.padEnd(LONGEST_KEY, 'a-long-path/');
    const address = `terraform_data.${isOrphan ? `team${index % owners}_x` : 'app'}["${key}"]`;
    const values = (input: number): object => ({ id: String(index), input });
    const planned = {
      actions: [isOrphan ? 'delete' : 'update'],
      before: values(1),
      after: isOrphan ? null : values(2),
    };
    const change = isApplied ? { actions: ['no-op'], before: values(2), after: values(2) } : planned;
    return isApplied && isOrphan ? [] : [{ address, mode: 'managed', type: 'terraform_data', change }];
  });
  const refreshes = changes.flat().map(({ address: addr }) =>
    JSON.stringify({
      '@message': `${addr}: Refresh complete`,
      type: 'refresh_complete',
      hook: { resource: { addr } },
    }),
  );
  return {
    'plan.json': JSON.stringify({ format_version: '1.2', planned_values: {}, resource_changes: changes.flat() }),
    'refreshes.jsonl': `${refreshes.join('\n')}\n`,
  };
}

/** The built worker and CLI, with a stand-in engine: every case is approved, each destroy by two people, and applied. */
export async function manyFindings(client: Client, cluster: Cluster, machine: Machine, crowd: Crowd): Promise<Usage> {
  const binary = join(machine.folder, 'engine');
  writeFileSync(binary, ENGINE, { mode: 0o755 });
  const repository = new Repository(machine, ENVIRONMENT);
  repository.commit({ 'main.tf': 'locals {}\n', ...filesOf(crowd, false) });
  const ownerRules = Array.from({ length: crowd.owners }, (_, index) => ({
    address: `terraform_data.team${index}_x*`,
    owner: `team-${index}`,
  }));
  const usual = { engine: 'terraform', repo: repository.folder, schedule: '0 0 29 2 *', owner: 'team' };
  const environments = { [ENVIRONMENT]: { ...usual, binary, ownerRules, applyGrace: '0s' } };
  cluster.configure({ environments, watchInterval: '0', prices: { enabled: false } });
  const worker = await cluster.startWorker();

  const check = (): Promise<{ findings: unknown[]; status: EnvironmentStatus }> =>
    cluster.json('check', ENVIRONMENT, '--wait');
  const found = await check();
  if (found.findings.length !== crowd.findings) throw new Error(`The check found: ${JSON.stringify(found.status)}`);
  const handle = client.workflow.getHandle(workflowIdOf(ENVIRONMENT));
  const { raw, runId } = await handle.describe();
  const cases = (await handle.query(stateQuery))?.cases ?? [];
  for (const actor of ['first', 'second']) {
    for (const { id, digest, destroys } of cases) {
      const consent = destroys.length ? { allowDestroy: destroys, acceptUnchecked: true } : {};
      const approval = { case: id, digest, path: 'apply-code', actor, reason: 'agreed', ...consent };
      const reply = await handle.executeUpdate(approveUpdate, { args: [approval] });
      if (!reply.accepted) throw new Error(reply.reason);
    }
  }
  repository.commit(filesOf(crowd, true));
  const { status } = await check();
  if (status.phase !== 'verified') throw new Error(`It ended as ${JSON.stringify(status.lastCheck)}, ${status.phase}`);
  await worker.stop();
  return usageOf(client, handle.workflowId, raw.workflowExecutionInfo?.firstRunId ?? runId);
}

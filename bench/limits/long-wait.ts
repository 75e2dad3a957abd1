import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { until } from '../../sandbox/processes.js';
import type { Activities } from '../../src/activities/index.js';
import { openStore } from '../../src/config/store.js';
import type { CaseFacts } from '../../src/domain/cases/case.js';
import { initialState } from '../../src/domain/cases/state.js';
import { DAY, HOUR, instant, later } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { ensureSearchAttributes } from '../../src/infra/temporal/search-attributes.js';
import { DATA_CONVERTER } from '../../src/infra/temporal/target.js';
import { DRIFT_WORKFLOW, driftStartOptions, planQueuesOf, workflowIdOf } from '../../src/workflows/contracts.js';
import { tickSignal } from '../../src/workflows/messages.js';
import { usageOf, type Usage } from './usage.js';

const environment = 'waiting';
const taskQueue = 'long-wait';

const factsOf = (id: string, digest: string): CaseFacts => ({
  id,
  digest,
  kind: 'live',
  cause: 'live-edit',
  title: `aws_instance.${id} changed outside the code`,
  addresses: [`aws_instance.${id}`],
  findingCount: 1,
  destroys: [],
  destroyCount: 0,
  repeatOf: null,
  callers: ['somebody@example.com'],
  callerMissing: false,
  ledger: 'a ledger',
  untrackedCount: 0,
  uncheckedCount: 0,
  pendingCount: 0,
  risks: [],
  spend: null,
  production: false,
  irreversible: null,
  unmutable: null,
  undeclared: null,
});

/**
 * The real workflow and store, with stand-ins for the plan and its triage. Five cases wait for an approval, and one of
 * them has another value at every check.
 */
export async function longWait(client: Client, address: string, folder: string, checks: number): Promise<Usage> {
  const store = openStore({ store: join(folder, 'long-wait') });
  const workflowId = workflowIdOf(environment);
  const dueAt = later(instant(Date.now()), DAY);
  const activities: Partial<Activities> = {
    loadCheckpoint: () => Promise.resolve(initialState(environment)),
    saveCheckpoint: (state) =>
      store.checkpoints.save(state).then(() => ({ requiresSignIn: false, hasOwnersAttribute: false })),
    async runCheck({ checkId: id, number, startedAt }) {
      if (number < checks) await client.workflow.getHandle(workflowId).signal(tickSignal);
      const found = { verdict: 'drift', exitCode: 2, findingCount: 5, error: null } as const;
      const times = { startedAt, finishedAt: instant(Date.now()) };
      return {
        check: { id, number, ...found, ...times, commit: 'c'.repeat(40), inputs: 'i'.repeat(32), zeroOutOfReach: [] },
        needsTriage: true,
        onFailure: { limit: 2, owner: 'team', dueAt },
      };
    },
    triage({ checkId }) {
      const observations = ['moving', 'a', 'b', 'c', 'd'].map((id, index) => ({
        facts: factsOf(id, index ? id : checkId),
        grew: index === 0,
        owner: 'team',
        dueAt,
        present: true,
        spread: false,
        departure: null,
        justDeparted: false,
      }));
      return Promise.resolve({
        ledger: checkId,
        observations,
        isOtherState: false,
        brokenPromises: [],
        requireTriage: true,
        lookAgainAt: null,
        grace: null,
      });
    },
  };

  await ensureSearchAttributes(client);
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({ address });
  const common = { connection, activities, dataConverter: DATA_CONVERTER };
  const workflowBundle = { codePath: packageFile('dist/workflow-bundle.cjs') };
  const [main, plans] = await Promise.all([
    Worker.create({ ...common, taskQueue, workflowBundle }),
    Worker.create({ ...common, taskQueue: planQueuesOf(taskQueue).sweep }),
  ]);
  const start = { ...driftStartOptions(environment, taskQueue), signal: tickSignal };
  const { signaledRunId } = await client.workflow.signalWithStart(DRIFT_WORKFLOW, start);
  const isDone = async (): Promise<boolean> => {
    const state = await store.checkpoints.read(environment);
    return state?.lastCheck?.number === checks && state.lastCheck.verdict === 'drift' && state.cases.length === 5;
  };
  await main.runUntil(plans.runUntil(until(`${checks} checks`, isDone, HOUR)));
  await connection.close();
  return usageOf(client, workflowId, signaledRunId);
}

import { WithStartWorkflowOperation, type Client, type WorkflowExecutionDescription } from '@temporalio/client';
import type { Decision } from './evidence.js';

const PATIENCE = 15_000;

interface Message {
  name: string;
  payload: object;
}

/** Those who decide on one environment. Each decision has an actor of its own, by which the oracle looks for it. */
export class People {
  readonly decisions: Decision[] = [];
  /** The signals that Temporal took. */
  readonly signalled: Message[] = [];
  private readonly workflowId: string;
  private count = 0;

  constructor(
    private readonly client: Client,
    private readonly environment: string,
  ) {
    this.workflowId = `drift/${environment}`;
  }

  /** False if nothing confirmed it, and then nothing is owed. */
  async decide(name: string, fields: object, by: 'signal' | 'update'): Promise<boolean> {
    const actor = `person-${++this.count}.${this.environment}`;
    const message = { name, payload: { ...fields, actor } };
    const answer = by === 'signal' ? await this.signal(message) : await this.update(message);
    if (answer === 'taken') this.signalled.push(message);
    if (answer) this.decisions.push({ actor, answer });
    return answer !== undefined;
  }

  /** As Temporal's CLI does. */
  signal({ name, payload }: Message): Promise<'taken' | undefined> {
    return this.inTime(async () => {
      await this.client.workflow.getHandle(this.workflowId).signal(name, payload);
      return 'taken' as const;
    });
  }

  /** As driftwarden's does. */
  update({ name, payload }: Message): Promise<'accepted' | 'refused' | undefined> {
    return this.inTime(async () => {
      const startWorkflowOperation = new WithStartWorkflowOperation('drift', {
        workflowId: this.workflowId,
        taskQueue: 'driftwarden',
        args: [{ environment: this.environment }],
        workflowIdConflictPolicy: 'USE_EXISTING',
      });
      const options = { args: [payload] as [object], startWorkflowOperation };
      const reply: { accepted: boolean } = await this.client.workflow.executeUpdateWithStart(name, options);
      return reply.accepted ? 'accepted' : 'refused';
    });
  }

  /** The id of the run that is open. */
  async run(): Promise<string | undefined> {
    const latest = await this.describe();
    return latest?.status.name === 'RUNNING' ? latest.runId : undefined;
  }

  describe(): Promise<WorkflowExecutionDescription | undefined> {
    return this.inTime(() => this.client.workflow.getHandle(this.workflowId).describe());
  }

  private inTime<T>(call: () => Promise<T>): Promise<T | undefined> {
    return this.client.withDeadline(Date.now() + PATIENCE, call).catch(() => undefined);
  }
}

// Each process (Basic, Agile, Scrum, CMMI or a team's own) has its own types and states, so none is assumed by name.
import type { WorkItemType } from 'azure-devops-node-api/interfaces/WorkItemTrackingInterfaces.js';
import { UserError } from '../../../domain/errors.js';
import { unlessRefused } from '../../../infra/hosting/step.js';
import type { IssueEdit } from '../../../ports/git-host-api.js';
import type { AzureDevOpsClient } from './client.js';

const REPRO_STEPS = 'Microsoft.VSTS.TCM.ReproSteps';

/** The categories of states that will do for each purpose, best first. */
const CATEGORIES = { open: ['Proposed', 'InProgress'], completed: ['Completed'], duplicate: ['Removed', 'Completed'] };

export class ItemType {
  constructor(private readonly type: WorkItemType) {}

  get name(): string {
    return this.type.name ?? '';
  }

  /** A bug's form shows its steps to reproduce, and no description. */
  get textField(): string {
    return this.type.fields?.some(({ referenceName }) => referenceName === REPRO_STEPS)
      ? REPRO_STEPS
      : 'System.Description';
  }

  get endStates(): string[] {
    return this.statesIn(CATEGORIES.duplicate);
  }

  /** An older process allows only some transitions, such as from Closed to Active but not to Proposed. */
  stateFor(purpose: NonNullable<IssueEdit['state']>, present: string): string {
    const allowed = this.type.transitions?.[present]?.map(({ to }) => to);
    const state = this.statesIn(CATEGORIES[purpose]).find((name) => allowed?.includes(name) ?? true);
    if (state) return state;
    throw new UserError(
      `A ${this.name} cannot be ${purpose === 'open' ? 'reopened' : 'closed'} from the state ${present}. Change its state by hand, or set azureDevOps.workItemType.`,
    );
  }

  private statesIn(categories: string[]): string[] {
    const { states = [] } = this.type;
    return categories.flatMap((wanted) =>
      states.flatMap(({ name = '', category }) => (category === wanted ? name : [])),
    );
  }
}

export class Process {
  private readonly types = new Map<string | undefined, ItemType>();

  constructor(private readonly client: AzureDevOpsClient) {}

  /** Without a name, the process's own type for a task, which every process has. */
  async type(name: string | undefined): Promise<ItemType> {
    const type = this.types.get(name) ?? (await this.read(name));
    this.types.set(name, type).set(type.name, type);
    return type;
  }

  private async read(given: string | undefined): Promise<ItemType> {
    const { boards, project } = this.client;
    const name =
      given ??
      (await boards.getWorkItemTypeCategory(project, 'Microsoft.TaskCategory')).defaultWorkItemType?.name ??
      '';
    const type = await unlessRefused([404], boards.getWorkItemType(project, name));
    // Not every server gives a type's states with it.
    if (type && !type.isDisabled)
      return new ItemType({ ...type, states: await boards.getWorkItemTypeStates(project, name) });
    throw new UserError(
      `${project} has no work item type "${name}" in use. Set azureDevOps.workItemType to one that it has.`,
    );
  }
}

import type { Answer } from '../hosting/api-server.js';
import type { Comment, Issue, Records } from '../hosting/records.js';
import { collection, identityJson, PROJECT, refusal } from './protocol.js';

const LONGEST_TEXT = 1_048_576;
const REPRO_STEPS = 'Microsoft.VSTS.TCM.ReproSteps';

/** The states of each process's task, with their categories. */
const PROCESSES = {
  Basic: { 'To Do': 'Proposed', Doing: 'InProgress', Done: 'Completed' },
  Agile: { New: 'Proposed', Active: 'InProgress', Closed: 'Completed', Removed: 'Removed' },
  Scrum: { 'To Do': 'Proposed', 'In Progress': 'InProgress', Done: 'Completed', Removed: 'Removed' },
  CMMI: { Proposed: 'Proposed', Active: 'InProgress', Resolved: 'InProgress', Closed: 'Completed' },
};

type Patch = { op: string; path: string; value: string }[];

/** What a work item has beyond an issue. */
interface Details {
  type: string;
  state?: string;
  areaPath?: string;
}

/** The server stores HTML in its own spelling, and without comments. */
const cleaned = (html: string): string =>
  html
    .replace(/<!--[^]*?-->/g, '')
    .replace(/<\/(p|li)>/g, ' </$1>')
    .replaceAll('&quot;', '"');

const commentJson = ({ id, body, author }: Comment): object => ({ id, text: body, createdBy: identityJson(author) });

/** One project's work items. Its types are Task and Bug. */
export class Boards {
  process: keyof typeof PROCESSES = 'Agile';
  mayMakeTags = true;
  private readonly details = new Map<Issue, Details>();

  constructor(private readonly records: Records) {}

  /** The state's name follows a change that a test has made to the issue. */
  describe(issue: Issue): Details & { state: string } {
    const { state = '', ...rest } = this.details.get(issue) ?? { type: 'Task' };
    const [fitting = ''] = this.states.filter((name) => this.hasEnded(name) === (issue.state === 'closed'));
    return { ...rest, state: state && this.hasEnded(state) === (issue.state === 'closed') ? state : fitting };
  }

  /** `steps` follow `_apis/wit` in the path. */
  answer(method: string, steps: string[], body: unknown, query: URLSearchParams, pageSize: number): Answer {
    const [resource, name = '', part, commentId] = steps;
    if (resource === 'workItemTypeCategories')
      return [200, { referenceName: name, defaultWorkItemType: { name: 'Task' } }];
    if (resource === 'workItemTypes' && part === 'states')
      return collection(
        Object.entries(PROCESSES[this.process]).map(([state, category]) => ({ name: state, category })),
      );
    if (resource === 'workItemTypes') return this.typeJson(name);
    if (resource === 'wiql') return this.query((body as { query: string }).query);
    if (name.startsWith('$')) return this.create(name.slice(1), body as Patch);
    if (!name) {
      const ids = query.get('ids')?.split(',') ?? [];
      if (ids.length === 0 || ids.length > 200) return refusal(400, 'VS403474: Ask for 1 to 200 work items.');
      return collection(ids.map((id) => this.find(id)).map((issue) => (issue ? this.itemJson(issue) : null)));
    }
    const issue = this.find(name);
    if (!issue)
      return refusal(404, `TF401232: Work item ${name} does not exist, or you do not have permissions to read it.`);
    if (!part) return method === 'GET' ? [200, this.itemJson(issue)] : this.update(issue, body as Patch);
    if (method === 'GET') {
      const start = Number(query.get('continuationToken'));
      const end = start + Math.min(Number(query.get('$top') ?? 200), pageSize);
      const page = issue.comments.toReversed().slice(start, end).map(commentJson);
      return [200, { comments: page, continuationToken: end < issue.comments.length ? String(end) : undefined }];
    }
    const text = cleaned((body as { text?: string }).text ?? '');
    if (method === 'POST') return [200, commentJson(this.records.addComment(issue, this.records.login, text))];
    const comment = issue.comments.find(({ id }) => id === Number(commentId));
    if (!comment) return refusal(404, 'The comment does not exist.');
    if (method === 'PATCH') return [200, commentJson(Object.assign(comment, { body: text }))];
    issue.comments.splice(issue.comments.indexOf(comment), 1);
    return [204];
  }

  private get states(): string[] {
    return Object.keys(PROCESSES[this.process]);
  }

  private hasEnded(state: string): boolean {
    return ['Completed', 'Removed'].includes((PROCESSES[this.process] as Record<string, string>)[state] ?? '');
  }

  /** As in a process that is defined in XML, a closed CMMI task can only become active. */
  private nextStates(state: string): string[] {
    return this.process === 'CMMI' && state === 'Closed' ? ['Closed', 'Active'] : this.states;
  }

  private find(id: string): Issue | undefined {
    return this.records.issues.find(({ number, isDeleted }) => number === Number(id) && !isDeleted);
  }

  private typeJson(name: string): Answer {
    if (name !== 'Task' && name !== 'Bug') return refusal(404, `VS402323: Work item type ${name} does not exist.`);
    const fields = ['System.Description', ...(name === 'Bug' ? [REPRO_STEPS] : [])].map((referenceName) => ({
      referenceName,
    }));
    const transitions = this.states.map((state) => [state, this.nextStates(state).map((to) => ({ to }))] as const);
    return [200, { name, fields, transitions: Object.fromEntries(transitions) }];
  }

  /** Takes conditions that are joined by AND, and refuses any that it does not know. */
  private query(wiql: string): Answer {
    const clause =
      /^\[System\.(\w+)\] (=|CONTAINS|NOT IN) (@\w+|'(?:[^']|'')*'|\((?:'(?:[^']|'')*'(?:, )?)+\))(?: AND |$)/;
    let found = this.records.issues.filter(({ isDeleted }) => !isDeleted);
    for (
      let rest = wiql.replace(/^SELECT \[System\.Id\] FROM WorkItems WHERE /, '');
      rest;
      rest = rest.replace(clause, '')
    ) {
      const [, field = '', operator, operand = ''] = clause.exec(rest) ?? [];
      if (!operator) return refusal(400, `TF51004: The query has a syntax error at ${rest}.`);
      const macro = { '@me': this.records.login, '@project': PROJECT }[operand.toLowerCase()];
      const values = macro
        ? [macro]
        : [...operand.matchAll(/'((?:[^']|'')*)'/g)].map(([, text = '']) => text.replaceAll("''", "'"));
      found = found.filter((issue) => {
        const { type, state } = this.describe(issue);
        const has = {
          TeamProject: [PROJECT],
          CreatedBy: [issue.author],
          Tags: issue.labels,
          WorkItemType: [type],
          State: [state],
        }[field];
        return has?.some((value) => values.includes(value)) === (operator !== 'NOT IN');
      });
    }
    return [200, { queryType: 'flat', workItems: found.map(({ number }) => ({ id: number })) }];
  }

  private create(type: string, patch: Patch): Answer {
    const issue = this.records.addIssue({});
    this.details.set(issue, { type });
    const answer = this.update(issue, patch);
    if (answer[0] !== 200) this.records.issues.pop();
    return answer;
  }

  private update(issue: Issue, patch: Patch): Answer {
    const details = this.describe(issue);
    const given = new Map(patch.map(({ path, value }) => [path.replace('/fields/', ''), value]));
    const state = given.get('System.State') ?? details.state;
    const assignee = given.get('System.AssignedTo');
    const areaPath = given.get('System.AreaPath') ?? details.areaPath;
    const text = given.get(details.type === 'Bug' ? REPRO_STEPS : 'System.Description');
    if (!this.nextStates(details.state).includes(state) || (text?.length ?? 0) > LONGEST_TEXT)
      return refusal(400, 'TF401320: Rule Error for field State or Description.');
    if (areaPath && !areaPath.startsWith(PROJECT))
      return refusal(400, "TF401347: Invalid tree name given for field 'System.AreaPath'.");
    if (assignee && !this.records.assignable.includes(assignee))
      return refusal(400, `The identity value '${assignee}' for field 'Assigned To' is an unknown identity.`);
    if (given.has('System.Tags') && !this.mayMakeTags)
      return refusal(403, 'TF401289: The current user does not have permissions to create tags.');
    this.details.set(issue, { ...details, state, areaPath });
    issue.state = this.hasEnded(state) ? 'closed' : 'open';
    issue.title = given.get('System.Title') ?? issue.title;
    issue.labels = given.get('System.Tags')?.split(/[;,] */) ?? issue.labels;
    if (text !== undefined) issue.body = cleaned(text);
    if (assignee !== undefined) issue.assignees = assignee ? [assignee] : [];
    return [200, this.itemJson(issue)];
  }

  /** A field that is empty is left out. */
  private itemJson(issue: Issue): object {
    const { type, state } = this.describe(issue);
    const fields = {
      'System.TeamProject': PROJECT,
      'System.WorkItemType': type,
      'System.State': state,
      'System.Title': issue.title,
      [type === 'Bug' ? REPRO_STEPS : 'System.Description']: issue.body || undefined,
      'System.Tags': issue.labels.join('; ') || undefined,
      'System.CreatedBy': identityJson(issue.author),
      'System.AssignedTo': issue.assignees.map(identityJson)[0],
    };
    return { id: issue.number, fields };
  }
}

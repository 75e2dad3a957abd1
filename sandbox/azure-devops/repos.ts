import type { Answer } from '../hosting/api-server.js';
import type { Comment, Pull, Records } from '../hosting/records.js';
import { collection, identityJson, refusal } from './protocol.js';

const LONGEST = { description: 4000, listed: 400, comment: 150_000 };
const STATUSES = { open: 'active', closed: 'abandoned', merged: 'completed' };
/** An enumeration is taken by its name or its number. */
const BY_NUMBER: Partial<Record<string, string>> = { 1: 'active', 2: 'abandoned', 3: 'completed', 4: 'all' };
const ACTED_ON = /@<[\w-]+>|[#!]\d+|\*\*\*NO_CI\*\*\*|\[skip (?:ci|azp)\]/g;

export interface PullFields {
  title?: string;
  description?: string;
  sourceRefName?: string;
  targetRefName?: string;
  status?: string | number;
  content?: string;
  comments?: { content: string }[];
}

const nameOf = (status: string | number): string => BY_NUMBER[status] ?? String(status);
const branchOf = (ref: string): string => ref.replace('refs/heads/', '');
const sourceOf = ({ number, head, isFork }: Pull): string =>
  isFork ? `refs/pull/${number}/source` : `refs/heads/${head}`;

function pullJson(pull: Pull, longest = Infinity): object {
  const { number, title, body, head, base, state, commit, isFork } = pull;
  return {
    pullRequestId: number,
    status: STATUSES[state],
    title,
    description: body.slice(0, longest) || undefined,
    sourceRefName: sourceOf(pull),
    targetRefName: `refs/heads/${base}`,
    lastMergeSourceCommit: { commitId: commit },
    forkSource: isFork ? { name: `refs/heads/${head}`, repository: { id: 'fork' } } : undefined,
  };
}

/** A deleted comment stays in its thread, without its text. */
function threadJson({ id, author, body, isDeleted }: Comment): object {
  return { id, comments: [{ id: 1, author: identityJson(author), content: isDeleted ? undefined : body, isDeleted }] };
}

/** One repository's pull requests. */
export class Repos {
  /** The threads that a policy on comments would want resolved. */
  activeThreads = 0;

  constructor(private readonly records: Records) {}

  /** Notes what the server would act on in a text. */
  read(text = ''): void {
    this.records.actedOn.push(...(text.match(ACTED_ON) ?? []));
  }

  /** `steps` follow `pullRequests` in the path. */
  answer(method: string, steps: string[], fields: PullFields, query: URLSearchParams, pageSize: number): Answer {
    const [number, threads, threadId] = steps;
    const { title, description = '', comments, content = comments?.[0]?.content ?? '' } = fields;
    if (description.length > LONGEST.description)
      return refusal(400, 'A description for a pull request must not be longer than 4000 characters.');
    if (content.length > LONGEST.comment) return refusal(400, 'A comment must not be longer than 150000 characters.');
    for (const text of [title, description, content]) this.read(text);
    if (!number) return method === 'GET' ? this.list(query, pageSize) : this.create(fields);

    const pull = this.records.pulls[Number(number) - 1];
    if (!pull) return refusal(404, 'TF401180: The requested pull request was not found.');
    if (!threads) return method === 'GET' ? [200, pullJson(pull)] : this.update(pull, fields);
    if (method === 'GET')
      return collection([{ id: 9000, comments: [{ id: 1, commentType: 'system' }] }, ...pull.comments.map(threadJson)]);
    if (method === 'POST') {
      if (nameOf(fields.status ?? 'active') === 'active') this.activeThreads++;
      return [200, threadJson(this.records.addComment(pull, this.records.login, content))];
    }
    const comment = pull.comments.find(({ id }) => id === Number(threadId));
    if (!comment) return refusal(404, 'The requested comment was not found.');
    if (comment.author !== this.records.login) return refusal(403, 'Only its author may change a comment.');
    Object.assign(comment, method === 'DELETE' ? { isDeleted: true } : { body: content });
    return method === 'DELETE' ? [200, ''] : [200, { id: 1, content }];
  }

  private list(query: URLSearchParams, pageSize: number): Answer {
    const status = nameOf(query.get('searchCriteria.status') ?? 'active');
    const source = query.get('searchCriteria.sourceRefName');
    const skip = Number(query.get('$skip'));
    const found = this.records.pulls
      .filter((pull) => ['all', STATUSES[pull.state]].includes(status) && (!source || source === sourceOf(pull)))
      .reverse()
      .slice(skip, skip + Math.min(Number(query.get('$top') ?? 101), pageSize));
    return collection(found.map((pull) => pullJson(pull, LONGEST.listed)));
  }

  private create({ title, description = '', sourceRefName = '', targetRefName = '' }: PullFields): Answer {
    if (![sourceRefName, targetRefName].every((ref) => ref.startsWith('refs/')))
      return refusal(400, 'TF401398: The source or the target is not a valid ref.');
    const base = branchOf(targetRefName);
    if (
      this.records.pulls.some((pull) => sourceOf(pull) === sourceRefName && pull.base === base && pull.state === 'open')
    )
      return refusal(409, 'TF401179: An active pull request for the source and target branch already exists.');
    return [201, pullJson(this.records.addPull({ title, body: description, head: branchOf(sourceRefName), base }))];
  }

  private update(
    pull: Pull,
    { title = pull.title, description = pull.body, targetRefName, status }: PullFields,
  ): Answer {
    if (pull.state !== 'open') return refusal(400, 'TF401181: The pull request cannot be edited due to its state.');
    if (status && nameOf(status) !== 'abandoned') return refusal(400, 'This stand-in merges nothing.');
    Object.assign(pull, { title, body: description, base: branchOf(targetRefName ?? pull.base) });
    if (status) pull.state = 'closed';
    return [200, pullJson(pull)];
  }
}

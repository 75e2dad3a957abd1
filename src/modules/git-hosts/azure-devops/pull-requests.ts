import {
  CommentThreadStatus,
  CommentType,
  PullRequestStatus,
  type GitPullRequest,
  type GitPullRequestCommentThread,
} from 'azure-devops-node-api/interfaces/GitInterfaces.js';
import { UserError } from '../../../domain/errors.js';
import type { CommentApi, HostComment, HostPull, PullApi } from '../../../ports/git-host-api.js';
import type { AzureDevOpsClient } from './client.js';

const PAGE = 100;
/** A thread numbers its own comments. Any later one is a reply. */
const FIRST_COMMENT = 1;

const toRef = (branch: string): string => `refs/heads/${branch}`;
const toBranch = (ref = ''): string => ref.replace(/^refs\/heads\//, '');

function toComment({ id = 0, comments }: GitPullRequestCommentThread): HostComment {
  const first = comments?.find((comment) => comment.id === FIRST_COMMENT && !comment.isDeleted);
  return { id, body: first?.content ?? '', author: first?.author?.id ?? '' };
}

/** Each comment is a thread of its own. They come in one page. */
function commentApi({ git, project, name }: AzureDevOpsClient, number: number): CommentApi {
  return {
    async list() {
      const threads = await git.getThreads(name, number, project);
      return threads.map(toComment).sort((a, b) => a.id - b.id);
    },
    async add(content) {
      // An active thread would block the merge wherever a policy asks for comments to be resolved.
      const thread = { status: CommentThreadStatus.Closed, comments: [{ content, commentType: CommentType.Text }] };
      return toComment(await git.createThread(thread, name, number, project));
    },
    async edit({ id }, content) {
      await git.updateComment({ content }, name, number, id, FIRST_COMMENT, project);
    },
    remove: ({ id }) => git.deleteComment(name, number, id, FIRST_COMMENT, project),
  };
}

export function pullApi(client: AzureDevOpsClient): PullApi {
  const { git, project, name, site } = client;

  function toPull(pull: GitPullRequest): HostPull {
    const { pullRequestId: number = 0, status, title = '', description = '', forkSource, sourceRefName = '' } = pull;
    return {
      number,
      url: `${site}/_git/${encodeURIComponent(name)}/pullrequest/${number}`,
      state:
        status === PullRequestStatus.Active ? 'open' : status === PullRequestStatus.Completed ? 'merged' : 'closed',
      title,
      body: description,
      branch: toBranch(forkSource?.name ?? sourceRefName),
      commit: pull.lastMergeSourceCommit?.commitId ?? '',
      base: toBranch(pull.targetRefName),
      isFork: Boolean(forkSource),
      ref: forkSource ? `refs/pull/${number}/source` : sourceRefName,
    };
  }

  const get = async (number: number): Promise<HostPull> => toPull(await git.getPullRequest(name, number, project));

  return {
    async list(branch, state) {
      const status = state === 'open' ? PullRequestStatus.Active : PullRequestStatus.All;
      const criteria = { sourceRefName: toRef(branch), status };
      const pulls: HostPull[] = [];
      for (;;) {
        const page = await git.getPullRequests(name, criteria, project, undefined, pulls.length, PAGE);
        if (page.length === 0) return pulls;
        // A listing cuts each description at 400 characters.
        for (const { pullRequestId = 0 } of page) pulls.push(await get(pullRequestId));
      }
    },
    get,
    async create({ branch, base, title, body }) {
      const fields = { sourceRefName: toRef(branch), targetRefName: toRef(base), title, description: body };
      return toPull(await git.createPullRequest(fields, name, project));
    },
    async edit({ number }, { title, body, base, closes }) {
      // An abandoned pull request cannot be edited, so that comes last.
      const changes: GitPullRequest[] = [{ title, description: body }];
      if (base) changes.push({ targetRefName: toRef(base) });
      if (closes) changes.push({ status: PullRequestStatus.Abandoned });
      for (const change of changes) await git.updatePullRequest(change, name, number, project);
    },
    comments: (number) => commentApi(client, number),
    async examine() {
      const { isDisabled } = await git.getRepository(name, project);
      if (isDisabled) throw new UserError(`${project}/${name} is disabled. Enable it in the project's settings.`);
      await git.getPullRequests(name, { status: PullRequestStatus.Active }, project, undefined, 0, 1);
      return [];
    },
  };
}

import { giteaApi, type Api, type Comment } from 'gitea-js';
import type { Step } from '../../../infra/hosting/step.js';
import type { CommentApi, HostComment } from '../../../ports/git-host-api.js';

/** One repository's API, for one step. */
export interface GiteaClient {
  repos: Api<unknown>['repos'];
  /** The first two arguments of every call. */
  where: [owner: string, name: string];
  /** Whose token it is. */
  readLogin: () => Promise<string>;
}

export function openClient(step: Step, url: string, repository: string, token: string): GiteaClient {
  const [owner = '', name = ''] = repository.split('/');
  const { repos, user } = giteaApi(url, {
    token,
    async customFetch(target, init = {}) {
      const { text, status, headers } = await step.send(target as string, init);
      return new Response(text || null, { status, headers });
    },
  });
  let login: string | undefined;
  const readLogin = async (): Promise<string> => (login ??= (await user.userGetCurrent()).data.login ?? '');
  return { repos, where: [owner, name], readLogin };
}

/** A server may give fewer than it is asked for, so only its headers say that a page is the last. */
export async function readPages<Item>(
  read: (query: { page: number; limit: number }) => Promise<{ data: Item[]; headers: Headers }>,
  most = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  for (let page = 1; ; page++) {
    const { data, headers } = await read({ page, limit: 50 });
    items.push(...data);
    const hasMore = headers.get('link')?.includes('rel="next"') ?? items.length < Number(headers.get('x-total-count'));
    if (!hasMore || data.length === 0 || items.length >= most) return items;
  }
}

const toComment = ({ id = 0, body = '', user }: Comment): HostComment => ({ id, body, author: user?.login ?? '' });

/** A pull request has the comments of the issue with its number. They come in one page. */
export function commentApi({ repos, where }: GiteaClient, number: number): CommentApi {
  return {
    list: async () => (await repos.issueGetComments(...where, number)).data.map(toComment),
    add: async (body) => toComment((await repos.issueCreateComment(...where, number, { body })).data),
    async edit({ id }, body) {
      await repos.issueEditComment(...where, id, { body });
    },
    async remove({ id }) {
      await repos.issueDeleteComment(...where, id);
    },
  };
}

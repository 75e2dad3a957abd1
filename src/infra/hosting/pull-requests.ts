import type { PullRequest } from '../../domain/fixes/fix.js';
import { breakAt, codeBlock, cutMarkdown } from '../../domain/markdown.js';
import { cutText } from '../../domain/text.js';
import type { HostPull } from '../../ports/git-host-api.js';
import type { OpenPull, PreviewComment, PublishRequest, WithdrawRequest } from '../../ports/git-host.js';
import {
  isSameText,
  isShowing,
  keepComment,
  marked,
  markerIn,
  ownComments,
  removeComments,
  unmarked,
  type Marker,
  type Session,
} from './comments.js';
import { unlessRefused } from './step.js';

const LONGEST_REASON = 2000;

interface Pull extends HostPull {
  /** Undefined if a person opened the pull request. */
  marker: Marker | undefined;
}

const withMarker = (pull: HostPull, key: string): Pull => ({ ...pull, marker: markerIn(pull.body, key) });
const wholeTextKey = (key: string): string => `whole text of ${key}`;

/** Newest first. A fork can have a branch of the same name. */
async function listPulls(
  { api }: Session,
  { branch, key }: { branch: string; key: string },
  state: 'open' | 'ended',
): Promise<Pull[]> {
  return (await api.pulls.list(branch, state))
    .filter((pull) => pull.branch === branch && !pull.isFork && (pull.state === 'open') === (state === 'open'))
    .map((pull) => withMarker(pull, key))
    .sort((a, b) => b.number - a.number);
}

async function showsFix(session: Session, { marker, number }: Pull, key: string): Promise<boolean> {
  return marker?.hasKey === true || (await ownComments(session, session.api.pulls.comments(number), key)).length > 0;
}

/** The branch's open pull request, or else a pull request for this fix that a person merged or closed. */
async function findPull(session: Session, request: PublishRequest): Promise<Pull | undefined> {
  const open = await listPulls(session, request, 'open');
  const current = open.findLast(({ marker }) => marker?.hasKey) ?? open.find(({ base }) => base === request.base);
  if (current) return current;
  for (const pull of await listPulls(session, request, 'ended')) {
    const isWithdrawn = pull.state === 'closed' && pull.marker?.kind === 'withdrawn';
    if (await showsFix(session, pull, request.key)) return isWithdrawn ? undefined : pull;
  }
  return undefined;
}

/** As much of the text as a description takes, with room for the longer marker of a withdrawal. */
function fitDescription({ profile }: Session, { key, body }: PublishRequest): string {
  const { descriptionLimit = Infinity, textLimit } = profile;
  const note = `This is cut to fit ${textLimit.host}'s limit. Before you merge, read the whole text in driftwarden's comment.`;
  return cutMarkdown(body, descriptionLimit - marked('withdrawn', key, '').length, note);
}

/** Not every host refuses a duplicate. If two attempts ran at once, both keep the oldest pull request. */
async function openPull(session: Session, request: PublishRequest): Promise<Pull> {
  const { api, step, profile } = session;
  const { key, branch, base, title } = request;
  const body = marked('fix', key, fitDescription(session, request));
  const made = await step.createOnce(
    async () => withMarker(await api.pulls.create({ branch, base, title, body }), key),
    () => findPull(session, request),
  );
  const own = (await listPulls(session, request, 'open')).filter(({ marker }) => marker?.hasKey);
  const kept = own.pop() ?? made;
  const pointer = `A duplicate of ${profile.terms.pull} ${kept.number}.`;
  for (const duplicate of own) await api.pulls.edit(duplicate, { body: pointer, closes: true });
  return kept;
}

async function update(session: Session, pull: Pull, request: PublishRequest): Promise<void> {
  const { api, profile } = session;
  const { key, title, base } = request;
  const thread = api.pulls.comments(pull.number);
  // A pull request that a person or another fix opened keeps its description, and gets a comment instead.
  if (!pull.marker?.hasKey) return keepComment(session, thread, key, marked('fix', key, request.body));

  const description = fitDescription(session, request);
  const body = marked('fix', key, description);
  if (pull.base !== base) await api.pulls.edit(pull, { title, body, base });
  else if (!isSameText(pull.title, title) || !isShowing(pull, body)) await api.pulls.edit(pull, { title, body });

  const whole = wholeTextKey(key);
  if (description !== request.body) await keepComment(session, thread, whole, marked('fix', whole, request.body));
  else if (profile.descriptionLimit) await removeComments(thread, await ownComments(session, thread, whole));
}

export async function publish(session: Session, request: PublishRequest): Promise<PullRequest | null> {
  const pull = (await findPull(session, request)) ?? (request.mayOpen ? await openPull(session, request) : undefined);
  if (!pull) return null;
  if (pull.state === 'open') await update(session, pull, request);
  return { number: pull.number, url: pull.url, state: pull.state };
}

export async function withdraw(session: Session, request: WithdrawRequest): Promise<void> {
  const { api, profile } = session;
  const { key, why } = request;
  const reason = breakAt(codeBlock(cutText(why, LONGEST_REASON).split(/\r?\n/)), profile.actedOn);
  const notice = marked('withdrawn', key, `**driftwarden no longer offers this fix.**\n\n${reason}`);
  for (const pull of await listPulls(session, request, 'open')) {
    if (!(await showsFix(session, pull, key))) continue;
    await keepComment(session, api.pulls.comments(pull.number), key, notice);
    if (pull.marker?.hasKey)
      await api.pulls.edit(pull, { body: marked('withdrawn', key, unmarked(pull.body)), closes: true });
  }
}

/** Undefined if the repository has no open pull request with this number. */
export async function findOpenPull({ api }: Session, number: number): Promise<OpenPull | undefined> {
  const pull = await unlessRefused([404], api.pulls.get(number));
  if (pull?.state !== 'open') return undefined;
  const { branch, commit, base, isFork, ref } = pull;
  return { number, branch, commit, base, isFork, ref };
}

export function keepPreview(session: Session, { number, environment, body }: PreviewComment): Promise<void> {
  const key = `preview of ${environment}`;
  return keepComment(session, session.api.pulls.comments(number), key, marked('preview', key, body));
}

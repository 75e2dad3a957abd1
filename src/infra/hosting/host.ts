// Builds a `GitHost` from a host's API, so that every host behaves alike.
import { messageOf, UserError } from '../../domain/errors.js';
import { breakAt, cutMarkdown } from '../../domain/markdown.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { capital, cutText, printableText } from '../../domain/text.js';
import type { HostApi } from '../../ports/git-host-api.js';
import type { GitHost, HostProfile, IssueSettings, IssueTracker } from '../../ports/git-host.js';
import { RateLimited } from '../../ports/notifier.js';
import type { Session } from './comments.js';
import { examineIssues, keepIssue, requireFitRepository } from './issues.js';
import { findOpenPull, keepPreview, publish, withdraw } from './pull-requests.js';
import { holdFor, readStatus, Step, TIMING, within, type Refusal, type Timing } from './step.js';
import { readToken, tokenHolder, type Holder, type TokenSettings } from './token.js';

/** No host takes less. */
const LONGEST_TITLE = 255;

/** What a step reads and writes. */
type Subject = 'pulls' | 'issues';

export interface HostAccess {
  profile: HostProfile;
  address: string;
  repository: string;
  holder: Holder;
  parentEnv: NodeJS.ProcessEnv;
  timing?: Timing;
  /** Signs in, and adds each token that it uses to the step's `secrets`. */
  connect(step: Step, repository: string): Promise<HostApi>;
  /** What to do about a refusal that only this host makes. */
  advise?(status: number, message: string): string | undefined;
}

const isLimited = (error: unknown): boolean => readStatus(error) === 429 || /rate limit/i.test(messageOf(error));

function adviceFor(error: unknown, access: HostAccess, subject: Subject): string {
  const { profile, holder, repository } = access;
  const { id, addressKey, rights } = profile;
  const status = readStatus(error) ?? 0;
  if (isLimited(error)) return `${capital(holder.name)} is over its rate limit. Try later.`;
  const particular = access.advise?.(status, messageOf(error));
  if (particular) return particular;
  if (status === 401) return `${capital(holder.name)} is wrong or has expired. ${holder.renewal}`;
  if (status === 403) return `Give ${holder.name} ${rights[subject]} of ${repository}.`;
  if (status === 404 || (status >= 300 && status < 400))
    return `Check ${id}.repository and ${id}.${addressKey}, and that ${holder.name} can see it.`;
  if (![400, 409, 422].includes(status)) return `Check ${id}.${addressKey}, and that the worker can reach it.`;
  return subject === 'issues'
    ? 'Check the settings in notify.issue.'
    : `Check that ${id}.repository is where the branch was pushed, and that it has a commit.`;
}

/** A client's own error holds the request, so it is not kept as the cause. */
function explainFailure(error: unknown, access: HostAccess, secrets: string[], subject: Subject): UserError {
  if (error instanceof UserError) return error;
  const { host } = access.profile.textLimit;
  const { cause, response } = error as Error & { response?: Refusal };
  if (cause instanceof UserError) return new UserError(`${host} could not be reached. ${cause.message}`);
  const message = new Redactor(secrets).text(messageOf(error)).replace(/ - https:\S+$|\.$/, '');
  const said = cutText(printableText(message.replace(/\s+/g, ' ')), 300);
  const what = response ? `answered ${response.status}` : 'gave no usable answer';
  const problem = `${host} ${what} for ${access.repository}: ${said}. ${adviceFor(error, access, subject)}`;
  return isLimited(error) ? new RateLimited(problem, holdFor(response?.headers)) : new UserError(problem);
}

/** Runs one step. Any failure except an abort is thrown as a `UserError` that says how to fix it. */
export async function runStep<T>(
  access: HostAccess,
  subject: Subject,
  signal: AbortSignal | undefined,
  work: (step: Step) => Promise<T>,
): Promise<T> {
  const { parentEnv, timing = TIMING } = access;
  let step: Step | undefined;
  try {
    return await within(timing.step, signal, (either) => {
      step = new Step(parentEnv, timing, either);
      return work(step);
    });
  } catch (error) {
    signal?.throwIfAborted();
    throw explainFailure(error, access, step?.secrets ?? [], subject);
  }
}

function inSession<T>(
  access: HostAccess,
  subject: Subject,
  signal: AbortSignal | undefined,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { profile, repository } = access;
  return runStep(access, subject, signal, async (step) =>
    work({ api: await access.connect(step, repository), step, profile }),
  );
}

/** Breaks what this host would act on. That lengthens the text, which must not take it over the limit. */
function withInertBody<Text extends { body: string }>({ actedOn, textLimit }: HostProfile, text: Text): Text {
  const room = Math.max(text.body.length, textLimit.characters);
  const note = `The rest is cut to fit ${textLimit.host}'s limit.`;
  return { ...text, body: cutMarkdown(breakAt(text.body, actedOn), room, note) };
}

/** A title and a body as this host gets them. */
export function inertOn<Text extends { title: string; body: string }>(profile: HostProfile, text: Text): Text {
  const title = breakAt(text.title, profile.actedOn)
    .slice(0, LONGEST_TITLE)
    .replace(/\p{Cs}$/u, '');
  return { ...withInertBody(profile, text), title };
}

function issueTracker(host: HostAccess, { repository = host.repository, allowPublic }: IssueSettings): IssueTracker {
  const { profile, address, holder } = host;
  const use = <T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> =>
    inSession({ ...host, repository }, 'issues', signal, async (session) => {
      await requireFitRepository(session, allowPublic);
      return work(session);
    });
  return {
    destination: `${profile.id} ${address} ${holder.name}`,
    keepIssue(request, signal) {
      const page = inertOn(profile, request.page);
      const comment = request.comment && withInertBody(profile, request.comment);
      return use(signal, (session) => keepIssue(session, { ...request, page, comment }));
    },
    examine: (assignees, signal) => use(signal, (session) => examineIssues(session, repository, assignees)),
  };
}

export function createGitHost(access: HostAccess): GitHost {
  const { profile, repository, holder } = access;
  const { pull: term } = profile.terms;
  const use = <T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T> =>
    inSession(access, 'pulls', signal, work);
  return {
    publish: (request, signal) => use(signal, (session) => publish(session, inertOn(profile, request))),
    withdraw: (request, signal) => use(signal, (session) => withdraw(session, request)),
    keepPreview: (comment, signal) => use(signal, (session) => keepPreview(session, withInertBody(profile, comment))),
    async openPull(number, signal) {
      const pull = await use(signal, (session) => findOpenPull(session, number));
      if (pull) return pull;
      throw new UserError(`${repository} has no open ${term} ${number} that ${holder.name} can see.`);
    },
    issues: (settings) => issueTracker(access, settings),
    examine: (signal) =>
      use(signal, async ({ api }) => {
        const warnings = await api.pulls.examine();
        await api.identify();
        const found = `${holder.name} reads the ${term}s of ${repository}; only a fix shows that it may write them`;
        return { found, warnings };
      }),
  };
}

/** A host whose only way to sign in is a given token. Each step reads the token again. */
export function createTokenHost(
  settings: TokenSettings & { url: string; repository: string },
  access: Pick<HostAccess, 'profile' | 'parentEnv' | 'timing' | 'advise'> & {
    connect: (step: Step, repository: string, token: string) => HostApi;
  },
): GitHost {
  return createGitHost({
    ...access,
    address: settings.url,
    repository: settings.repository,
    holder: tokenHolder(settings),
    async connect(step, repository) {
      const token = await readToken(settings, access.parentEnv);
      step.secrets.push(token);
      return access.connect(step, repository, token);
    },
  });
}

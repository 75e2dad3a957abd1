import { UserError } from '../domain/errors.js';
import type { Receipt } from '../domain/notify/channel.js';
import type { IncidentStep } from '../domain/notify/incidents.js';
import type { Handoff, Interest, Notice } from '../domain/notify/notice.js';
import type { Instant } from '../domain/time.js';
import type { Environment, EnvironmentBlock } from './environment.js';
import type { Examined, GitHostModule, OpenGitHost, Page, TextLimit } from './git-host.js';
import type { Module, Problem } from './module.js';

/** One stored document that all environments with the same destination share. */
export interface SharedMemo {
  read<T>(): Promise<T | undefined>;
  /** `change` runs again if another worker wrote first. If it returns nothing, the document stays as it is. */
  update<T extends object>(change: (current: T | undefined) => T | undefined): Promise<void>;
}

export interface Post {
  /** Undefined when only the page or an incident has changed, or when the last receipt set `lookAgainAt`. */
  notice: Notice | undefined;
  /** Given only to a notifier that has a `pageLimit`. */
  page: Page | undefined;
  /** Given only to a notifier that keeps `incidents`. */
  incident?: IncidentStep;
  /** The address of the environment's page, in whichever channel keeps one. */
  link: string | undefined;
  /** The receipt of this channel's previous post. */
  last: Receipt;
  shared: SharedMemo;
}

/** One environment's channel. Making one calls nothing. Its errors are shown to people, so they must hold no secret. */
export interface Notifier {
  /** Null for a channel that takes only handoffs. */
  interest: Interest | null;
  /** Set by a channel that a pipeline listens to. It is given a notice with a `handoff` for each of these events. */
  handoffs?: Handoff['event'][];
  /** Set by a channel that keeps one page for each environment up to date, such as an issue. */
  pageLimit?: TextLimit;
  /** Set by a channel that people read as a feed. It is given the notices of a burst as one, across environments. */
  isFeed?: true;
  /** Set by a channel that pages people. It is given no notices, but each incident to open or resolve. */
  incidents?: { forFailedChecks: boolean };
  /** Names what the channel's rate limit applies to. A worker sends one post at a time to each destination. */
  destination: string;
  /** The pause between two posts to the destination, in milliseconds. */
  gap: number;
  /** The same post may be given again after it succeeded. Returns `heldUntil` if a limit allows no post before then. */
  send(post: Post, signal: AbortSignal): Promise<Receipt | { heldUntil: Instant }>;
  /** Checks the channel for `doctor`, and posts nothing. */
  examine(assignees: string[], signal: AbortSignal): Promise<Examined>;
}

export interface NotifierContext {
  environment: Environment;
  /** The worker's variables, which hold the notifier's secrets. */
  parentEnv: NodeJS.ProcessEnv;
  /** The variables of the environment's plan, for a notifier that signs in to a cloud as the plan does. */
  planVariables: Record<string, string>;
  gitHost: OpenGitHost | undefined;
}

/** Made with `defineNotifier`. Its `id` is its key in `notify`, and names its channel in the store and in workflow ids. */
export interface NotifierModule extends Module {
  /** For a notifier that works through a git host. `hosts` are all that are registered. */
  gitHostProblems(environment: EnvironmentBlock, hosts: GitHostModule[]): Problem[];
  /** Loads the notifier's code. `settings` are those of one of the environment's channels of this kind. */
  open(settings: object, context: NotifierContext): Promise<Notifier>;
}

/** A refusal that says how many milliseconds to wait. */
export class RateLimited extends UserError {
  constructor(
    message: string,
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

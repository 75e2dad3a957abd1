import type { Environment } from './environment.js';
import { UserError } from '../domain/errors.js';
import type { Receipt } from '../domain/notify/channel.js';
import type { Interest, Notice } from '../domain/notify/notice.js';
import type { Instant } from '../domain/time.js';
import type { Module } from './module.js';

/** An environment as it is now, for a channel that keeps one page up to date. */
export interface Page {
  title: string;
  /** Markdown. */
  body: string;
  isOpen: boolean;
  /** The GitHub logins of those who answer for it. */
  assignees: string[];
}

/** One document that every environment with the same destination shares. */
export interface SharedMemo {
  read<T>(): Promise<T | undefined>;
  /** Another worker may write it too, so `change` may run again. It gives nothing to leave it as it is. */
  update<T extends object>(change: (current: T | undefined) => T | undefined): Promise<void>;
}

export interface Post {
  /** None when only the page has changed, or the last receipt asked for another look. */
  notice: Notice | undefined;
  page: Page | undefined;
  /** The address of the environment's page, in whichever channel keeps it. */
  link: string | undefined;
  last: Receipt;
  shared: SharedMemo;
}

export interface Examined {
  found: string;
  warnings: string[];
}

/** One environment's channel. Making one calls nothing. Its errors are shown, so they hold no secret. */
export interface Notifier {
  interest: Interest;
  keepsPage: boolean;
  /** Names what its rate limit applies to. A worker sends one post at a time to each, `gap` milliseconds apart. */
  destination: string;
  gap: number;
  /** It may be given a post again that it has carried out. `heldUntil`: a limit allows none before then. */
  send(post: Post, signal: AbortSignal): Promise<Receipt | { heldUntil: Instant }>;
  /** Posts nothing. */
  examine(assignees: string[], signal: AbortSignal): Promise<Examined>;
}

/** Gives nothing for an environment that does not use the channel. */
export type NotifierFactory = (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Notifier | undefined;

/** A refusal that says when to come back, in milliseconds. */
export class RateLimited extends UserError {
  constructor(
    message: string,
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

/** Its `id` is its key in `notify`, and names its channel in the store and in workflow ids. */
export interface NotifierModule extends Module {
  load(): Promise<NotifierFactory>;
}

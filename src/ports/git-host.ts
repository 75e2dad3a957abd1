import type { PullRequest } from '../domain/fixes/fix.js';
import type { EnvironmentBlock } from './environment.js';
import type { Module } from './module.js';

export interface PublishRequest {
  /** Names one fix. It is the same however often the step is retried. */
  key: string;
  /** Already pushed. */
  branch: string;
  base: string;
  title: string;
  body: string;
  /** False: update the pull request if there is one, and open none. */
  mayOpen: boolean;
}

export interface WithdrawRequest {
  key: string;
  branch: string;
  /** Plain text. */
  why: string;
}

export interface OpenPull {
  number: number;
  branch: string;
  commit: string;
  base: string;
  isFork: boolean;
}

export interface PreviewComment {
  number: number;
  environment: string;
  body: string;
}

/** Where a repository's pull requests are. It never merges. Its steps are safe to repeat, and throw a `UserError`. */
export interface GitHost {
  /** Null if there is none and none may be opened. `closed` means that a person closed it. */
  publish(request: PublishRequest, signal?: AbortSignal): Promise<PullRequest | null>;
  withdraw(request: WithdrawRequest, signal?: AbortSignal): Promise<void>;
  openPull(number: number, signal?: AbortSignal): Promise<OpenPull>;
  /** Leaves one comment for the environment, with this text. */
  keepPreview(comment: PreviewComment, signal?: AbortSignal): Promise<void>;
}

export interface GitHostModule extends Module {
  /** The host's section of an environment. Undefined if the environment does not use this host. */
  settings(environment: EnvironmentBlock): object | undefined;
  /** The logins that a block of `owners` lists for this host. */
  logins(owner: object): string[];
}

// What a git host's module supplies: its API's calls, one for one. `src/infra/hosting` builds a `GitHost` from them, and
// holds every rule about what to post and how to find it again.
import type { PullRequest } from '../domain/fixes/fix.js';
import type { OpenPull } from './git-host.js';

/** A description or a comment, as the host gives it back. */
export interface StoredText {
  body: string;
  /** For a host that stores something other than the Markdown that it was given. `body` then needs only the markers. */
  shows?: (markdown: string) => boolean;
}

export interface HostComment extends StoredText {
  id: number;
  author: string;
}

/** The comments of one pull request or issue. */
export interface CommentApi {
  /** Oldest first. */
  list(): Promise<HostComment[]>;
  add(body: string): Promise<HostComment>;
  edit(comment: HostComment, body: string): Promise<void>;
  remove(comment: HostComment): Promise<void>;
}

export interface HostPull extends PullRequest, OpenPull, StoredText {
  title: string;
}

export interface PullEdit {
  title?: string;
  body: string;
  base?: string;
  closes?: true;
}

export interface PullApi {
  /** Those from a branch, which may include others. It must list and not search, because a search lags behind a creation. */
  list(branch: string, state: 'open' | 'ended'): Promise<HostPull[]>;
  get(number: number): Promise<HostPull>;
  create(fields: { branch: string; base: string; title: string; body: string }): Promise<HostPull>;
  edit(pull: HostPull, fields: PullEdit): Promise<void>;
  comments(number: number): CommentApi;
  /** Reads whatever shows that pull requests can be opened, and writes nothing. Gives warnings. */
  examine(): Promise<string[]>;
}

export interface HostIssue extends StoredText {
  number: number;
  url: string;
  isOpen: boolean;
  title: string;
  author: string;
  labels: string[];
  assignees: string[];
}

export interface IssueEdit {
  title?: string;
  body?: string;
  state?: 'open' | 'completed' | 'duplicate';
}

export interface IssueApi {
  longestLabel: number;
  mostAssignees: number;
  readRepository(): Promise<{ name: string; hasIssues: boolean; isPrivate: boolean }>;
  /** Those that have the label, in any state. Without a label, those that are open. Never a pull request. */
  list(label?: string): Promise<HostIssue[]>;
  /** Undefined if it has moved elsewhere. */
  get(number: number): Promise<HostIssue | undefined>;
  create(fields: { title: string; body: string; labels: string[] }): Promise<HostIssue>;
  edit(issue: HostIssue, fields: IssueEdit): Promise<void>;
  /** Gives the labels that the issue then has. */
  addLabels(issue: HostIssue, labels: string[]): Promise<string[]>;
  /** Leaves any other assignee. Gives those of `added` that the host did not take. */
  assign(issue: HostIssue, added: string[], removed: string[]): Promise<string[]>;
  /** Undefined if only an attempt would tell. */
  canAssign(login: string): Promise<boolean | undefined>;
  comments(number: number): CommentApi;
  /** Fails unless the issues can be read. */
  examine(): Promise<void>;
}

/**
 * One repository's API, for one step. A call that the host refuses throws an error with a `status` and a `response`, as
 * `HostError` has. A call that creates something is never retried, because it may have worked all the same.
 */
export interface HostApi {
  /** Gives a test for the `author` of driftwarden's own posts. */
  identify(): Promise<(author: string) => boolean>;
  pulls: PullApi;
  issues: IssueApi;
}

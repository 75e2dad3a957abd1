import type { z } from 'zod';
import type { PullRequest } from '../domain/fixes/fix.js';
import type { JsonObject } from '../domain/json.js';
import type { Receipt } from '../domain/notify/channel.js';
import type { EnvironmentBlock } from './environment.js';
import type { Module } from './module.js';

/** How long a comment or an issue may be. The reports' layouts need at least 65,000 characters. */
export interface TextLimit {
  /** The name that a text gives when it says whose limit it was cut to. */
  host: string;
  /** What is left after the host has added its markers. */
  characters: number;
}

/** What the host's own users call things, in lower case. */
export interface HostTerms {
  pull: string;
  issue: string;
}

/** What the code that all hosts share has to know of one. */
export interface HostProfile {
  /** Its key in an environment and in an owner. */
  id: string;
  terms: HostTerms;
  textLimit: TextLimit;
  /** Set if a pull request's description takes less than a comment. The whole text then goes in a comment. */
  descriptionLimit?: number;
  /** Empty matches inside the text that this host acts on, besides what `inertText` breaks for every host. */
  actedOn: RegExp[];
  /** The key of its section that holds its address. */
  addressKey: string;
  /** What a token needs for each job. Each completes "Give the token …". */
  rights: Record<'pulls' | 'issues' | 'git', string>;
}

/** How git signs in to an environment's repository, as far as its git host has a say. */
export interface GitSignIn {
  /** It is asked again for each command, because a token may be renewed. */
  token?: () => Promise<string>;
  /** A sentence to add when the host refuses git. */
  advice: string;
}

/** A repository's clone URL, of either protocol, taken apart. */
export interface RemoteAddress {
  /** For SSH, the same host over HTTPS. */
  origin: string;
  hostname: string;
  /** The path's steps, decoded and without `.git`. */
  steps: string[];
}

export interface PublishRequest {
  /** Identifies one fix. It stays the same when the step is retried. */
  key: string;
  /** The branch has already been pushed. */
  branch: string;
  base: string;
  title: string;
  body: string;
  /** If false, an existing pull request is updated, but none is opened. */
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
  /** Where the repository keeps `commit`, even if that is a fork's. */
  ref: string;
}

export interface PreviewComment {
  number: number;
  environment: string;
  body: string;
}

/** An environment as it is now, for an issue or any other page that is kept up to date. */
export interface Page {
  title: string;
  /** Markdown. */
  body: string;
  isOpen: boolean;
  /** The git host's logins of the people who own the open cases. */
  assignees: string[];
}

export interface IssueRequest {
  environment: string;
  label: string;
  page: Page;
  /** What has just happened, in Markdown. It is posted once for each `id`, unless a new issue already shows it. */
  comment: { id: string; body: string } | undefined;
  /** The `memo` of the last receipt. */
  memo: object | undefined;
}

/** What `doctor` prints about a destination that answers. */
export interface Examined {
  found: string;
  warnings: string[];
}

export interface IssueSettings {
  /** The default is the repository that gets the pull requests. */
  repository?: string;
  /** An issue says which ports are open and who opened them, so a public repository is refused without this. */
  allowPublic: boolean;
}

/** The issues of one repository. */
export interface IssueTracker {
  /** Names the account that the host's rate limit applies to. */
  destination: string;
  /** Leaves exactly one issue for the environment, which shows the page and is open or closed as the page is. */
  keepIssue(request: IssueRequest, signal: AbortSignal): Promise<Receipt>;
  /** Checks the token and the assignees, and writes nothing. */
  examine(assignees: string[], signal: AbortSignal): Promise<Examined>;
}

/**
 * Where a repository's pull requests and issues are. It never merges. Making one calls nothing. Every step is safe to
 * repeat, and fails with a `UserError` that holds no secret.
 */
export interface GitHost {
  /** Gives null if there is no pull request and none may be opened. `closed` means that a person closed it. */
  publish(request: PublishRequest, signal?: AbortSignal): Promise<PullRequest | null>;
  withdraw(request: WithdrawRequest, signal?: AbortSignal): Promise<void>;
  /** Throws unless the pull request with this number is open. */
  openPull(number: number, signal?: AbortSignal): Promise<OpenPull>;
  /** Leaves exactly one comment for the environment, with this text. */
  keepPreview(comment: PreviewComment, signal?: AbortSignal): Promise<void>;
  issues(settings: IssueSettings): IssueTracker;
  /** Checks the token and the repository for `doctor`, and writes nothing. */
  examine(signal?: AbortSignal): Promise<Examined>;
}

export type OpenGitHost = GitHost & Pick<GitHostModule, 'textLimit' | 'terms'>;

/** Made with `defineGitHost`. Its `id` is its key in an environment and in an owner. */
export interface GitHostModule extends Module {
  /** The form of a repository's name on this host. */
  repository: z.ZodType<string>;
  textLimit: TextLimit;
  terms: HostTerms;
  actedOn: HostProfile['actedOn'];
  /** The folder in which the host looks for CODEOWNERS before it looks at the top. */
  ownersFolder?: string;
  /** The host's section for a clone, if its address or its files suggest this host. */
  propose?: (remote: RemoteAddress, files: string[]) => JsonObject | undefined;
  /** Rewrites `host/path`, in lower case, to the usual form, if the host serves a repository under several. */
  usualPlace?: (place: string) => string;
  /** The number of the pull request of the environment's repository that this CI job runs for. */
  pullInJob(environment: EnvironmentBlock, variables: NodeJS.ProcessEnv): number | undefined;
  gitSignIn(environment: EnvironmentBlock, parentEnv: NodeJS.ProcessEnv): GitSignIn;
  /** The variable in which the host's CI names the Markdown file that it shows as a job's summary. */
  jobSummaryVariable?: string;
  /** The host's section of an environment. Undefined if the environment does not use this host. */
  settings(environment: EnvironmentBlock): object | undefined;
  /** The logins that a block of `owners` lists for this host. */
  logins(owner: object): string[];
  /** Loads the host's code. Gives nothing if the environment does not use this host. */
  open(environment: EnvironmentBlock, parentEnv: NodeJS.ProcessEnv): Promise<OpenGitHost | undefined>;
}

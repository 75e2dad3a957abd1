import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CheckFailure } from '../../domain/errors.js';
import type { Instant } from '../../domain/time.js';
import type { Checkout, Head } from './checkout.js';

const FETCHED = 'refs/driftwarden/branch';
const COMMITTER = { NAME: 'driftwarden', EMAIL: 'driftwarden@driftwarden.invalid' };

/** A branch or a tag of the repository itself. A fork's commits are on neither, so they are never planned. */
export interface Tip {
  name: string;
  ref: string;
  commit: string;
}

/** Reads and pushes branches other than the default one, and stages changes in the worker's own clone. */
export class Branches {
  constructor(
    private readonly checkout: Checkout,
    private readonly repo: string,
  ) {}

  /** Every branch and tag, by name. A branch hides a tag of the same name. */
  async tips(): Promise<Map<string, Tip>> {
    const lines = await this.checkout.remote('ls-remote', ['--heads', '--tags', '--refs'], [this.repo]);
    const tips = [...lines.matchAll(/^(\w+)\t(refs\/\w+\/(.+))$/gm)].map(
      ([, commit = '', ref = '', name = '']) => [name, { name, ref, commit }] as const,
    );
    return new Map(tips.reverse());
  }

  /** Whether driftwarden made the branch's last commit. An amend or a rebase changes the committer. */
  async isOurs(tip: Tip): Promise<boolean> {
    await this.fetch(tip);
    const flags = ['--no-show-signature', '--max-count=1', '--format=%ce'];
    return (await this.checkout.inClone('log', flags, [FETCHED, '--'])).trim() === COMMITTER.EMAIL;
  }

  /** Stages the result of merging the branch into the default branch, because that result is what will be applied. */
  async stageBranch(tip: Tip, base: Head): Promise<void> {
    const { checkout } = this;
    await this.fetch(tip);
    const fork = await checkout.inClone('merge-base', [], [base.commit, FETCHED]).catch(() => {
      throw new CheckFailure('repository', `${tip.name} shares no history with ${base.branch}.`);
    });
    const file = this.scratchFile('patch');
    await checkout.inClone('diff-tree', ['-p', '--binary', `--output=${file}`], [fork.trim(), FETCHED]);
    await this.apply(file, tip.name, base);
  }

  /** Stages a change that is on no branch, on top of the default branch. */
  async stagePatch(patch: string, name: string, base: Head): Promise<void> {
    const file = this.scratchFile('patch');
    await writeFile(file, patch);
    await this.apply(file, name, base);
  }

  async stage(paths: string[]): Promise<void> {
    if (paths.length) await this.checkout.inClone('add', ['--all', '--force'], ['--', ...paths]);
  }

  async stagedFiles(): Promise<string[]> {
    const names = await this.checkout.inClone('diff-index', ['--cached', '--name-only', '-z'], ['HEAD', '--']);
    return names.split('\0').filter(Boolean);
  }

  /** Removes the line of context that git repeats in each hunk's header, because that line may hold a secret. */
  async stagedPatch(context: number): Promise<string> {
    const flags = ['--cached', '-p', '--binary', `--unified=${context}`];
    return (await this.checkout.inClone('diff-index', flags, ['HEAD', '--'])).replace(/^(@@ [^@]* @@)[^\n]*/gm, '$1');
  }

  /** Commits the patch on top of the checkout. The same input gives the same hash, so a retry makes no second commit. */
  async commit(patch: string, message: string, at: Instant): Promise<string> {
    const { checkout } = this;
    const patchFile = this.scratchFile('patch');
    const messageFile = this.scratchFile('message');
    await Promise.all([writeFile(patchFile, patch), writeFile(messageFile, message)]);
    await checkout.inClone('apply', ['--cached', '--unidiff-zero', '--whitespace=nowarn'], [patchFile]);
    const tree = (await checkout.inClone('write-tree', [])).trim();
    const identity = ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries({ ...COMMITTER, DATE: at }).map(([key, value]) => [`GIT_${role}_${key}`, value] as const),
    );
    const flags = ['--no-gpg-sign', '-pHEAD', `-F${messageFile}`];
    return (await checkout.inClone('commit-tree', flags, [tree], Object.fromEntries(identity))).trim();
  }

  /** Fails if the branch is no longer at `expected`, so that nobody's commit is overwritten. */
  async push(commit: string, branch: string, expected: string | undefined): Promise<void> {
    const ref = `refs/heads/${branch}`;
    const flags = ['--quiet', '--no-verify', '--no-follow-tags', `--force-with-lease=${ref}:${expected ?? ''}`];
    await this.checkout.inClone('push', flags, [this.repo, `${commit}:${ref}`]);
  }

  private async apply(file: string, name: string, base: Head): Promise<void> {
    const { checkout } = this;
    await checkout.inClone('apply', ['--index', '--3way', '--allow-empty', '--whitespace=nowarn'], [file]).catch(() => {
      throw new CheckFailure('repository', `${name} conflicts with ${base.branch}. Rebase it.`);
    });
    await checkout.updateSubmodules();
  }

  private async fetch({ commit, ref }: Tip): Promise<void> {
    const flags = ['--quiet', '--no-tags', '--no-recurse-submodules'];
    await this.checkout.inClone('fetch', flags, [this.repo, `+${ref}:${FETCHED}`]);
    if ((await this.checkout.inClone('rev-parse', ['--verify'], [FETCHED])).trim() !== commit)
      throw new CheckFailure('repository', `${ref} moved while it was read.`, { transient: true });
  }

  private scratchFile(name: string): string {
    return join(this.checkout.folder, '.git', `driftwarden-${name}`);
  }
}

/** Finds a ref as people type it: a branch with or without its prefix, a tag, or the commit at the head of either. */
export function tipNamed(tips: Map<string, Tip>, typed: string): Tip | undefined {
  const isCommit = /^[\da-f]{7,64}$/i.test(typed);
  return (
    tips.get(typed) ??
    tips.get(typed.replace(/^(?:refs\/(?:heads|tags)|origin)\//, '')) ??
    [...tips.values()].find(({ commit }) => isCommit && commit.startsWith(typed.toLowerCase()))
  );
}

import { CheckFailure } from '../../domain/errors.js';
import type { Override } from '../../domain/findings/report.js';
import { capital } from '../../domain/text.js';
import { tipNamed, type Branches, type Tip } from '../../infra/git/branches.js';
import type { OpenPull } from '../../ports/git-host.js';

export interface PreviewRequest {
  /** Without it, the head of the pull request is previewed. */
  ref?: string;
  pullRequest?: number;
  allowFork: boolean;
  /** Besides those that the environment's cases have. */
  overrides?: Override[];
}

const PULL_REF = /^(?:refs\/[a-z-]+\/|pull\/)?(\d+)\/(?:head|merge)$/;

const refusal = (message: string): CheckFailure => new CheckFailure('repository', message);

/** A name or a short hash could be made to point at other code after a person had read it. */
function forkTip({ ref, allowFork }: PreviewRequest, pull: OpenPull, term: string): Tip {
  const { number, commit } = pull;
  if (!allowFork)
    throw refusal(
      `${capital(term)} ${number} is from a fork, and planning it would run its code with the plan identity. Once you have read that code, give --allow-fork, with its full commit as --ref.`,
    );
  if (ref?.toLowerCase() !== commit)
    throw refusal(
      `With --allow-fork, --ref must be the full commit that you read, and still the head of ${term} ${number}.`,
    );
  return { name: `${term} ${number}`, ref: pull.ref, commit };
}

/** What to plan. Unless a fork is allowed, it is the head of one of the repository's own branches or tags. */
export async function tipToPreview(
  branches: Branches,
  request: PreviewRequest,
  pull: OpenPull | undefined,
  term: string,
): Promise<Tip> {
  if (pull?.isFork) return forkTip(request, pull, term);
  const { ref = pull?.branch ?? '' } = request;
  const tips = await branches.tips();
  const own = pull && tips.get(pull.branch);
  const namesPull = pull && PULL_REF.exec(ref)?.[1] === String(pull.number);
  const tip = namesPull ? own : tipNamed(tips, ref);
  if (!tip)
    throw refusal(
      PULL_REF.test(ref) && !namesPull
        ? `${ref} may be a fork's code. Give its ${term} as --pr, or the name of its branch as --ref.`
        : `${ref} is not a branch or a tag of the repository, or the commit at the head of one. Push it. A fork's commits are refused.`,
    );
  if (!pull) return tip;
  if (own?.commit === tip.commit) return own;
  throw refusal(`${ref} is not the head of ${term} ${pull.number}, which is the branch ${pull.branch}.`);
}

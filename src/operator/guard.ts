import { realpath } from 'node:fs/promises';
import { NO_KNOWN_PRINCIPALS } from '../domain/attribution/audit-log.js';
import { UserError } from '../domain/errors.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import { expiredIgnores } from '../domain/fixes/ignored-changes.js';
import { GUARD_PATHS, guardChecks, ignoresCheck, spendCheck, withGap, type GuardCheck } from '../domain/guard.js';
import type { OpenedPlan } from '../domain/plan/analyse.js';
import { listSome } from '../domain/text.js';
import { instant } from '../domain/time.js';
import { displayName } from '../infra/files/read.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import type { GuardSupport, RootCode } from '../ports/saved-plan.js';
import { checkApprovals, type ApprovalSource, type ApprovedChange } from './guard-approvals.js';
import { judgeSaved, openInspected } from './inspect.js';

export interface GuardRequest {
  file: string;
  path?: string;
  inventory?: string;
  allow: string[];
  /** The root's folder, and a checkout of that folder from before the change. */
  code?: string;
  base?: string;
  /** Gives each finding its cost. */
  price?: (findings: Finding[], plan: OpenedPlan) => Promise<Finding[]>;
  acceptCost?: boolean;
  /** Where to ask what is approved. Only that then passes. */
  approvals?: ApprovalSource;
}

export interface GuardResult {
  verdict: 'passed' | 'refused';
  checks: GuardCheck[];
  /** What `--allow` let through. */
  allowed: string[];
  /** What an approval let through. */
  approved: ApprovedChange[];
  /** The checks that were not asked for, or could not look at everything. */
  notChecked: string[];
  warnings: string[];
  /** The findings that were refused. */
  findings: Finding[];
}

function undeclaredWarning(finding: Finding): string {
  const risks = (finding.risks ?? []).map(({ reason }) => `; ${reason}`).join('');
  return `${findingKey(finding)} is live and declared nowhere${risks}. This apply leaves it, and copies it into the state.`;
}

/** Refuses new `ignore_changes` entries that may hide drift. Without `base`, every entry counts as new. */
async function checkCode(
  engine: GuardSupport,
  code: string,
  base: string | undefined,
): Promise<{ check: GuardCheck; warnings: string[] }> {
  const read = async (flag: string, folder: string): Promise<RootCode> => {
    const found = await engine.readCode(folder);
    if (found) return found;
    throw new UserError(`${flag} ${folder} is not a folder that can be read.`);
  };
  const { isEmpty, ignoredChanges, unreadModules } = await read('--code', code);
  if (isEmpty)
    throw new UserError(`--code ${code} has no Terraform files. Give the folder of the root that was planned.`);
  const before = base === undefined ? [] : (await read('--base', base)).ignoredChanges;
  if (base !== undefined && (await realpath(base)) === (await realpath(code)))
    throw new UserError(
      '--base is the same folder as --code, so nothing could be new. Give a checkout of the earlier commit.',
    );
  const now = instant(Date.now());
  const gap = unreadModules.length
    ? `these modules are not in the repository, so they were not read: ${listSome(unreadModules)}`
    : undefined;
  return {
    check: withGap(ignoresCheck(before, ignoredChanges, now, CLOUD_RULES), gap),
    warnings: expiredIgnores(ignoredChanges, now),
  };
}

/**
 * Decides whether a pipeline may apply a saved plan. Without `approvals` it reads no configuration and no variable, so
 * neither can turn it off.
 */
export async function guard(request: GuardRequest): Promise<GuardResult> {
  const { file, path: typed, inventory, allow, code, base, price, acceptCost = false, approvals } = request;
  if (base !== undefined && code === undefined) throw new UserError('--base needs --code, the root as it is now.');
  if (acceptCost && !price) throw new UserError('--accept-cost needs --prices: spend is priced before it is accepted.');
  if (approvals && allow.length)
    throw new UserError('--allow does not go with --environment, where only an approval lets a change through.');
  const path = GUARD_PATHS.find((path) => path === typed?.trim().toLowerCase());
  if (typed !== undefined && !path)
    throw new UserError(`"${typed}" is not a path. Use one of ${GUARD_PATHS.join(', ')}.`);
  const inspection = { file, inventory, auditLogs: [], known: NO_KNOWN_PRINCIPALS };
  const saved = await openInspected(inspection);
  const engine = saved.reader.guard;
  if ('refusal' in engine) throw new UserError(`${displayName(file)} ${engine.refusal}`);
  const judged = await judgeSaved(saved, inspection);
  const { report, analysis } = judged;
  // A targeted plan cannot show that an estate is clean, but it does show all that its apply would do.
  if (report.error && report.error.kind !== 'incomplete') throw new UserError(report.error.message);
  const evidence = engine.readEvidence(saved.json, displayName(file));
  const invokedActions = evidence.invokedActions.map(analysis.index.shown);

  const unused = new Set(allow.map((name) => name.trim()));
  const given = [...unused];
  const allowed = new Set<string>();
  const isAllowed = (name: string): boolean => {
    // A resource may be named by its redacted or its real address. Anything else is a cloud's id, whose case is
    // ignored.
    const raw = analysis.index.changes.get(name)?.address;
    const matches = given.filter((typed) =>
      raw ? typed === raw || typed === name : typed.toLowerCase() === name.toLowerCase(),
    );
    for (const match of matches) unused.delete(match);
    if (matches.length) allowed.add(name);
    return matches.length > 0;
  };
  const inCode = code === undefined ? undefined : await checkCode(engine, code, base);
  const planned = report.findings.filter(({ member }) => !member);
  const findings = price ? await price(planned, analysis) : planned;
  const redacted = (check: GuardCheck): GuardCheck => ({
    ...check,
    reason: check.reason && analysis.redactor.text(check.reason),
  });
  const shown = { ...evidence, invokedActions };
  const decided = approvals && (await checkApprovals(approvals, judged, findings, { ...shown, path }));
  const approved = new Set(decided?.approved.map(({ address }) => address));
  const untracked = new Set(decided?.untracked.map((id) => id.toLowerCase()));
  const isApproved = (name: string): boolean => approved.has(name) || untracked.has(name.toLowerCase());
  const unapproved = findings.filter((finding) => !approved.has(findingKey(finding)));
  const checks: GuardCheck[] = [
    ...(decided
      ? [
          ...decided.checks,
          ...guardChecks(findings, undefined, isApproved, shown).map((check) => ({ ...check, byName: undefined })),
        ]
      : guardChecks(findings, path, isAllowed, shown)),
    ...(price ? [spendCheck(unapproved, acceptCost, CLOUD_RULES)] : []),
    ...(inCode ? [redacted(inCode.check)] : []),
  ];
  const refused = new Set(checks.flatMap(({ addresses }) => addresses));
  const unlisted = report.findings.filter(({ untracked }) => untracked === null).map(findingKey);
  return {
    verdict: checks.some(({ result }) => result === 'refused') ? 'refused' : 'passed',
    checks,
    allowed: [...allowed],
    approved: decided?.approved ?? [],
    notChecked: [
      ...checks.filter(({ result }) => result === 'not-checked').map(({ name }) => `whether ${name}`),
      ...(price ? [] : ['added spend (--prices)']),
      ...(inCode ? [] : ['new ignore_changes (--code)']),
    ],
    warnings: [
      ...report.warnings,
      ...report.findings.filter(({ member }) => member).map(undeclaredWarning),
      ...(inCode?.warnings ?? []).map((warning) => analysis.redactor.text(warning)),
      ...(unlisted.length ? [`What else these destroys would take was not checked: ${listSome(unlisted)}.`] : []),
      ...[...unused].map(
        (name) => `--allow ${analysis.redactor.text(name)} names nothing that the plan destroys or overwrites.`,
      ),
    ],
    findings: findings
      .filter((finding) => refused.has(findingKey(finding)) || finding.untracked?.some((id) => refused.has(id)))
      .map((finding) => ({ ...finding, attribution: undefined, recommended: undefined })),
  };
}

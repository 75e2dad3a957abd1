import { basename } from 'node:path';
import { firstRefusal } from '../../domain/cases/checks.js';
import { CheckFailure } from '../../domain/errors.js';
import { unlistable } from '../../domain/estate/contents.js';
import { findingKey, isOutsidePlan, type Finding } from '../../domain/findings/finding.js';
import type { Fix } from '../../domain/fixes/fix.js';
import { addsIgnores, ignoredChangesCheck } from '../../domain/fixes/ignored-changes.js';
import { withImportsOf } from '../../domain/fixes/imports.js';
import { proofChecks, type Effect } from '../../domain/fixes/proof.js';
import { unseenChanges } from '../../domain/impact/unseen.js';
import type { Muter } from '../../domain/noise/rules.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import { instant } from '../../domain/time.js';
import { destroysIn } from '../../domain/triage/case-facts.js';
import { NOISE_FILE } from '../../infra/settings/noise-file.js';
import type { Store } from '../../infra/store/store.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Cloud } from '../../ports/cloud.js';
import type { PlannedTrial } from '../../ports/fix-context.js';
import { applyKeptValues } from '../check/kept-values.js';
import type { Baseline } from './baseline.js';

export interface ProofContext {
  effect: Effect;
  baseline: Baseline;
  own: Finding[];
  changedFiles: string[];
  muter: Muter | undefined;
  clouds: Cloud[];
  store: Store;
  environment: string;
  keyedHash: KeyedHash;
  signal: AbortSignal;
}

/** Takes a destroy's contents from the default branch's check. For a destroy that the fix adds, they are not known. */
function withKnownContents(destroy: Finding, { findings }: Baseline): Finding {
  const known = findings.find((finding) => finding.destructive && findingKey(finding) === findingKey(destroy));
  const untracked = known ? known.untracked : 'things' in unlistable(destroy.type, CLOUD_RULES) ? [] : null;
  return { ...destroy, untracked, contents: known?.contents };
}

/** Compares the plan of a fix with the default branch's plan, and gives the fix's checks and outcome. */
export async function proveFix(
  trial: PlannedTrial & { secrets: string[] },
  context: ProofContext,
): Promise<Partial<Fix>> {
  const { effect, baseline, own, changedFiles, muter, clouds, keyedHash, signal } = context;
  const kept = await applyKeptValues(trial.comparison, baseline.state, context);
  const { report, marks, index, evaluated } = await trial.analyse(kept.comparison, {
    keyedHash,
    muter,
    otherSecrets: [...trial.secrets, ...kept.secrets],
  });
  if (report.error ?? !report.coverage.complete)
    throw new CheckFailure(
      'incomplete',
      report.error?.message ?? 'The plan of the fix is incomplete, so it proves nothing.',
    );

  const named = await Promise.all(clouds.map((cloud) => cloud.nameResources(trial.tracked, signal)));
  const fixed = {
    findings: withImportsOf(report.findings, named.flat(), baseline.targets, index, CLOUD_RULES),
    marks,
  };
  const holdsRules = (file: string): boolean => basename(file) === NOISE_FILE || file === baseline.root.noiseFile;
  const outcomes = baseline.outcomesIn({
    comparison: trial.comparison,
    forgotten: trial.root.forgotten,
    codeMoved: true,
  });
  const left = new Map(report.findings.map((finding) => [findingKey(finding), finding]));
  const unseen = own.filter(
    (finding) => !isOutsidePlan(finding) && outcomes.of(finding, left.get(findingKey(finding))).includes('unseen'),
  );
  const strayFiles = effect === 'noise' ? [] : changedFiles.filter(holdsRules);
  // An engine with no state imports nothing: a resource is its own once the template declares it.
  const inParents = evaluated
    ? trial.tracked
        .filter(({ address }) => evaluated.includes(address.toLowerCase()))
        .flatMap((parent) => CLOUD_RULES.ownedBy(parent))
    : [];
  const known = new Set([...(evaluated ?? []), ...inParents.map(({ key }) => key)]);
  const declared = own.filter(({ address, member }) => known.has((member?.id ?? address).toLowerCase()));
  const ownAddresses = own.flatMap(({ address, member }) => [address, ...(member?.id ? [member.id] : [])]);
  const blind = unseenChanges(baseline, { index, findings: report.findings }, report, ownAddresses);
  const covered = new Set(own);
  const byCase = [...baseline.ownByCase.values()].map((some) => some.filter((finding) => covered.has(finding)));
  const proof = proofChecks({
    effect,
    own,
    byCase,
    base: baseline,
    fixed,
    strayFiles,
    unseen,
    unseenChanges: blind,
    declared,
  });
  const at = instant(Date.now());
  const ignores = ignoredChangesCheck(baseline.root.ignoredChanges, trial.root.ignoredChanges, at, CLOUD_RULES);
  const isAboutIgnores =
    ignores.reason !== null || addsIgnores(baseline.root.ignoredChanges, trial.root.ignoredChanges);
  const checks = [...proof.checks, ...(isAboutIgnores ? [ignores] : [])];
  const problem = firstRefusal(checks) ?? null;
  const findings = proof.findings.map((finding) =>
    finding.destructive ? withKnownContents(finding, baseline) : finding,
  );
  return {
    outcome: problem ? 'refused' : 'proven',
    problem,
    checks,
    ...destroysIn(findings),
    proof: { at, exitCode: trial.exitCode, findings, otherFindings: report.findings.length - findings.length },
  };
}

import { MOST_DESTROYS } from '../../domain/cases/case.js';
import { changeRefusal, coveredFindings, plannedIn, type CaseWithFindings } from '../../domain/cases/coverage.js';
import { deciderText, isProgram } from '../../domain/cases/deciders.js';
import { applyBlockers } from '../../domain/cases/paths.js';
import { findingKey, isOutsidePlan, type Finding } from '../../domain/findings/finding.js';
import { unique } from '../../domain/lists.js';
import { SENSITIVE } from '../../domain/secrets/masks.js';
import { listSome, plural, printableText } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { engineNamed } from '../../modules/engines/index.js';
import { describeReverts } from '../../report/values.js';
import { approving } from './approving.js';
import { external, step, verifyInClone, type NextStep, type StepContext } from './step.js';

/** A part of a revert: what to run, the sentence that introduces it, and what to know first. */
interface Part {
  lines: string[];
  summary: string[];
  details: string[];
}

const NOTHING: Part = { lines: [], summary: [], details: [] };

/** A command with a hidden value in it would fail or hit the wrong resource, and so would one that a terminal alters. */
function undoCommand(finding: Finding): string | undefined {
  const line = CLOUD_RULES.undoCommands.map((write) => write(finding)).find(Boolean);
  return line && !line.includes(SENSITIVE) && printableText(line) === line ? line : undefined;
}

/** Deleting a whole resource destroys it, so a second approver has to name it first. */
function awaitingSecond({ driftCase, findings }: CaseWithFindings): Finding[] {
  const named = driftCase.approval?.second?.allowDestroy ?? [];
  return findings.filter(({ cause, address }) => cause === 'unmanaged' && !named.includes(address));
}

function cloudPart(own: CaseWithFindings, all: CaseWithFindings[]): Part {
  const callsOf = (revert: CaseWithFindings): { finding: Finding; line: string | undefined }[] => {
    const waiting = new Set(awaitingSecond(revert));
    const due = revert.findings.filter((finding) => isOutsidePlan(finding) && !waiting.has(finding));
    return due.map((finding) => ({ finding, line: undoCommand(finding) }));
  };
  const lines = all.flatMap(callsOf).flatMap(({ line }) => line ?? []);
  const manual = callsOf(own).filter(({ line }) => !line);
  return {
    lines: unique(lines),
    summary: [
      ...(lines.length ? ['An apply does not touch what no code declares, so calls to the cloud undo that.'] : []),
      ...(manual.length ? [`Undo ${plural(manual.length, 'change')} by hand.`] : []),
    ],
    details: manual.map(
      ({ finding }) => `${findingKey(finding)}: no command is known for it, or the command would hold a secret`,
    ),
  };
}

/** Why no apply can undo the case's own changes, if none can. */
function applyRefusal({ driftCase, findings }: CaseWithFindings): string | undefined {
  return plannedIn(findings)
    .map((finding) => changeRefusal(driftCase, finding))
    .find(Boolean);
}

function enginePart(context: StepContext, own: CaseWithFindings, all: CaseWithFindings[], carried: string[]): Part {
  const { environment, parameters, state, commandInClone } = context;
  const refusal = applyRefusal(own);
  if (refusal) {
    const summary = `An apply would do more than undo it: ${refusal}. Undo it by hand, or approve apply-code.`;
    return { ...NOTHING, summary: [summary] };
  }
  const covered = all.flatMap(coveredFindings);
  if (!environment || covered.length === 0) return NOTHING;
  const { runbook } = engineNamed(environment.engine);
  if (runbook.targeting) {
    const guard = commandInClone('guard', '-', '--environment', state.environment, '--path', 'revert-live');
    const { commands, notes } = runbook.targeting.guardedApply(environment, covered, guard);
    const summary =
      'The plan takes in whatever its targets depend on, so it is applied only if it holds nothing but approved reverts.';
    return { lines: commands, summary: [summary], details: notes };
  }
  const blockers = applyBlockers(state.cases).map(({ id }) => id);
  if (blockers.length) {
    const summary = `Do not deploy yet: ${listSome(blockers)} is not approved for a deployment. Decide that first, or undo by hand what a deployment would.`;
    return { ...NOTHING, summary: [summary] };
  }
  return {
    lines: runbook.confirmedApply?.({ environment, parameters }) ?? [],
    summary: [
      'A deployment applies the whole template, so confirm it only if its preview shows nothing that you do not expect.',
    ],
    details: carried.map((line) => `the deployment includes ${line}`),
  };
}

function secondApproverStep(context: StepContext, details: string[]): NextStep {
  const { approval } = context.driftCase;
  const first = approval ? deciderText(approval) : '';
  const who =
    approval && isProgram(approval)
      ? `${first} does not count, so a person approves revert-live again, and another then names each resource`
      : `somebody other than ${first} has to name each resource`;
  const allowDestroy = context.findings.slice(0, MOST_DESTROYS).map(findingKey);
  return step(`Deleting a resource takes two people: ${who}. The commands that delete it are shown after that.`, {
    details,
    ...approving(context, 'revert-live', { allowDestroy }),
  });
}

/**
 * One list of commands undoes every approved revert of the environment. The cloud's calls come first, since a rule that
 * was put in another's place may hold its name or priority. `carried` says what a whole apply would carry out.
 */
export function revertStep(context: StepContext, carried: string[]): NextStep {
  const { driftCase, findings, otherReverts } = context;
  const own = { driftCase, findings };
  const details = findings.flatMap(describeReverts);
  if (findings.length && awaitingSecond(own).length === findings.length) return secondApproverStep(context, details);

  // A resource is deleted only from its own case, and a case that has to be undone by hand is shown alone.
  const joinsOthers = (revert: CaseWithFindings): boolean =>
    revert.driftCase.kind !== 'unmanaged' && !applyRefusal(revert);
  const others = joinsOthers(own) ? otherReverts.filter(joinsOthers) : [];
  const cloud = cloudPart(own, [own, ...others]);
  const engine = enginePart(context, own, [own, ...others], carried);
  const lines = [...cloud.lines, ...engine.lines];
  const where = engine.lines.length ? ' at the top of a clone of the default branch,' : '';
  const lead = lines.length
    ? `To undo the live change, run these commands${where} with credentials that may write.`
    : 'Undo this live change yourself, then verify.';
  return step([lead, ...cloud.summary, ...engine.summary].join(' '), {
    details: [
      ...details,
      ...awaitingSecond(own).map(({ address }) => `${address}: no second approver has named it, so it has no command`),
      ...(lines.length ? others : []).map(
        ({ driftCase: { id, title } }) => `the commands also undo what they can of case ${id}: ${title}`,
      ),
      ...cloud.details,
      ...engine.details,
    ],
    commands: [...external(lines), verifyInClone(context)],
  });
}

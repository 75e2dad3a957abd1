import type { TriageResult } from '../../domain/cases/observe.js';
import type { Finding } from '../../domain/findings/finding.js';
import { withTriageOf } from '../../domain/findings/parameters.js';
import { byRisk } from '../../domain/risk/risk.js';
import { trackFindings } from '../../domain/triage/case-findings.js';
import type { CaseFinding, TriageSnapshot } from '../../domain/triage/snapshot.js';
import { withCauseFromLog, withLogWindow } from '../../domain/triage/stateless-causes.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Dependencies } from '../dependencies.js';
import { PermanentFailure, type Job } from '../job.js';
import { publishReport } from '../records.js';
import { requestCheck } from '../request-check.js';
import type { LookRequest, TriageRequest } from '../requests.js';
import { nameCallers } from './callers.js';
import { groupIntoCases, measureMovement, NO_MOVEMENT, saveCases, settleCauses } from './cases.js';
import { openContext, readCheck, readOpenCases, type CheckInTriage } from './context.js';
import { draftCases } from './drafts.js';
import { followUpOpenCases, type FollowUp } from './gone-findings.js';
import { holdToPromises } from './promises.js';

/** Names callers, groups a check's findings into cases, says what became of those that have gone, and writes the report. */
export async function triage(dependencies: Dependencies, request: TriageRequest, job: Job): Promise<TriageResult> {
  const context = await openContext(dependencies, request.environment, job);
  const check = await readCheck(context, request);
  const { checkId, inputs, startedAt, finishedAt, facts } = check;

  const followUp = await followUpOpenCases(context, check);
  const { open, justGone, lossCases } = followUp;

  const findings = trackFindings({ ...check, marks: facts.marks }, open).map(withLogWindow);
  const lookAgainAt = await nameCallers(context, checkId, findings, [...open, ...lossCases]);
  settleCauses(findings, open);

  const fixing = request.fixing.map(({ id }) => id);
  const { cases, inGrace } = await groupIntoCases(context, check, { findings, open, fixing });
  const { promises, survivors, broken } = await holdToPromises(context, check, justGone, cases);
  await checkReceivers(dependencies, request, justGone);
  await draftCases(context, check, cases, job);

  const snapshot: TriageSnapshot = {
    formatVersion: 1,
    checkId,
    inputs,
    startedAt,
    finishedAt,
    cases: [...cases, ...lossCases],
    inGrace,
    promises,
    survivors,
  };
  const saved = await saveCases(context, snapshot, (driftCase) => measureMovement(driftCase, check, followUp));
  await publishReport(dependencies, check, facts.untriaged, findingsToReport(check, findings));
  return { ...saved, lookAgainAt, isOtherState: facts.isOtherState, brokenPromises: broken };
}

/** Audit logs arrive late. This reads them again for the last triage's cases, and leaves that check's report as it is. */
export async function lookAgain(dependencies: Dependencies, request: LookRequest, job: Job): Promise<TriageResult> {
  const context = await openContext(dependencies, request.environment, job);
  const snapshot = await readOpenCases(context.store, request);
  if (!snapshot) throw new PermanentFailure(`${request.ledger} is missing from the store`);

  const findings = snapshot.cases.flatMap(({ members }) => members);
  const lookAgainAt = await nameCallers(context, snapshot.checkId, findings, snapshot.cases);
  for (const entry of findings) entry.finding = withCauseFromLog(entry.finding);

  const saved = await saveCases(context, snapshot, () => NO_MOVEMENT);
  return { ...saved, lookAgainAt, isOtherState: false, brokenPromises: [] };
}

/** Orphans that were handed to another environment can be imported there as soon as they have left this state. */
async function checkReceivers(
  dependencies: Dependencies,
  { fixing }: TriageRequest,
  justGone: FollowUp['justGone'],
): Promise<void> {
  for (const { id, into } of fixing) if (into && justGone.get(id)?.length) await requestCheck(dependencies, into);
}

/** The report shows what the check found with its overrides, although cases follow what it would find without them. */
function findingsToReport({ facts }: CheckInTriage, caseFindings: CaseFinding[]): Finding[] {
  const triaged = caseFindings.map(({ finding }) => finding);
  return byRisk(facts.withoutOverrides ? withTriageOf(facts.untriaged.report.findings, triaged) : triaged, CLOUD_RULES);
}

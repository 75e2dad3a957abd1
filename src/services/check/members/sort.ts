import type { ManagedElsewhere } from '../../../domain/cases/state.js';
import { findExclusion, type Exclusion } from '../../../domain/members/exclusions.js';
import type { KnownMember } from '../../../domain/members/memory.js';
import type { JudgedMember, SortedMembers } from '../../../domain/members/outcome.js';
import { recall, type RecallContext } from '../../../domain/members/recall.js';
import type { Redactor } from '../../../domain/secrets/redactor.js';
import type { CheckContext } from '../context.js';
import { findMakers } from './makers.js';

/** The keys of the members that a check reports in another way. */
export interface ReportedElsewhere {
  /** An adoption has left these for a case of their own. */
  leftToImport: Set<string>;
  /** The watch saw these being made. */
  watched: Set<string>;
}

export interface Sorting extends RecallContext {
  reportedElsewhere: ReportedElsewhere;
  /** By the hash of a member and its value. */
  decisions: Map<string, ManagedElsewhere>;
  redactor: Redactor;
}

/** Whether its exclusion may fall with a write that the log has yet to deliver, such as a hand edit that the pipeline only sent again. */
export function awaitsLog({ madeBy, wasNeverOn, predates, isSettled }: KnownMember): boolean {
  return !isSettled && (madeBy !== undefined || (wasNeverOn === true && !predates));
}

/** Decides which of a check's candidates are drift, by what earlier checks and the audit log know of them. */
export async function sortCandidates(sorting: Sorting, context: CheckContext): Promise<SortedMembers> {
  const { review, reportedElsewhere, decisions, redactor } = sorting;
  const sorted: SortedMembers = { judged: [], leftToOthers: [], unsure: [] };
  // A membership is listed under its user and under its group.
  const seen = new Set<string>();
  for (const candidate of review.candidates) {
    const { member, collection, isUnsure, isNew } = candidate;
    if (seen.has(member.key)) continue;
    seen.add(member.key);
    const known = recall(candidate, sorting);
    const judged = { candidate, known, finding: review.finding(candidate, known.predates).finding };
    const isReportedElsewhere =
      reportedElsewhere.leftToImport.has(member.key) ||
      (known.predates === true && reportedElsewhere.watched.has(member.key));
    // What a destroy would take lists the members of an orphan.
    if (isReportedElsewhere || (review.isLeaving(collection.parent) && !known.wasReported))
      sorted.leftToOthers.push(judged);
    else if (isUnsure && !isNew && !known.wasReported) sorted.unsure.push(candidate);
    else sorted.judged.push(judged);
  }

  const exclusionFor = ({ candidate, finding, known }: JudgedMember): Exclusion | undefined =>
    findExclusion(candidate, finding, known, decisions.get(known.mark));
  const unexplained = sorted.judged.filter(
    (judged) => awaitsLog(judged.known) || (!judged.known.isSettled && !exclusionFor(judged)),
  );
  await findMakers(unexplained, review.writer, redactor, context);
  for (const judged of sorted.judged) {
    judged.exclusion = exclusionFor(judged);
    if (!judged.exclusion) judged.known.wasReported = true;
  }
  return sorted;
}

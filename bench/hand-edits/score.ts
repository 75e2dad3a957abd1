import { findingKey, type Finding } from '../../src/domain/findings/finding.js';
import { unique } from '../../src/domain/lists.js';
import type { Expected, HandEdit } from './edit.js';

export interface EditScore {
  edit: HandEdit;
  isFound: boolean;
  hasRightRisk: boolean;
  hasRightCaller: boolean;
  /** Somebody who did not make it is named. */
  hasWrongCaller: boolean;
  /** The log does not carry its value. */
  hasMediumConfidence: boolean;
  problems: string[];
}

function fits({ address, cause, attribute, holding = '' }: Expected, finding: Finding): boolean {
  if (![address].flat().includes(finding.address) || finding.cause !== cause) return false;
  if (cause === 'live-delete') return true;
  return finding.attributes.some(
    ({ path, live }) =>
      path === (attribute ?? path) && [holding].flat().some((text) => JSON.stringify(live).includes(text)),
  );
}

function riskProblem({ risks, mayHave = [] }: Expected, finding: Finding): string | undefined {
  const kinds: string[] = finding.risks?.map(({ kind }) => kind) ?? [];
  const isRight =
    risks.every((kind) => kinds.includes(kind)) && kinds.every((kind) => [...risks, ...mayHave].includes(kind));
  return isRight ? undefined : `its risks are [${kinds.join(', ')}], and should be [${risks.join(', ')}]`;
}

export function scoreEdit(edit: HandEdit, findings: Finding[]): EditScore {
  const results = edit.findings.map((expected) => ({
    expected,
    finding: findings.find((finding) => fits(expected, finding)),
  }));
  const missing = results.flatMap(({ expected, finding }) =>
    finding ? [] : `no ${expected.cause} finding for ${[expected.address].flat().join(' or ')}`,
  );
  const found = results.flatMap(({ finding }) => finding ?? []);
  const wrongRisks = results.flatMap(({ expected, finding }) => (finding && riskProblem(expected, finding)) ?? []);
  const unnamed = found.flatMap(({ attribution }) =>
    attribution?.status === 'named' ? [] : (attribution?.note ?? 'no caller was looked for'),
  );
  const callers = found.flatMap(({ attribution }) => attribution?.callers ?? []);
  const wrongNames = unique(callers.map(({ name }) => name)).filter((name) => name !== `${edit.by}@example.com`);
  const isFound = missing.length === 0;
  return {
    edit,
    isFound,
    hasRightRisk: isFound && wrongRisks.length === 0,
    hasRightCaller: isFound && unnamed.length === 0 && wrongNames.length === 0,
    hasWrongCaller: wrongNames.length > 0,
    hasMediumConfidence: callers.some(({ confidence }) => confidence === 'medium'),
    problems: [...missing, ...wrongRisks, ...unnamed, ...wrongNames.map((name) => `${name} is named wrongly`)],
  };
}

/** The findings that no edit explains. A second finding for one edit is among them. */
export function unexplained(edits: HandEdit[], findings: Finding[]): string[] {
  const explained = edits.flatMap((edit) =>
    edit.findings.map((expected) => findings.find((finding) => fits(expected, finding))),
  );
  return findings
    .filter((finding) => !explained.includes(finding))
    .filter(({ cause, address }) => cause !== 'knock-on' || !edits.some(({ knockOns }) => knockOns?.includes(address)))
    .map(
      (finding) => `${findingKey(finding)}: ${finding.cause} ${finding.attributes.map(({ path }) => path).join(', ')}`,
    );
}

/** What an apply leaves of the edits: their undeclared members. */
export function afterApply(edits: HandEdit[]): HandEdit[] {
  return edits
    .map((edit) => ({ ...edit, findings: edit.findings.filter(({ cause }) => cause === 'undeclared') }))
    .filter(({ findings }) => findings.length > 0);
}

import { deciderText } from '../domain/cases/deciders.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import type { Obstacle } from '../domain/fixes/draft.js';
import { byConcern, needsReading } from '../domain/fixes/elsewhere.js';
import type { FixOutcome } from '../domain/fixes/fix.js';
import { groupBy, unique } from '../domain/lists.js';
import { inertText } from '../domain/markdown.js';
import { totalCost } from '../domain/price/cost.js';
import { weightOf } from '../domain/risk/risk.js';
import { plural, shellQuote } from '../domain/text.js';
import { noteSentences } from '../domain/triage/note.js';
import type { TextLimit } from '../ports/git-host.js';
import type { FixView } from '../services/dependencies.js';
import { totalCostLines } from './cost.js';
import { findingLines } from './finding.js';
import { bullets, fit, headed, shortBlock, shortText } from './markdown.js';
import { clock, painter, printable } from './style.js';

const LONGEST_TITLE = 200;
/** How many characters each list in the body may take. The findings get what is left. */
const ROOM = { checks: 16_000, destroys: 12_000, elsewhere: 8_000, list: 3_000, evidenceFrame: 1_000 };

const NOT_PROVEN: Record<Exclude<FixOutcome, 'proven' | 'by-command'>, string> = {
  refused: 'The plan of this fix was refused',
  unwritten: 'A person has to write the rest of this fix',
  failed: 'This fix could not be planned',
};

const plain = painter(false);

const casesOf = (view: FixView): NonNullable<FixView['others']> => [view, ...(view.others ?? [])];

const theseCases = ({ others }: FixView): string => (others?.length ? 'these cases' : 'this case');

const findingsOf = (view: FixView): Finding[] => casesOf(view).flatMap(({ findings }) => findings);

const textList = (items: string[]): string[] =>
  bullets(
    items.filter((item) => item.trim()).map((item) => shortText(item)),
    ROOM.list,
  );

function countFindings(findings: Finding[]): string {
  const byAction = [...groupBy(findings, ({ action }) => action)].map(([action, some]) => `${some.length} ${action}`);
  return plural(findings.length, 'finding') + (byAction.length ? ` (${byAction.join(', ')})` : '');
}

function verdict({ fix, checks }: FixView): string {
  const refused = checks.filter(({ result }) => result === 'refused').length;
  if (fix.outcome === 'by-command')
    return '**This only records the decision.** This engine version has no "removed" block, so run the commands below before any apply.';
  if (fix.outcome !== 'proven') {
    const problem = fix.problem ? `: ${shortText(fix.problem.replace(/\.$/, ''))}` : '';
    return `**Do not merge.** ${NOT_PROVEN[fix.outcome]}${problem}.`;
  }
  return refused
    ? `**Do not merge.** ${refused} of ${plural(checks.length, 'check')} refused this fix. See "Proof" below.`
    : '**Ready for review.** The plan of this fix passed every check.';
}

function proof(view: FixView): string[] {
  const { fix, checks } = view;
  const base = `${shortText(fix.base, 64)} of ${shortText(fix.defaultBranch, 255)}`;
  const planned = fix.proof
    ? `Planned on ${base}, with exit code ${fix.proof.exitCode}. That plan has ${countFindings(fix.proof.findings)} for ${theseCases(view)}, and ${fix.proof.otherFindings} for others.`
    : `This fix has no plan on ${base}.${fix.error ? ` ${shortText(fix.error.message)}` : ''}`;
  const lines = checks.map(({ name, result, reason, note }) =>
    result === 'passed'
      ? `passed: ${shortText(name, 200)}${note ? ` (${shortText(note, 300)})` : ''}`
      : `**refused**: ${shortText(name, 200)}: ${shortText(reason ?? '', 600)}`,
  );
  return [planned, ...bullets(lines, ROOM.checks)];
}

function destroyLine(finding: Finding): string {
  const { untracked, contents, action } = finding;
  const count = (untracked?.length ?? 0) + (contents?.more ?? 0);
  const remark = untracked ? (count ? `, with ${plural(count, 'untracked resource')}` : '') : ', contents not checked';
  return `${shortText(findingKey(finding), 300)} (${action}${remark})`;
}

function destroys(view: FixView): string[] {
  const { fix } = view;
  const list = (lead: string, count: number, lines: string[]): string[] =>
    count ? [`${lead} ${plural(count, 'resource')}:`, ...bullets(lines, ROOM.destroys / 2)] : [];
  const known = new Map(fix.proof?.findings.map((finding) => [findingKey(finding), finding]));
  const named = fix.destroys.map((address) => {
    const finding = known.get(address);
    return finding ? destroyLine(finding) : shortText(address, 300);
  });
  const unnamed = fix.destroyCount - fix.destroys.length;
  const threatened = findingsOf(view).filter(({ destructive }) => destructive);
  return [
    ...list('**After this change, an apply destroys**', fix.destroyCount, named),
    ...(unnamed > 0 ? [`${unnamed} of them are not named here.`] : []),
    ...list('Without this change, an apply destroys', threatened.length, threatened.map(destroyLine)),
  ];
}

function obstacleLine({ address, why, file, line, attribute, wanted }: Obstacle): string {
  const place = file ? ` (${file}${line ? `:${line}` : ''})` : '';
  const value = wanted ? ` Wanted: ${attribute ? `${attribute} = ` : ''}${wanted}` : '';
  return `${address}${place}: ${why.replace(/\.$/, '')}.${value}`;
}

function findingBlock(finding: Finding): string {
  return shortBlock(findingLines(printable(finding), plain, true));
}

function elsewhere({ fix }: FixView): string[] {
  const all = byConcern(fix.elsewhere);
  const concerned = all.filter(needsReading);
  const blocks = concerned.flatMap(({ environment, findings }) =>
    findings.map((finding) => ({ environment, finding })),
  );
  const { shown } = fit(
    blocks,
    ROOM.elsewhere,
    ({ environment, finding }) => `In ${shortText(environment, 200)}:\n\n${findingBlock(finding)}`,
  );
  const left = concerned.reduce((count, { findingCount }) => count + findingCount, 0) - shown.length;
  return [
    ...textList(all.map(({ environment, summary }) => `${environment}: ${summary}`)),
    ...shown,
    ...(left ? [`${plural(left, 'finding')} in those environments cut to fit.`] : []),
  ];
}

function evidence(view: FixView, room: number, host: string): string[] {
  const { environment, id, others } = view;
  const weigh = ({ risks = [] }: Finding): number => weightOf(risks);
  const findings = others?.length ? findingsOf(view).toSorted((a, b) => weigh(b) - weigh(a)) : view.findings;
  const cost = others?.length ? totalCost(findings) : view.cost;
  const { shown, left } = fit(findings, room - ROOM.evidenceFrame, findingBlock);
  const command = ['driftwarden', 'show', environment, id, '--json'].map(shellQuote).join(' ');
  const cut = left
    ? `${plural(left, 'finding')} cut to fit ${host}'s limit; those with the highest risk are shown. `
    : '';
  return [
    `The default branch's plan has ${countFindings(findings)} for ${theseCases(view)}.`,
    ...(cost ? [shortBlock(totalCostLines(cost, plain))] : []),
    ...shown,
    `${cut}For everything, with its exact text: ${shortText(command, 200)}${others?.length ? ', and likewise for each other case' : ''}`,
  ];
}

function pullRequestTitle({ environment, approval: { path }, title, others }: FixView): string {
  const subject = others?.length ? `${others.length + 1} cases: ${title}, and more` : title;
  // A title has no escapes, and a git host renders code spans in it.
  const characters = Array.from(inertText(`${environment}: ${path}: ${subject}`).replaceAll('`', "'"));
  return characters.slice(0, LONGEST_TITLE).join('') + (characters.length > LONGEST_TITLE ? '…' : '');
}

/** The text contains no plan times, so a new plan with the same result does not edit the pull request. */
export function describeFix(view: FixView, limit: TextLimit): { title: string; body: string } {
  const { environment, id, note, approval, fix, nextSteps } = view;
  const cases = casesOf(view);
  const approved = cases
    .flatMap(({ approval: first }) => [first, ...(first.second ? [first.second] : [])])
    .map(({ at, reason, ...decider }) => `Approved by ${deciderText(decider)} at ${clock(at)}: ${reason}`);
  const named = cases.length > 1 ? `cases ${cases.map((driftCase) => driftCase.id).join(', ')}` : `case ${id}`;
  const caseLines = cases.map((driftCase) => `${driftCase.id}: ${noteSentences(driftCase.note).join(' ')}`);
  const before = [
    verdict(view),
    `This is ${shortText(`${approval.path} for ${named} of ${environment}`, 300 + named.length)}${approval.forAll ? ', approved for all environments that share the value' : ''}. driftwarden never merges or applies.`,
    ...(cases.length > 1 ? headed('Cases', textList(caseLines)) : headed('Triage note', textList(noteSentences(note)))),
    ...headed('Approval', textList(unique(approved))),
    ...headed('Proof', proof(view)),
    ...headed('Other environments that use the changed files', elsewhere(view)),
    ...headed('Destroys', destroys(view)),
    ...headed('Left for a person to write', textList(fix.obstacles.map(obstacleLine))),
    ...headed('Commands for a person to run', textList(fix.commands)),
    ...headed('Notes', textList(fix.notes)),
    ...headed('After the merge', textList(nextSteps)),
  ].join('\n\n');
  const after = headed('Evidence', evidence(view, limit.characters - before.length, limit.host));
  return { title: pullRequestTitle(view), body: [before, ...after].join('\n\n') };
}

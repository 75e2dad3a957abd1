import { findingKey, type Finding } from '../findings/finding.js';
import { byText } from '../lists.js';
import { codeBlock } from '../markdown.js';
import type { Redactor } from '../secrets/redactor.js';
import { printableText } from '../text.js';
import type { Instant } from '../time.js';
import type { FileEdits } from './draft.js';

export interface Decision {
  path: 'adopt' | 'disown';
  caseId: string;
  actor: string;
  reason: string;
  at: Instant;
  /** The environment that takes the orphans, if they are handed over. */
  into?: string;
  secondActor?: string;
}

/** The orphans that were decided about, and their environment. */
interface DecisionSubject {
  environment: { name: string; directory: string };
  findings: Finding[];
  redactor: Redactor;
}

/** Markdown's inline code, with a fence that is longer than any run of backticks in the text. */
function code(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0) + 1);
  const line = printableText(text);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : fence + line + fence;
}

function originLine({ origin }: Finding): string {
  if (!origin || 'note' in origin) return 'The commit that dropped it from the code is not known.';
  const { status, commit, file, author, date, subject } = origin;
  const dropped = status === 'found' ? 'Dropped' : 'Probably dropped';
  return `${dropped} from ${code(file)} in ${commit} by ${code(author)} on ${date.slice(0, 10)}: ${code(subject)}`;
}

function resourceLines(finding: Finding): string[] {
  const { identity, untracked, contents } = finding;
  const id = identity.arn ?? identity.id;
  const details = [
    id ? `Live id: ${code(id)}` : 'Its live id is not shown.',
    originLine(finding),
    ...(untracked?.map((child) => `Holds, untracked: ${code(child)}`) ?? ['What it holds was not checked.']),
    ...(contents?.more ? [`Holds ${contents.more} more that are untracked.`] : []),
  ];
  return [`- ${code(findingKey(finding))}`, ...details.map((line) => `  - ${line}`)];
}

function outcome({ path, into }: Decision, environment: string): string {
  if (into)
    return `These resources leave the state of ${code(environment)} and go on existing, so that ${code(into)} can import them.`;
  return path === 'adopt'
    ? `These resources were in the state of ${code(environment)} and no longer in its code. Their code is restored, and they stay managed here.`
    : `These resources leave the state of ${code(environment)} and go on existing. Nothing here manages, changes or deletes them from then on.`;
}

/** What was decided about some orphans, why, by whom and when: a file that goes into git with the change. */
export function decisionRecord({ environment, findings, redactor }: DecisionSubject, decision: Decision): FileEdits {
  const { path, caseId, actor, secondActor, reason, at, into } = decision;
  const resources = findings.filter(({ action }) => action !== 'output').sort(byText(findingKey));
  const title = into ? 'Hand over' : path === 'adopt' ? 'Adopt' : 'Disown';
  const lines = [
    `# ${title} the orphans of case ${code(caseId)}`,
    '',
    `- Who: ${code(actor)}${secondActor ? `, and ${code(secondActor)} as second approver` : ''}`,
    `- When: ${at}`,
    '',
    '## Why',
    '',
    codeBlock(redactor.text(reason).trim().split(/\r?\n/)),
    '',
    '## What',
    '',
    outcome(decision, environment.name),
    '',
    ...resources.flatMap(resourceLines),
  ];
  const folder = environment.directory === '.' ? 'decisions' : `${environment.directory}/decisions`;
  const name = `${folder}/${at.slice(0, 10)}-${path}-${caseId}.md`;
  return new Map([[name, lines.map((line) => `${redactor.text(line)}\n`).join('')]]);
}

export function isDecisionRecord(path: string, caseId: string): boolean {
  return /(?:^|\/)decisions\/\d{4}-\d\d-\d\d-(?:adopt|disown)-([^/]+)\.md$/.exec(path)?.[1] === caseId;
}

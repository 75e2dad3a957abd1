// Lists the cases of many environments, and decides on a selection of them.
import { createInterface } from 'node:readline/promises';
import { FILTER_LISTS, type TypedFilter } from '../../domain/cases/selection.js';
import { UserError } from '../../domain/errors.js';
import { embeddedJson, field } from '../../domain/json.js';
import { plural } from '../../domain/text.js';
import { describeUnreadable } from '../../infra/files/json-syntax.js';
import { decode, displayName, MEBIBYTE, readUserFile } from '../../infra/files/read.js';
import { foreseenRefusal } from '../../operator/batch-verdicts.js';
import {
  isSettled,
  parseDecision,
  parseSelection,
  type Decision,
  type DecisionName,
  type SelectedCase,
} from '../../operator/batch.js';
import { groupCases, type Grouping, type Inbox } from '../../operator/inbox.js';
import type { Operations } from '../../operator/operations.js';
import { withFlags } from '../../report/fields.js';
import { countCases, groupLines, resultLines } from '../../report/inbox.js';
import { indent, type Paint } from '../../report/style.js';
import { operate } from '../connect.js';
import { print, writeLines, type CommonOptions } from '../output.js';

const LARGEST_SELECTION = 64 * MEBIBYTE;
const SOME_REFUSED = 2;

type FilterOptions = Omit<TypedFilter, 'environment'> & { env?: string[] };

export interface SelectionOptions extends CommonOptions, FilterOptions {
  all?: boolean;
  selection?: string;
  as?: string;
  acceptCost?: boolean;
}

/** Undefined if no filter was given. */
function filterIn(options: FilterOptions): TypedFilter | undefined {
  const typed: TypedFilter = { ...options, environment: options.env };
  const names = [...FILTER_LISTS, 'since', 'until', 'partly', 'open'] as const;
  const given = names.flatMap((name) => (typed[name] === undefined ? [] : [[name, typed[name]] as const]));
  return given.length ? Object.fromEntries(given) : undefined;
}

export function isSelecting(options: SelectionOptions): boolean {
  return !!options.all || options.selection !== undefined || filterIn(options) !== undefined;
}

function inboxLines({ cases, partly, problems }: Inbox, grouping: Grouping, paint: Paint): string[] {
  const leftOut = `${plural(partly.length, 'case matches', 'cases match')} only in part, and only --partly selects such a case:`;
  return [
    ...groupCases(cases, grouping).flatMap((group) => groupLines(group, paint)),
    ...(partly.length ? [paint('yellow', leftOut)] : []),
    ...indent(partly.map(({ environment, id, title }) => `${environment} ${id}  ${title}`)),
    ...problems.map((problem) => paint('red', problem)),
    cases.length ? `${countCases(cases)}.` : 'No case is selected.',
  ];
}

export function inboxCommand(options: CommonOptions & FilterOptions & { group: Grouping }): Promise<void> {
  return operate(options, async (operations) => {
    const inbox = await operations.inbox(filterIn(options) ?? {});
    print(options, inbox, (shown, paint) => inboxLines(shown, options.group, paint));
    if (inbox.problems.length) process.exitCode = 1;
  });
}

async function readSelection(file: string): Promise<SelectedCase[]> {
  const text = decode(await readUserFile(file, LARGEST_SELECTION));
  const json = embeddedJson(text.trim());
  const cases = Array.isArray(json) ? json : field(json, 'cases');
  if (cases !== undefined) return parseSelection(cases);
  const why = json ? 'it has no "cases"' : describeUnreadable(text);
  throw new UserError(`${displayName(file)} is not what "inbox --json" prints: ${why}.`);
}

async function isConfirmed(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question, and both mean no.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

function questionFor(decision: Decision, cases: string): string {
  if (decision.name === 'approve')
    return `Approve ${decision.path}${decision.forAll ? ', with shared values changed for all,' : ''} for ${cases}?`;
  return decision.name === 'reject' ? `Reject ${cases}?` : `Assign ${cases} to ${decision.owner}?`;
}

/** Shows the list and asks. The answer is for the cases as they were shown, however long it takes. */
async function selectOnTerminal(
  operations: Operations,
  options: SelectionOptions,
  decision: Decision,
): Promise<SelectedCase[]> {
  const inbox = await operations.inbox(filterIn(options) ?? {});
  const cases = parseSelection(inbox.cases);
  const refusals = inbox.cases.flatMap((driftCase) => {
    const refusal = foreseenRefusal(driftCase, decision, options.acceptCost);
    return refusal ? `${driftCase.environment} ${driftCase.id} will be refused: ${withFlags(refusal)}.` : [];
  });
  writeLines(process.stderr, { inbox, refusals }, (shown, paint) => [
    ...inboxLines(shown.inbox, 'caller', paint),
    ...shown.refusals.map((refusal) => paint('yellow', refusal)),
  ]);
  if (inbox.problems.length) process.exitCode = 1;
  if (cases.length === 0 || (await isConfirmed(questionFor(decision, countCases(cases))))) return cases;
  throw new UserError('Nothing was decided.');
}

export async function decideOnSelection(
  name: DecisionName,
  options: SelectionOptions,
  fields: Record<string, unknown>,
): Promise<void> {
  const { selection: file } = options;
  if (file !== undefined && (options.all || filterIn(options)))
    throw new UserError('--selection already says which cases. Give the filters to "inbox".');
  if (file === undefined && !(process.stdin.isTTY && process.stderr.isTTY))
    throw new UserError(
      'A decision is for cases that somebody has seen, and there is no terminal to show them on. Save the list with "inbox --json" and the same filters, then give that file to --selection.',
    );
  const saved = file === undefined ? undefined : await readSelection(file);
  await operate(options, async (operations) => {
    const decision = parseDecision(name, { ...fields, actor: await operations.actor(options.as) });
    const seen = saved ?? (await selectOnTerminal(operations, options, decision));
    const cases = seen.map((selected) => ({ ...selected, acceptCost: selected.acceptCost ?? options.acceptCost }));
    const results = await operations.decideMany({ decision, cases });
    print(options, { results }, (shown, paint) => resultLines(shown.results, paint));
    const unsettled = results.filter((result) => !isSettled(result));
    if (unsettled.some(({ outcome }) => outcome !== 'refused')) process.exitCode = 1;
    else if (unsettled.length && !process.exitCode) process.exitCode = SOME_REFUSED;
  });
}

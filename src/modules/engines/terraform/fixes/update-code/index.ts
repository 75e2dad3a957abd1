import { CheckFailure } from '../../../../../domain/errors.js';
import type { Draft, Sharing } from '../../../../../domain/fixes/draft.js';
import { unique } from '../../../../../domain/lists.js';
import type { Plan, ResourceChange } from '../../../../../domain/plan/plan.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { listSome } from '../../../../../domain/text.js';
import type { FixTerms } from '../../../../../ports/fix-context.js';
import type { ReadsWrapped } from '../../code/model/deployments.js';
import { modelAddress } from '../../code/model/planned.js';
import type { FixContext } from '../context.js';
import { EditSearch, type Edit, type Refusal, type Sharers } from './edit-search.js';
import { EditedCode } from './edited-code.js';
import { listGoals, type Goal } from './goals.js';
import { attributeOf, toObstacle } from './obstacles.js';

const MOST_HEIRS = 4;

type Edits = Map<Goal, Omit<Edit, 'next'>>;

/**
 * A removal makes the whole of a collection a variable, and an addition joins one to it. Either then takes the
 * collection's other changes too, so they go first.
 */
const turnOf = ({ change }: Goal): number => (change?.live === undefined ? 0 : change.code === undefined ? 1 : 2);

/** The resources that stand in an edit's way, if they are few. */
function heirsOf({ sharers }: Refusal, { resources }: Plan): ResourceChange[] {
  const addresses = sharers?.instances ?? [];
  return addresses.length > MOST_HEIRS
    ? []
    : resources.filter(({ address }) => addresses.includes(modelAddress(address)));
}

/** Makes each edit that can be made, and gives the goals that are left. */
async function makeEdits(
  search: EditSearch,
  goals: Goal[],
  start: EditedCode,
  plan: Plan,
): Promise<{ edited: EditedCode; edits: Edits; open: Goal[] }> {
  const edits: Edits = new Map();
  let edited = start;
  let open = goals;
  for (const mayDeclare of [false, true]) {
    if (mayDeclare) open = open.toSorted((a, b) => turnOf(a) - turnOf(b));
    // One edit can clear the way for another, as when a deleted resource's last reader is taken out.
    for (let before = Infinity; open.length < before;) {
      before = open.length;
      const left: Goal[] = [];
      for (const goal of open) {
        if (search.isMet(goal, edited)) continue;
        const first = await search.attempt(goal, edited, mayDeclare);
        const heirs = mayDeclare && !('next' in first) ? heirsOf(first, plan) : [];
        const outcome = (heirs.length > 0 && (await search.attemptAfterPinning(goal, heirs, edited))) || first;
        if ('next' in outcome) {
          const { next, ...edit } = outcome;
          edited = next;
          edits.set(goal, edit);
        } else left.push(goal);
      }
      open = left;
    }
  }
  return { edited, edits, open: goals.filter((goal) => open.includes(goal)) };
}

function sharingOf(all: Sharers[], isForAll: boolean, redactor: Redactor): Sharing | undefined {
  const others = all.flatMap((sharers) => sharers.others);
  const instances = unique(all.flatMap((sharers) => sharers.instances)).map((address) => redactor.text(address));
  if (others.length + instances.length === 0) return undefined;
  return {
    environments: unique(others.flatMap(({ environment }) => environment ?? [])),
    unwatched: unique(others.flatMap(({ environment, name }) => (environment ? [] : name))),
    instances,
    isForAll: isForAll && others.length > 0,
  };
}

function notesOn(edits: Edits, isWhole: boolean, redactor: Redactor): string[] {
  return [...edits].flatMap(([{ finding, change }, { at, narrows, declared, note }]) => {
    const subject = `${finding.address}${change ? `: ${attributeOf(change, redactor)}` : ''}`;
    if (!isWhole) return [`${subject} also has to change, in ${at.source.path}.`];
    if (declared?.length)
      return [
        `${subject} was shared, so it now comes from ${declared.at(-1) ?? ''}. The others keep today's value.`,
        ...(note ? [note] : []),
      ];
    const alone = `${subject} is given for this use alone, in ${at.source.path}; the shared value stays as it is.`;
    return [...(narrows || declared ? [alone] : []), ...(note ? [note] : [])];
  });
}

/** No plan is made where nobody watches, so a reviewer has to know what was only worked out. */
function unwatchedNotes(readers: string[], sharing: Sharing | undefined): string[] {
  const changed = sharing?.isForAll ? sharing.unwatched : [];
  const spared = unique(readers).filter((name) => !changed.includes(name));
  return [
    ...(changed.length
      ? [`It also changes ${listSome(changed)}, which driftwarden does not check, so no plan shows how.`]
      : []),
    ...(spared.length
      ? [
          `Its files are also read by ${listSome(spared)}. Going by the code, nothing changes there, but no plan was made.`,
        ]
      : []),
  ];
}

/**
 * Edits the code so that it says what is live. Each edit is followed to where the value is set, and is kept only if
 * the code, worked out again, gives the live value and changes nothing else in any root of the repository. A value that
 * others share gets a variable, unless it is to change for all.
 */
export async function draftUpdate(
  context: FixContext,
  { forAll = false, mostEdits = Infinity }: Pick<FixTerms, 'forAll' | 'mostEdits'> = {},
  readWrapped?: ReadsWrapped,
): Promise<Draft> {
  const { redactor } = context;
  const { goals, obstacles } = listGoals(context);
  const start = await EditedCode.open(context, readWrapped);
  const search = new EditSearch(goals, redactor, forAll);
  const refusals = new Map<Goal, Refusal | undefined>(goals.map((goal) => [goal, search.refuseEarly(goal, start)]));
  const allowed = goals.filter((goal) => !refusals.get(goal));
  const needed = search.countEdits(allowed, start);
  if (needed > mostEdits) {
    const message = `It takes ${needed} separate edits, and at most ${mostEdits} are drafted before an approval.`;
    throw new CheckFailure('input', message);
  }
  const { edited, edits, open } = await makeEdits(search, allowed, start, context.plan);

  // A person starts from the default branch, so the lines are those of the code as it was.
  for (const goal of open) {
    const outcome = await search.attempt(goal, start, true);
    refusals.set(
      goal,
      'next' in outcome ? { why: 'Another edit of this case is in its way.', at: outcome.at } : outcome,
    );
  }
  for (const [goal, refusal] of refusals) if (refusal) obstacles.push(toObstacle(goal, refusal, redactor));

  const files = obstacles.length ? new Map<string, string>() : await edited.editsSince(start);
  const sharers = [...edits.values(), ...refusals.values()].flatMap((outcome) => outcome?.sharers ?? []);
  const sharing = sharingOf(sharers, forAll, redactor);
  const readers = start.unwatchedReadersOf([...files.keys()]).map(({ name }) => name);
  return {
    files,
    obstacles: [...new Map(obstacles.map((obstacle) => [JSON.stringify(obstacle), obstacle])).values()],
    notes: unique([
      ...notesOn(edits, obstacles.length === 0, redactor),
      ...(files.size ? unwatchedNotes(readers, sharing) : []),
    ]),
    ...(sharing && { sharing }),
  };
}

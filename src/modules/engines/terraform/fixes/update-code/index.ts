import type { Draft } from '../../../../../domain/fixes/draft.js';
import { unique } from '../../../../../domain/lists.js';
import type { FixContext } from '../context.js';
import { EditSearch, type Edit, type Refusal } from './edit-search.js';
import { EditedCode } from './edited-code.js';
import { listGoals, type Goal } from './goals.js';
import { attributeOf, toObstacle } from './obstacles.js';

/**
 * Edits the code so that it says what is live. Each edit is followed to where the value is set, and is kept only if
 * the code, worked out again, gives the live value and changes nothing else in any root of the repository.
 */
export async function draftUpdate(context: FixContext): Promise<Draft> {
  const { redactor } = context;
  const { goals, obstacles } = listGoals(context);
  const start = await EditedCode.open(context);
  const search = new EditSearch(goals, redactor);
  const refusals = new Map<Goal, Refusal | undefined>(goals.map((goal) => [goal, search.refuseEarly(goal, start)]));
  const edits = new Map<Goal, Omit<Edit, 'next'>>();

  let edited = start;
  let open = goals.filter((goal) => !refusals.get(goal));
  // One edit can clear the way for another, as when a deleted resource's last reader is taken out.
  for (let before = Infinity; open.length < before;) {
    before = open.length;
    const left: Goal[] = [];
    for (const goal of open) {
      if (search.isMet(goal, edited)) continue;
      const outcome = await search.attempt(goal, edited);
      if ('next' in outcome) {
        edited = outcome.next;
        edits.set(goal, { at: outcome.at, narrows: outcome.narrows });
      } else left.push(goal);
    }
    open = left;
  }

  // A person starts from the default branch, so the lines are those of the code as it was.
  for (const goal of open) {
    const outcome = await search.attempt(goal, start);
    refusals.set(
      goal,
      'next' in outcome ? { why: 'Another edit of this case is in its way.', at: outcome.at } : outcome,
    );
  }
  for (const [goal, refusal] of refusals) if (refusal) obstacles.push(toObstacle(goal, refusal, redactor));

  const notes = [...edits].flatMap(([{ finding, change }, { at, narrows }]) => {
    const subject = `${finding.address}${change ? `: ${attributeOf(change, redactor)}` : ''}`;
    if (obstacles.length) return [`${subject} also has to change, in ${at.source.path}.`];
    return narrows
      ? [`${subject} is given for this use alone, in ${at.source.path}; the shared value stays as it is.`]
      : [];
  });
  return {
    files: obstacles.length ? new Map<string, string>() : await edited.editsSince(start),
    obstacles: [...new Map(obstacles.map((obstacle) => [JSON.stringify(obstacle), obstacle])).values()],
    notes: unique(notes),
  };
}

import { findingKey, type Finding } from '../../../../../domain/findings/finding.js';
import type { Obstacle } from '../../../../../domain/fixes/draft.js';
import { field, type Json } from '../../../../../domain/json.js';
import { masksOf } from '../../../../../domain/plan/compare.js';
import { isEmpty } from '../../../../../domain/plan/meaning.js';
import { schemaOfType } from '../../../../../domain/plan/plan.js';
import type { Masks } from '../../../../../domain/secrets/masks.js';
import { modelAddress } from '../../code/model/planned.js';
import type { FixContext } from '../context.js';
import { keysIn, listChanges, type Change } from './changes.js';
import { liveIdsIn, type LiveId } from './references.js';

/** One thing to bring about in the code. Without `change`, the goal is to stop declaring the resource. Not redacted. */
export interface Goal {
  finding: Finding;
  /** The address as the model of the code spells it. */
  address: string;
  live: Json;
  masks: Masks;
  change?: Change;
  /** It looks at every resource of the plan, so it is left until an edit is tried. */
  findIds?: () => LiveId[];
  /** Set if the resource has not drifted, and is given its value outright so that it stops inheriting it. */
  pins?: true;
}

const NOT_AN_EDIT: Partial<Record<Finding['action'], string>> = {
  delete: 'The code no longer has it. To keep it, adopt or disown it.',
  forget: 'The code forgets it, which is no live value to take.',
  import: 'The code imports it, which is no live value to take.',
  move: 'The code moves it, which is no live value to take.',
  output: 'An output has no live value to take.',
};

/**
 * `source_address_prefix` reads as "" once `source_address_prefixes` has taken its place. Providers allow only one of
 * such arguments to be written, even as an empty text, so it is taken out.
 */
function withAlternatives(changes: Change[]): Change[] {
  const familyOf = ({ path }: Change): string | undefined => keysIn(path)[0]?.split('_')[0];
  const given = changes.filter(({ code, live }) => isEmpty(code) && !isEmpty(live)).map(familyOf);
  return changes.map((change) => {
    const givesWay = change.live === '' && change.path.length === 1 && given.includes(familyOf(change));
    return givesWay ? { ...change, live: null } : change;
  });
}

export function listGoals({ findings, index, plan }: FixContext): { goals: Goal[]; obstacles: Obstacle[] } {
  const goals: Goal[] = [];
  const obstacles: Obstacle[] = [];
  const drifts = new Map(plan.drift.map((drift) => [findingKey(drift), drift]));
  const own = findings.filter(({ cause }) => cause !== 'knock-on');
  for (const finding of own) {
    const { address, action } = finding;
    const planned = index.changes.get(findingKey(finding));
    // An output that changes beside a resource is most often set by the same value.
    if (action === 'output' && own.some((finding) => finding.action !== 'output')) continue;
    if (!planned || NOT_AN_EDIT[action]) {
      obstacles.push({ address, why: NOT_AN_EDIT[action] ?? 'No code declares it. To keep it, import it.' });
      continue;
    }
    const masks = masksOf(planned, drifts.get(findingKey(planned)));
    const goal = { finding, address: modelAddress(planned.address), live: planned.before, masks };
    const compared = index.attributesOf(findingKey(finding));
    const changes = finding.attributes.flatMap(({ path, mutedAt }) =>
      compared
        .filter((attribute) => attribute.path === path)
        .flatMap((attribute) =>
          listChanges(attribute, mutedAt, planned.after, schemaOfType(plan.schemas, planned.type)),
        ),
    );
    if (action === 'create') goals.push(goal);
    else if (changes.length)
      goals.push(
        ...withAlternatives(changes).map((change) => ({
          ...goal,
          change,
          findIds: () => liveIdsIn(change, planned, plan.resources),
        })),
      );
    else {
      const unknown = finding.attributes.find(({ path }) => field(planned.afterUnknown, path));
      const why = unknown
        ? 'Its value is known only after an apply.'
        : `No value of it differs: ${finding.note ?? 'the plan shows none'}.`;
      obstacles.push({ address, why, attribute: unknown?.path });
    }
  }
  return { goals, obstacles };
}

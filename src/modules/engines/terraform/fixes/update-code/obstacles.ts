import type { Obstacle } from '../../../../../domain/fixes/draft.js';
import { embeddedJson, isObject } from '../../../../../domain/json.js';
import { isEmpty } from '../../../../../domain/plan/meaning.js';
import { masksAt, SENSITIVE } from '../../../../../domain/secrets/masks.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { hclValue } from '../../../../../infra/hcl/render.js';
import { lineOf } from '../../../../../infra/hcl/syntax.js';
import { keysIn, type Change } from './changes.js';
import type { Refusal } from './edit-search.js';
import type { Goal } from './goals.js';
import { isDocument } from './provider-conventions.js';

/** For a member that came or went, the whole list: that is what the attribute should be. */
function subjectOf({ path, live, code }: Change): Pick<Change, 'path' | 'live'> {
  const last = path.at(-1);
  if (last?.kind !== 'member' || (isObject(live) && code === undefined)) return { path, live };
  return { path: path.slice(0, -1), live: last.pairs.flatMap((pair) => (pair.live === undefined ? [] : [pair.live])) };
}

export function attributeOf({ path }: Pick<Change, 'path'>, redactor: Redactor): string {
  const steps = keysIn(path).map((key) => redactor.key(key));
  return steps
    .map((key) => (/^[A-Za-z_][\w-]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join('')
    .slice(1);
}

function wantedText({ masks }: Goal, { path, live }: Pick<Change, 'path' | 'live'>, redactor: Redactor): string {
  if (live === undefined) return '# not set';
  const keys = keysIn(path);
  const name = keys.at(-1) ?? '';
  // A value may be secret by the name beside it, as in { name = "DB_PASSWORD", value = "…" }.
  const parent = path.at(-2);
  const around = parent?.kind === 'member' ? redactor.value(parent.pair.live ?? null) : null;
  const isHidden = isObject(around) && around[name] === SENSITIVE;
  const shown = isHidden ? SENSITIVE : redactor.value(live, masksAt(masks, keys), name);
  if (isObject(shown) && path.at(-1)?.kind === 'member')
    return hclValue(Object.fromEntries(Object.entries(shown).filter(([, value]) => !isEmpty(value))));
  const document = isDocument(name, shown) ? embeddedJson(shown) : undefined;
  return shown === SENSITIVE ? shown : document ? `jsonencode(${hclValue(document)})` : hclValue(shown);
}

export function toObstacle(goal: Goal, { why, at }: Refusal, redactor: Redactor): Obstacle {
  const subject = goal.change && subjectOf(goal.change);
  const isInRepository = at && !at.source.path.startsWith('/');
  return {
    address: goal.finding.address,
    why: redactor.text(subject ? why : `It has to be taken out of the code. ${why}`),
    ...(isInRepository && { file: at.source.path, line: lineOf(at) }),
    ...(subject && { attribute: attributeOf(subject, redactor), wanted: wantedText(goal, subject, redactor) }),
  };
}

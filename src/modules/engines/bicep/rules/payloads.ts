import { valuesAt } from '../../../../domain/json-paths.js';
import { field, isObject, keysOf, mapFields, type Json } from '../../../../domain/json.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { isSame } from '../../../../domain/risk/blocks.js';
import { isExpression, type Delta, type WhatIfChange } from '../../../clouds/azure/what-if.js';

type Value = Json | undefined;

/** Gives the value that replaces a delta's live value, or undefined to remove it. */
type Edit = (current: Value) => Value;

export function withUnknownExpressions(value: Json): Json {
  if (Array.isArray(value)) return value.map(withUnknownExpressions);
  if (isObject(value)) return mapFields(value, withUnknownExpressions);
  return isExpression(value) ? UNKNOWN : value;
}

/** A delta's position may be the template's or live's, so the member is found by its value or its name. */
function positionIn(live: Json[], template: Value, index: number, rest: string, { before }: Delta): number {
  const holdsIt = (item: Value): boolean => isSame(valuesAt(item, rest)[0], before);
  const name = field(Array.isArray(template) ? template[index] : undefined, 'name');
  const named = name === undefined || rest === '' ? -1 : live.findIndex((item) => field(item, 'name') === name);
  if (named >= 0 && holdsIt(live[named])) return named;
  if (holdsIt(live[index])) return index;
  const found = rest === '' ? live.findIndex(holdsIt) : -1;
  return found < 0 ? index : found;
}

/** A copy of `live` with one place edited. The unchanged parts are shared with the original. */
function edited(live: Value, template: Value, path: string, delta: Delta, edit: Edit): Value {
  if (path === '') return edit(live);
  const steps = path.replace(/^\./, '');
  const [step, digits] = (isObject(live) ? null : /^\[?(\d{1,4})\]?(?=$|[.[])/.exec(steps)) ?? [];
  if (step !== undefined) {
    const list = Array.isArray(live) ? [...live] : [];
    const rest = steps.slice(step.length);
    const isNew = rest === '' && delta.kind === 'Create';
    const index = isNew ? list.length : positionIn(list, template, Number(digits), rest, delta);
    const counterpart = Array.isArray(template) ? template[Number(digits)] : undefined;
    // A removed member leaves a null behind, so that the other members keep their positions.
    list[index] = edited(list[index], counterpart, rest, delta, edit) ?? null;
    return Array.from(list, (item) => item ?? null);
  }
  const isStart = (key: string): boolean =>
    key !== '' && steps.startsWith(key) && /^(?:$|[.[])/.test(steps.slice(key.length));
  const key = keysOf(live).find(isStart) ?? /^.[^.[]*/s.exec(steps)?.[0] ?? '';
  const value = edited(field(live, key), field(template, key), steps.slice(key.length), delta, edit);
  return { ...(isObject(live) && live), [key]: value ?? null };
}

/** The live resource. If the result has only deltas, this rebuilds as much of the resource as they hold. */
export function livePayload({ before, after, deltas }: WhatIfChange): Json {
  return deltas
    .filter((delta) => delta.before !== null)
    .reduce<Json>(
      (live, delta) => edited(live, after, delta.path, delta, (current) => current ?? delta.before) ?? null,
      before ?? {},
    );
}

/** The live resource as it would be with the template's side of these deltas. */
export function withTemplateSide(live: Json, { after }: WhatIfChange, deltas: Delta[]): Json {
  return deltas.reduce<Json>(
    (values, delta) => edited(values, after, delta.path, delta, () => withUnknownExpressions(delta.after)) ?? null,
    live,
  );
}

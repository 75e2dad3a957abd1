import type { Counts, LiveResource, Taken } from '../domain/estate/under-code.js';
import { groupBy } from '../domain/lists.js';
import { listSome, plural } from '../domain/text.js';
import type { ScopeView, UnmanagedView } from '../operator/unmanaged.js';
import { fromNow, indent, section, truncated, type Paint } from './style.js';

const MOST_SHOWN = 200;

/** Such as "75% under code". */
export function shareText({ share, isListed, problems }: Pick<ScopeView, 'share' | 'isListed' | 'problems'>): string {
  if (share === null) return isListed ? 'nothing to count' : 'not checked';
  return `${share}% under code${problems.length ? ', as far as is known' : ''}`;
}

export function takenText({ environment, pickedBy }: Taken): string {
  return pickedBy === undefined ? `has a case in ${environment}` : `picked by ${pickedBy} for ${environment}`;
}

function countsText({ inState, partsInState, unmanaged, setApart, excluded }: Counts): string {
  const parts = partsInState ? ` (and ${plural(partsInState, 'part')} of them)` : '';
  const left = excluded ? `, ${excluded} left out by scope` : '';
  return `${inState} in a state${parts}, ${unmanaged} in none, ${setApart} set apart${left}`;
}

function resourceLine({ id, type, name, place }: LiveResource, paint: Paint): string {
  const more = [...(id.includes(name) ? [] : [name]), ...(id.includes(place) ? [] : [place])];
  return [paint('cyan', type), id, ...more.map((text) => paint('dim', text))].join('  ');
}

function scopeLines(view: ScopeView, paint: Paint, now: number, showsAll: boolean): string[] {
  const { environment, listedAt, statesAt, sources, problems, notes, counts, unmanaged, setApart } = view;
  const limit = showsAll ? Infinity : MOST_SHOWN;
  const tone = problems.length ? 'red' : unmanaged.length ? 'yellow' : 'green';
  const read = sources.map(({ place, source }) => `${place} by ${source}`).join('; ');
  const ages =
    listedAt &&
    `Listed ${fromNow(listedAt, now)}: ${read}.${statesAt ? ` The oldest state was read ${fromNow(statesAt, now)}.` : ''}`;
  const inNoState = truncated(
    unmanaged,
    limit,
    (resource) => [
      [resourceLine(resource, paint), ...(resource.taken ? [paint('green', takenText(resource.taken))] : [])].join(
        '  ',
      ),
      ...indent(resource.note ? [paint('dim', resource.note)] : []),
    ],
    paint,
  );
  const apart = [...groupBy(setApart, ({ why }) => why)].flatMap(([why, resources]) => [
    `${resources.length}: ${why}`,
    ...indent(
      showsAll
        ? resources.map((resource) => resourceLine(resource, paint))
        : [paint('dim', listSome(resources.map(({ name }) => name)))],
    ),
  ]);
  return [
    `${paint('bold', environment)}  ${paint(tone, shareText(view))}${sources.length ? `  ${countsText(counts)}` : ''}`,
    ...indent([
      ...problems.map((problem) => paint('red', problem)),
      ...(ages && sources.length ? [paint('dim', ages)] : []),
      ...notes.map((note) => paint('yellow', note)),
      ...section(paint, 'In no state', inNoState),
      ...section(paint, 'Set apart', apart),
    ]),
    '',
  ];
}

export function unmanagedLines(
  { environments, withoutScope }: UnmanagedView,
  paint: Paint,
  now: number,
  showsAll: boolean,
): string[] {
  return [
    ...environments.flatMap((view) => scopeLines(view, paint, now, showsAll)),
    ...(withoutScope.length
      ? [`Not listed, because scope names no place: ${listSome(withoutScope, withoutScope.length, 10)}.`]
      : []),
  ];
}

import type { Contents, Origin, Ownership, StateAddress, Untracked } from '../domain/estate/facts.js';
import type { Finding } from '../domain/findings/finding.js';
import { listSome, plural } from '../domain/text.js';
import { clock, indent, truncated, type Paint } from './style.js';

const MOST_ITEMS = 20;

export const claimantsText = (claimants: StateAddress[]): string =>
  listSome(claimants.map(({ environment, address }) => `${environment} (${address})`));

function ownershipLines({ managedBy, home }: Ownership, paint: Paint): string[] {
  return [
    ...(managedBy ? [paint('yellow', `already managed by ${claimantsText(managedBy)}`)] : []),
    ...(home
      ? [paint('yellow', `${home.directory} seems to declare it, but is not one of the environments: ${home.why}`)]
      : []),
  ];
}

function itemLines(item: Untracked, paint: Paint): string[] {
  const { id, effect, holdsData, note } = item;
  const label = effect === 'destroyed' ? paint('red', 'deletes   ') : paint('yellow', 'blocked by');
  const remarks = [...(holdsData ? [paint(['red', 'bold'], 'holds data')] : []), ...(note ? [paint('dim', note)] : [])];
  return [[`${label} ${id}`, ...remarks].join('  '), ...indent(ownershipLines(item, paint))];
}

function contentsLines(contents: Contents | undefined, paint: Paint): string[] {
  if (contents?.status !== 'listed') {
    const why = contents?.notes.map((note) => `: ${note}`).join('') ?? '';
    const last = contents?.lastCount ? `; the last listing found ${contents.lastCount}` : '';
    return [paint('yellow', `what else a destroy would delete: not checked${why}${last}`)];
  }
  const { items, more, notes } = contents;
  const heading = items.length
    ? paint(['red', 'bold'], `${plural(items.length + more, 'live resource')} that this state does not know:`)
    : paint('dim', 'no untracked resource was found inside it');
  return [
    heading,
    ...indent([
      ...truncated(items, MOST_ITEMS, (item) => itemLines(item, paint), paint),
      ...(more ? [paint('dim', `… and ${more} more that are not listed`)] : []),
      ...notes.map((note) => paint('dim', note)),
    ]),
  ];
}

export function describeOrigin(origin: Origin): string {
  if ('note' in origin) return `its commit was ${origin.status.replace('-', ' ')}: ${origin.note}`;
  const { commit, author, email, date, subject, file, basis } = origin;
  return `${origin.status === 'likely' ? 'probably: ' : ''}${commit.slice(0, 10)} by ${author} <${email}> at ${clock(date)} ${basis} in ${file}: "${subject}"`;
}

/** The commit that caused a finding, who else manages the resource, and what else its destroy would delete. */
export function contextLines(finding: Finding, paint: Paint): string[] {
  const { origin, destructive, contents } = finding;
  return [
    ...(origin ? [describeOrigin(origin)] : []),
    ...ownershipLines(finding, paint),
    ...(destructive ? contentsLines(contents, paint) : []),
  ];
}

import type { Json } from '../json.js';
import { UNKNOWN } from '../plan/meaning.js';
import { describeSource, includesSource, wideAmong, type PublicTags } from './addresses.js';
import { plain, textsOf, unpaired, type Block } from './blocks.js';
import type { Effect } from './effect.js';

/** How a cloud writes sources that are not plain addresses. */
export interface SourceNames {
  publicTags?: PublicTags;
  /** A source that looks like one address, but that the cloud reads as many strangers. `whom` says who they are. */
  alias?: { source: RegExp; whom: string };
}

export interface AllowListEntry {
  sources: string[];
  isDenied?: boolean;
}

export interface AllowList extends SourceNames {
  /** The list's names, separated by spaces. */
  names: string;
  /** Matched against the type in lower case. Without it, the list is judged on any type. */
  types?: RegExp;
  /** The types on which an empty list admits everybody. On the others it admits nobody. */
  openWhenEmpty?: RegExp;
  /** The `plain` names of the settings beside the list that keep an empty list closed, at `Deny` or `true`. */
  closedBy?: string[];
  /** Without it, every text in an entry is an address that is admitted. */
  readEntry?: (entry: Json) => AllowListEntry;
}

export function indexAllowLists(lists: AllowList[]): Map<string, AllowList[]> {
  const index = new Map<string, AllowList[]>();
  for (const list of lists)
    for (const name of list.names.split(' ').map(plain)) index.set(name, [...(index.get(name) ?? []), list]);
  return index;
}

function readSources({ readEntry }: AllowList, value: Json | undefined): { allowed: string[]; denied: string[] } {
  const entries = [value ?? []]
    .flat()
    .map((entry): AllowListEntry => readEntry?.(entry) ?? { sources: textsOf(entry) });
  return {
    allowed: entries.flatMap(({ sources, isDenied }) => (isDenied ? [] : sources)),
    denied: entries.flatMap(({ sources, isDenied }) => (isDenied ? sources : [])),
  };
}

/** An exposure for each source in `to` that admits the internet, unless `from` admitted it already. */
export function newlyWide(
  name: string,
  from: string[],
  to: string[],
  { publicTags, alias }: SourceNames = {},
): Effect[] {
  if (to.length === 0) return [];
  const wideIn = (sources: string[]): string[] => [
    ...wideAmong(sources, publicTags),
    ...sources.filter((source) => alias?.source.test(source)),
  ];
  const { gone, added } = unpaired(wideIn(from), wideIn(to), String);
  return added
    .filter((source) => !gone.some((earlier) => includesSource(earlier, source, publicTags)))
    .map((source) => (alias?.source.test(source) ? alias.whom : describeSource(source)))
    .map((whom) => ({ kind: 'exposure', what: `${name} admits ${whom}` }));
}

/** A list, and the object that holds it. */
interface ListSide {
  value: Json | undefined;
  holder: Block;
}

export function allowListEffects(list: AllowList, type: string, name: string, from: ListSide, to: ListSide): Effect[] {
  const before = readSources(list, from.value);
  const now = readSources(list, to.value);
  const isOpenEmpty = (allowed: string[], { holder }: ListSide): boolean =>
    allowed.length === 0 &&
    (list.openWhenEmpty?.test(type) ?? false) &&
    !holder.texts(...(list.closedBy ?? [])).some((text) => /^(?:deny|true)$/i.test(text));
  const wasOpen = isOpenEmpty(before.allowed, from) || before.allowed.some((source) => /^any$/i.test(source));
  const opened = wasOpen
    ? []
    : isOpenEmpty(now.allowed, to)
      ? [{ kind: 'exposure', what: `${name} is empty, which admits any address`, isSetting: true } as const]
      : newlyWide(name, before.allowed, now.allowed, list);
  // Some services add a last entry for `Any` by themselves, to say what their default action is.
  const undenied = before.denied
    .filter((source) => !/^any$/i.test(source) && ![source, ...now.denied].includes(UNKNOWN))
    .filter((source) => !now.denied.some((other) => includesSource(other, source, list.publicTags)))
    .map((source): Effect => ({ kind: 'exposure', what: `${name} no longer denies ${source}`, notPublic: true }));
  return [...opened, ...undenied];
}

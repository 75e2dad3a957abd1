/** The addresses from `first` to `last`, both included. */
export interface AddressRange {
  version: 4 | 6;
  first: bigint;
  last: bigint;
}

const BITS = { 4: 32n, 6: 128n };

function parseIpv4(text: string): bigint | undefined {
  const parts = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})$/.exec(text)?.slice(1).map(Number);
  return parts?.every((part) => part < 256) ? BigInt(parts.reduce((sum, part) => sum * 256 + part)) : undefined;
}

/** The eight groups of an IPv6 address, with `::` written out. */
export function ipv6Groups(text: string): string[] | undefined {
  const [head = [], tail, extra] = text.split('::').map((half) => (half ? half.split(':') : []));
  const missing = 8 - head.length - (tail?.length ?? 0);
  if (extra || (tail ? missing < 1 : missing !== 0)) return undefined;
  const groups = [...head, ...Array<string>(missing).fill('0'), ...(tail ?? [])];
  return groups.every((group) => /^[\da-f]{1,4}$/i.test(group)) ? groups : undefined;
}

function parseIpv6(text: string): bigint | undefined {
  return ipv6Groups(text)?.reduce((sum, group) => (sum << 16n) + BigInt(`0x${group}`), 0n);
}

function parseCidr(text: string): AddressRange | undefined {
  const [, address = '', prefix] = /^([\da-f.:]+)(?:\/(\d{1,3}))?$/i.exec(text.trim()) ?? [];
  const version = address.includes(':') ? 6 : 4;
  const value = version === 6 ? parseIpv6(address) : parseIpv4(address);
  const free = BITS[version] - BigInt(prefix ?? BITS[version]);
  if (value === undefined || free < 0n) return undefined;
  const first = (value >> free) << free;
  return { version, first, last: first + (1n << free) - 1n };
}

/** Reads an address, a CIDR block or `first-last`. */
export function parseRange(text: string): AddressRange | undefined {
  const parts = text.split('-').map(parseCidr);
  const [start] = parts;
  const end = parts.at(-1);
  if (!start || !end || parts.length > 2 || start.version !== end.version || start.first > end.last) return undefined;
  return { version: start.version, first: start.first, last: end.last };
}

const NOT_PUBLIC = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '224.0.0.0/3',
  '::/3',
  '4000::/2',
  '8000::/1',
].flatMap((text) => parseRange(text) ?? []);

/** More than a /8 of IPv4, or a /32 of IPv6, is too much to be one organisation's own addresses. */
const MOST_TRUSTED = { 4: 1n << 24n, 6: 1n << 96n };

const EVERYTHING = /^(?:\*|any)$/i;

/** Matches a cloud's own names for ranges in which anybody can rent an address. */
export type PublicTags = RegExp | undefined;

function shared(a: AddressRange, b: AddressRange): bigint {
  if (a.version !== b.version || a.last < b.first || b.last < a.first) return 0n;
  return (a.last < b.last ? a.last : b.last) - (a.first > b.first ? a.first : b.first) + 1n;
}

const publicCount = (range: AddressRange): bigint =>
  NOT_PUBLIC.reduce((count, reserved) => count - shared(range, reserved), shared(range, range));

export function isPublic(source: string, tags?: PublicTags): boolean {
  const range = parseRange(source);
  return range ? publicCount(range) > 0n : isAnyAddress(source) || (tags?.test(source) ?? false);
}

export function isAnyAddress(source: string): boolean {
  const range = parseRange(source);
  if (!range) return EVERYTHING.test(source) || source.toLowerCase() === 'internet';
  return range.first === 0n && range.last === (1n << BITS[range.version]) - 1n;
}

/** Those of `sources` that, alone or together, admit too much of the internet to be anybody's own addresses. */
export function wideAmong(sources: string[], tags?: PublicTags): string[] {
  const ranges = sources.map(parseRange);
  const counts = ranges.map((range) => (range ? publicCount(range) : 0n));
  const isWideAlone = ranges.map((range, index) => !!range && (counts[index] ?? 0n) > MOST_TRUSTED[range.version]);
  const rest = { 4: 0n, 6: 0n };
  for (const [index, range] of ranges.entries())
    if (range && !isWideAlone[index]) rest[range.version] += counts[index] ?? 0n;
  return sources.filter((source, index) => {
    const range = ranges[index];
    if (!range) return isPublic(source, tags);
    // A large company's own block, with a few offices beside it, is not the internet.
    return isWideAlone[index] || (counts[index] !== 0n && rest[range.version] >= 2n * MOST_TRUSTED[range.version]);
  });
}

export function includesSource(outer: string, inner: string, tags?: PublicTags): boolean {
  if (EVERYTHING.test(outer) || outer.toLowerCase() === inner.toLowerCase()) return true;
  const around = parseRange(outer);
  const within = parseRange(inner);
  if (around && within) return shared(around, within) === shared(within, within);
  // `Internet`, `0.0.0.0/0` and a cloud's public tag are different names for the same addresses.
  return isAnyAddress(outer) && around?.version !== 6 && isPublic(inner, tags);
}

export function sourcesOverlap(a: string, b: string, tags?: PublicTags): boolean {
  const left = parseRange(a);
  const right = parseRange(b);
  return left && right ? shared(left, right) > 0n : includesSource(a, b, tags) || includesSource(b, a, tags);
}

export const describeSource = (source: string): string => (isAnyAddress(source) ? 'any address' : source);

import { flatMap } from '../lists.js';
import { UNKNOWN } from '../plan/meaning.js';
import {
  describeSource,
  includesSource,
  isAnyAddress,
  sourcesOverlap,
  wideAmong,
  type PublicTags,
} from './addresses.js';
import { unpaired, type Block } from './blocks.js';
import type { Effect, Judge } from './effect.js';

/** A firewall rule, as a cloud module reads it from a block. */
export interface NetworkRule {
  allows: boolean;
  isInbound: boolean;
  /** The rule with the lowest number decides. Rules that have no order all have 0. */
  priority: number;
  /** A name or an IANA number. Empty for every protocol. */
  protocol: string;
  /** Each is `22` or `20-22`. None, or one that is not known, stands for every port. */
  ports: string[];
  /** The far end. For an outbound rule, these are its destinations. */
  sources: string[];
  /** The near end. None stands for everything behind the firewall. */
  destinations?: string[];
  publicTags?: PublicTags;
}

/** A `NetworkRule` for one source and one range of ports. */
interface Rule extends Pick<NetworkRule, 'allows' | 'isInbound' | 'priority' | 'protocol' | 'publicTags'> {
  ports: [number, number];
  source: string;
  destinations: string[];
  isWide: boolean;
}

const ALL_PORTS: Rule['ports'] = [0, 65535];
const PROTOCOLS = new Map(
  Object.entries({ '': '*', '-1': '*', all: '*', any: '*', 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'icmpv6' }),
);

/** Gives `tcp` for `6` or `Tcp`, and `*` for every protocol or for one that is not known yet. */
export function protocolName(given: string): string {
  return given === UNKNOWN ? '*' : (PROTOCOLS.get(given.toLowerCase()) ?? given.toLowerCase());
}

function parsePorts(text: string): Rule['ports'] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  return first === undefined ? ALL_PORTS : [Number(first), Number(last)];
}

function split({
  allows,
  isInbound,
  priority,
  protocol,
  ports,
  sources,
  destinations = [],
  publicTags,
}: NetworkRule): Rule[] {
  const wide = new Set(wideAmong(sources, publicTags));
  return flatMap(ports.length ? ports.map(parsePorts) : [ALL_PORTS], (range) =>
    sources.map((source) => ({
      allows,
      isInbound,
      priority,
      publicTags,
      protocol: protocolName(protocol),
      ports: range,
      source,
      destinations: destinations.length ? destinations : ['*'],
      isWide: wide.has(source),
    })),
  );
}

function covers(outer: Rule, inner: Rule): boolean {
  return (
    outer.isInbound === inner.isInbound &&
    (outer.protocol === '*' || outer.protocol === inner.protocol) &&
    outer.ports[0] <= inner.ports[0] &&
    outer.ports[1] >= inner.ports[1] &&
    includesSource(outer.source, inner.source, inner.publicTags) &&
    inner.destinations.every((own) =>
      outer.destinations.some(
        (other) => other === UNKNOWN || own === UNKNOWN || includesSource(other, own, inner.publicTags),
      ),
    )
  );
}

function overlaps(a: Rule, b: Rule): boolean {
  return (
    a.isInbound === b.isInbound &&
    (a.protocol === b.protocol || a.protocol === '*' || b.protocol === '*') &&
    a.ports[0] <= b.ports[1] &&
    b.ports[0] <= a.ports[1] &&
    sourcesOverlap(a.source, b.source, a.publicTags)
  );
}

const hasAllPorts = ({ ports }: Rule): boolean => ports[0] <= 1 && ports[1] >= ALL_PORTS[1];

function describePorts(rule: Rule): string {
  const { protocol, ports } = rule;
  if (!['*', 'tcp', 'udp'].includes(protocol)) return protocol.startsWith('icmp') ? protocol : `protocol ${protocol}`;
  const noun = protocol === 'udp' ? 'udp port' : 'port';
  return hasAllPorts(rule) ? `every ${noun}` : `${noun} ${ports[0] === ports[1] ? ports[0] : ports.join('-')}`;
}

const describeDeny = (rule: Rule): string =>
  `the rule that denies ${describePorts(rule)} ${rule.isInbound ? 'from' : 'to'} ${describeSource(rule.source)}`;

const keyOf = ({ isInbound, protocol, ports, source, destinations }: Rule): string =>
  [isInbound, protocol, ports, source, destinations].join(' ');

/** The rules that admit the internet, and that no earlier rule denies in full. */
function openIn(rules: Rule[]): Rule[] {
  const denies = rules.filter(({ allows }) => !allows);
  return rules
    .filter(({ allows, isInbound, isWide }) => allows && isInbound && isWide)
    .filter((rule) => !denies.some((deny) => deny.priority < rule.priority && covers(deny, rule)));
}

function opened(from: Rule[], to: Rule[]): Effect[] {
  const { gone, added } = unpaired(openIn(from), openIn(to), keyOf);
  return added
    .filter((rule) => !gone.some((earlier) => covers(earlier, rule)))
    .map((rule) => ({ kind: 'exposure', what: `${describePorts(rule)} admits ${describeSource(rule.source)}` }));
}

/** Every allow rule is meant to come before a last rule that denies everything, so only a wide allow rule counts against that last rule. */
function outranking(deny: Rule, rules: Rule[]): Rule[] {
  const deniesAll = hasAllPorts(deny) && isAnyAddress(deny.source);
  return rules.filter(
    (rule) =>
      rule.allows &&
      rule.priority < deny.priority &&
      (!deniesAll || (rule.isWide && rule.isInbound)) &&
      overlaps(rule, deny),
  );
}

function noLongerDenied(from: Rule[], to: Rule[]): Effect[] {
  if (from.every(({ allows }) => allows)) return [];
  const denies = to.filter(({ allows }) => !allows).sort((a, b) => a.priority - b.priority);
  return from
    .filter(({ allows }) => !allows)
    .flatMap((deny): Effect[] => {
      const now = denies.find((rule) =>
        covers([deny.source, rule.source].includes(UNKNOWN) ? { ...rule, source: deny.source } : rule, deny),
      );
      const earlier = outranking(deny, from);
      const newly = (now ? outranking({ ...deny, priority: now.priority }, to) : to).filter(
        (rule) => rule.allows && overlaps(rule, deny) && !earlier.some((other) => covers(other, rule)),
      );
      if (now && newly.length === 0) return [];
      const what = `${describeDeny(deny)} is ${now ? 'outranked by an allow rule' : 'gone'}`;
      if (!deny.isInbound) return [{ kind: 'weakens', what }];
      return [{ kind: 'exposure', what, ...(!newly.some(({ isWide }) => isWide) && { notPublic: true }) }];
    });
}

/** When a rule is a resource of its own, its change does not show which other rules it has moved past. */
function moved([before]: Rule[], [now]: Rule[]): Effect[] {
  if (!before?.priority || !now?.priority || before.allows !== now.allows || !now.isInbound) return [];
  if (now.allows ? !now.isWide || now.priority >= before.priority : now.priority <= before.priority) return [];
  const what = now.allows
    ? `the rule that admits ${describeSource(now.source)} to ${describePorts(now)} comes earlier, and may outrank a deny rule`
    : `${describeDeny(now)} comes later, and may be outranked`;
  return [{ kind: 'exposure', what, notPublic: true }];
}

/** What the rules `to` admit or no longer deny, beyond the rules `from`. A single rule is a resource of its own. */
export function compareNetworkRules(from: NetworkRule[], to: NetworkRule[], isSingleRule: boolean): Effect[] {
  if (from.length === 0 && to.length === 0) return [];
  const before = flatMap(from, split);
  const now = flatMap(to, split);
  return [...opened(before, now), ...noLongerDenied(before, now), ...(isSingleRule ? moved(before, now) : [])];
}

/** Makes the judge for a cloud that writes each firewall rule as one block. */
export function judgeNetworkRules(read: (block: Block) => NetworkRule[]): Judge {
  return ({ name, from, to }) => compareNetworkRules(flatMap(from.blocks, read), flatMap(to.blocks, read), name === '');
}

/** `from` and `to` are the public destinations that a route table sends straight to the internet. */
export function newInternetRoutes(from: string[], to: string[], tags?: PublicTags): Effect[] {
  if (to.length === 0 || from.includes('0.0.0.0/0')) return [];
  return to
    .filter((destination) => !from.some((other) => includesSource(other, destination, tags)))
    .map((destination) => ({
      kind: 'exposure',
      what: `the route for ${destination} goes straight to the internet`,
      isUsual: true,
    }));
}

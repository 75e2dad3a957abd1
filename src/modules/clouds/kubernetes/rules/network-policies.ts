import { field, keysOf } from '../../../../domain/json.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import {
  describeSource,
  includesSource,
  isAnyAddress,
  sourcesOverlap,
  wideAmong,
} from '../../../../domain/risk/addresses.js';
import type { Block } from '../../../../domain/risk/blocks.js';
import type { Effect } from '../../../../domain/risk/effect.js';
import { child, children, judgeObjects, kinds } from './objects.js';

type Direction = 'ingress' | 'egress';

/** The requirements of a label selector, as comparable texts. A selector with none matches everything. */
type Selector = string[];

/** The other end of a connection. A peer with no `cidr` and no `pods` is everybody. */
interface Peer {
  cidr?: string;
  except: string[];
  pods?: Selector;
  /** Undefined for the policy's own namespace. */
  namespaces?: Selector;
}

/** A port is a number or a name. Without `first`, these are all ports, and without `protocol`, of every protocol. */
interface Ports {
  protocol?: string;
  first?: string;
  last?: string;
}

interface Allowance {
  peer: Peer;
  ports: Ports;
}

function readSelector(selector: Block | undefined): Selector {
  const labels = selector?.get('matchlabels');
  return [
    ...keysOf(labels).map((key) => `${key} ${exactText(field(labels, key))}`),
    ...children(selector, 'matchexpressions').map((test) =>
      [test.text('key'), test.text('operator'), ...test.texts('values').sort()].join(' '),
    ),
  ];
}

const selectsAllOf = (outer: Selector, inner: Selector): boolean =>
  outer.every((requirement) => inner.includes(requirement));

function readPeer(peer: Block): Peer {
  const addresses = child(peer, 'ipblock');
  if (addresses) return { cidr: addresses.text('cidr'), except: addresses.texts('except') };
  const namespaces = child(peer, 'namespaceselector');
  return {
    except: [],
    pods: readSelector(child(peer, 'podselector')),
    namespaces: namespaces && readSelector(namespaces),
  };
}

function readPorts(port: Block): Ports {
  const first = port.text('port') || undefined;
  // The provider reads an unset `end_port` back as 0.
  return {
    protocol: port.text('protocol') || 'TCP',
    first,
    last: Number(port.text('endport')) ? port.text('endport') : first,
  };
}

/** A rule with no peers is for everybody, and one with no ports is for all ports. */
function readAllowances(spec: Block | undefined, direction: Direction): Allowance[] {
  return children(spec, direction).flatMap((rule) => {
    const peers = children(rule, direction === 'ingress' ? 'from' : 'to').map(readPeer);
    const ports = children(rule, 'ports').map(readPorts);
    return (peers.length ? peers : [{ except: [] }]).flatMap((peer) =>
      (ports.length ? ports : [{}]).map((range) => ({ peer, ports: range })),
    );
  });
}

const isEverybody = ({ cidr, pods }: Peer): boolean => cidr === undefined && pods === undefined;

function includesPeer(outer: Peer, inner: Peer): boolean {
  if (isEverybody(outer)) return true;
  const { cidr } = inner;
  if (outer.cidr !== undefined && cidr !== undefined) {
    const isStillOut = (range: string): boolean =>
      !sourcesOverlap(range, cidr) || inner.except.some((other) => includesSource(other, range));
    return includesSource(outer.cidr, cidr) && outer.except.every(isStillOut);
  }
  if (!outer.pods || !inner.pods || !selectsAllOf(outer.pods, inner.pods)) return false;
  if (!inner.namespaces) return !outer.namespaces?.length;
  return outer.namespaces !== undefined && selectsAllOf(outer.namespaces, inner.namespaces);
}

function includesPorts(outer: Ports, inner: Ports): boolean {
  if (outer.protocol === undefined) return true;
  if (outer.protocol !== inner.protocol) return false;
  if (outer.first === undefined || (outer.first === inner.first && outer.last === inner.last)) return true;
  return Number(outer.first) <= Number(inner.first) && Number(inner.last) <= Number(outer.last);
}

/** Without `policyTypes`, a policy always restricts ingress, and restricts egress if it has rules for that. */
function restricts(spec: Block | undefined, direction: Direction): boolean {
  const types = spec?.texts('policytypes').map((type) => type.toLowerCase()) ?? [];
  if (types.length) return types.includes(direction);
  return spec !== undefined && (direction === 'ingress' || children(spec, 'egress').length > 0);
}

function describePeer(peer: Peer): string {
  if (isEverybody(peer)) return 'any address';
  if (peer.cidr !== undefined)
    return peer.except.length && isAnyAddress(peer.cidr) ? 'nearly any address' : describeSource(peer.cidr);
  return `${peer.pods?.length ? 'more pods' : 'every pod'} of ${peer.namespaces ? 'other namespaces' : 'its namespace'}`;
}

const describePorts = ({ first, last }: Ports): string =>
  first === undefined ? 'every port' : `port ${first === last ? first : `${first}-${last ?? ''}`}`;

/** Traffic that is newly let in is an exposure. Traffic that is newly let out weakens the pods' isolation. */
const loosened = (direction: Direction, what: string, isWide = false): Effect =>
  direction === 'egress'
    ? { kind: 'weakens', what }
    : { kind: 'exposure', what, ...(!isWide && { notPublic: true, isUsual: true }) };

function judgeDirection(from: Block | undefined, to: Block | undefined, direction: Direction): Effect[] {
  if (!restricts(to, direction))
    return restricts(from, direction)
      ? [loosened(direction, `the network policy no longer restricts ${direction}`)]
      : [];
  if (from && !restricts(from, direction)) return [];
  const earlier = readAllowances(from, direction);
  const added = readAllowances(to, direction)
    .filter(
      ({ peer, ports }) =>
        !earlier.some((other) => includesPeer(other.peer, peer) && includesPorts(other.ports, ports)),
    )
    .map(({ peer, ports }) => {
      const what =
        direction === 'ingress'
          ? `${describePorts(ports)} admits ${describePeer(peer)}`
          : `its pods may reach ${describePorts(ports)} of ${describePeer(peer)}`;
      return loosened(direction, what, isEverybody(peer) || wideAmong([peer.cidr ?? '']).length > 0);
    });
  const selects = (spec: Block | undefined): Selector => readSelector(child(spec, 'podselector'));
  const leavesPodsOut = from !== undefined && !selectsAllOf(selects(to), selects(from));
  return [
    ...added,
    ...(leavesPodsOut ? [loosened(direction, `the network policy restricts the ${direction} of fewer pods`)] : []),
  ];
}

export const NETWORK_POLICY_JUDGE = judgeObjects(kinds('network_policy'), (from, to) =>
  (['ingress', 'egress'] as const).flatMap((direction) =>
    judgeDirection(child(from, 'spec'), child(to, 'spec'), direction),
  ),
);

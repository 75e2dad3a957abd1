import { isPublic, wideAmong } from '../../../../domain/risk/addresses.js';
import type { Block } from '../../../../domain/risk/blocks.js';
import type { Effect, ResourceJudge } from '../../../../domain/risk/effect.js';
import { compareNetworkRules, type NetworkRule } from '../../../../domain/risk/network-rules.js';
import { annotation, child, children, judgeObjects, kinds } from './objects.js';

const ANY_ADDRESS = '0.0.0.0/0';

/** The ranges in the first of these annotations that is set. */
const rangesIn = (object: Block | undefined, ...names: string[]): string[] =>
  names
    .map((name) => annotation(object, name))
    .find(Boolean)
    ?.split(',')
    .map((range) => range.trim()) ?? [];

/** The annotations with which each cloud keeps a load balancer inside its network. */
const INTERNAL_LOAD_BALANCER: [annotation: string, value: RegExp][] = [
  ['service.beta.kubernetes.io/aws-load-balancer-internal', /^(?!false$)./i],
  ['service.beta.kubernetes.io/aws-load-balancer-scheme', /^internal$/],
  ['service.beta.kubernetes.io/azure-load-balancer-internal', /^true$/i],
  ['networking.gke.io/load-balancer-type', /^internal$/i],
  ['cloud.google.com/load-balancer-type', /^internal$/i],
];

const typeOf = (service: Block | undefined): string => child(service, 'spec')?.text('type') ?? '';

const portsOf = (service: Block | undefined): Block[] => children(child(service, 'spec'), 'port', 'ports');

/** Who can reach a service from outside its network: through a load balancer, or at an external address. */
function readPublicRules(service: Block | undefined): NetworkRule[] {
  const spec = child(service, 'spec');
  const isInternal = INTERNAL_LOAD_BALANCER.some(([name, value]) => value.test(annotation(service, name)));
  const limits = [
    spec?.texts('loadbalancersourceranges') ?? [],
    rangesIn(service, 'service.beta.kubernetes.io/load-balancer-source-ranges'),
  ].find(({ length }) => length > 0);
  const sources = [
    ...(typeOf(service) === 'LoadBalancer' && !isInternal ? (limits ?? [ANY_ADDRESS]) : []),
    ...(spec?.texts('externalips').some((address) => isPublic(address)) ? [ANY_ADDRESS] : []),
  ];
  return portsOf(service).map((port) => ({
    allows: true,
    isInbound: true,
    priority: 0,
    protocol: port.text('protocol') || 'tcp',
    ports: port.texts('port'),
    sources: [...new Set(sources)],
  }));
}

/** The ports that can be reached from outside the cluster. Whether the nodes themselves are public is not known. */
const portsOutsideCluster = (service: Block | undefined): string[] =>
  ['NodePort', 'LoadBalancer'].includes(typeOf(service)) ? portsOf(service).map((port) => port.text('port')) : [];

function judgeService(from: Block | undefined, to: Block | undefined): Effect[] {
  const opened = compareNetworkRules(readPublicRules(from), readPublicRules(to), false);
  if (opened.length) return opened;
  const earlier = portsOutsideCluster(from);
  return portsOutsideCluster(to)
    .filter((port) => !earlier.includes(port))
    .map((port) => ({
      kind: 'exposure',
      what: `port ${port} can be reached from outside the cluster, as a ${typeOf(to)} service`,
      notPublic: true,
      isUsual: true,
    }));
}

/** An empty `host` is every host. */
interface Route {
  host: string;
  path: string;
  isExact?: boolean;
}

function readRoutes(ingress: Block | undefined): Route[] {
  const spec = child(ingress, 'spec');
  const routes = children(spec, 'rule', 'rules').flatMap((rule) =>
    children(child(rule, 'http'), 'path', 'paths').map((path) => ({
      host: rule.text('host'),
      path: path.text('path').replace(/\/?\*?$/, ''),
      isExact: path.text('pathtype') === 'Exact',
    })),
  );
  return [...routes, ...children(spec, 'defaultbackend', 'backend').map(() => ({ host: '', path: '' }))];
}

const includesHost = (outer: string, inner: string): boolean =>
  outer === '' || outer === inner || outer === inner.replace(/^[^.]+/, '*');

const includesRoute = (outer: Route, inner: Route): boolean =>
  includesHost(outer.host, inner.host) &&
  (outer.isExact ? inner.isExact === true && outer.path === inner.path : `${inner.path}/`.startsWith(`${outer.path}/`));

/** Only its class and its controller's annotations say whom an ingress serves. */
function admitsInternet(ingress: Block | undefined): boolean {
  const className =
    child(ingress, 'spec')?.text('ingressclassname') || annotation(ingress, 'kubernetes.io/ingress.class');
  const scheme = annotation(ingress, 'alb.ingress.kubernetes.io/scheme');
  if (/internal|private/.test(className) || scheme === 'internal') return false;
  if (['auth-url', 'auth-type'].some((name) => annotation(ingress, `nginx.ingress.kubernetes.io/${name}`)))
    return false;
  const ranges = rangesIn(
    ingress,
    'nginx.ingress.kubernetes.io/allowlist-source-range',
    'nginx.ingress.kubernetes.io/whitelist-source-range',
    'alb.ingress.kubernetes.io/inbound-cidrs',
  );
  return ranges.length === 0 || wideAmong(ranges).length > 0;
}

const hostsWithTls = (ingress: Block | undefined): string[] =>
  children(child(ingress, 'spec'), 'tls').flatMap((tls) => (tls.texts('hosts').length ? tls.texts('hosts') : ['']));

function judgeIngress(from: Block | undefined, to: Block | undefined): Effect[] {
  const publicRoutes = (ingress: Block | undefined): Route[] => (admitsInternet(ingress) ? readRoutes(ingress) : []);
  const earlier = publicRoutes(from);
  const opened = publicRoutes(to)
    .filter((route) => !earlier.some((other) => includesRoute(other, route)))
    .map(({ host, path }): Effect => ({
      kind: 'exposure',
      what: `${host || '*'}${path || '/'} admits any address`,
      isUsual: true,
    }));
  const hasTls = (ingress: Block | undefined, host: string): boolean =>
    hostsWithTls(ingress).some((other) => includesHost(other, host));
  const unencrypted = readRoutes(to)
    .filter(({ host }) => hasTls(from, host) && !hasTls(to, host))
    .map(({ host }): Effect => ({ kind: 'weakens', what: `${host || '*'} has no TLS` }));
  return [...opened, ...unencrypted];
}

export const SERVICE_JUDGES: ResourceJudge[] = [
  judgeObjects(kinds('service'), judgeService),
  judgeObjects(kinds('ingress'), judgeIngress),
];

import { field, keysOf } from '../../../../domain/json.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { blocksIn, type Block } from '../../../../domain/risk/blocks.js';
import type { Effect, ResourceJudge } from '../../../../domain/risk/effect.js';
import { grant, knownOr, newGrants, SOMEBODY, type Grant } from '../../../../domain/risk/grants.js';
import { annotation, child, children, judgeObjects, kinds } from './objects.js';

const isClusterWide = (object: Block): boolean => object.place.startsWith('kubernetes_cluster_');

function describeSubject(subject: Block): string {
  const kind = subject.text('kind');
  const name = knownOr(subject.text('name'), '');
  if (!name) return SOMEBODY;
  if (name === 'system:anonymous' || name === 'system:unauthenticated') return `anyone (${name})`;
  // The provider gives users and groups the namespace `default`, which means nothing.
  const namespace = kind === 'ServiceAccount' && subject.text('namespace');
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

function readBinding(binding: Block | undefined): Grant[] {
  const role = child(binding, 'roleref');
  if (!binding || !role) return [];
  const isAdmin = isClusterWide(binding) && role.text('name') === 'cluster-admin';
  return children(binding, 'subject', 'subjects').map((subject) =>
    grant(`the ${role.text('kind') || 'role'} ${role.text('name')} to ${describeSubject(subject)}`, isAdmin),
  );
}

/** One verb on one kind of resource, or on one URL. Without a `name`, it is for all objects of that kind. */
interface Permission {
  verb: string;
  group: string;
  resource: string;
  name?: string;
}

function readPermissions(role: Block | undefined): Permission[] {
  return children(role, 'rule', 'rules').flatMap((rule) => {
    // The core group is the empty string, which `texts` would drop.
    const groups = [rule.get('apigroups') ?? []].flat().map((group) => (typeof group === 'string' ? group : ''));
    const names = rule.texts('resourcenames');
    const targets = [
      ...rule.texts('nonresourceurls').map((url) => ({ group: 'URL', resource: url })),
      ...(groups.length ? groups : ['']).flatMap((group) =>
        rule
          .texts('resources')
          .flatMap((resource) => (names.length ? names : [undefined]).map((name) => ({ group, resource, name }))),
      ),
    ];
    return rule.texts('verbs').flatMap((verb) => targets.map((target) => ({ verb, ...target })));
  });
}

const matches = (pattern: string, text: string): boolean => pattern === '*' || pattern === text;

function includes(outer: Permission, inner: Permission): boolean {
  if (!matches(outer.verb, inner.verb)) return false;
  if (outer.group === 'URL' || inner.group === 'URL') {
    const isBelow = outer.resource.endsWith('*') && inner.resource.startsWith(outer.resource.slice(0, -1));
    return outer.group === inner.group && (isBelow || outer.resource === inner.resource);
  }
  return (
    matches(outer.group, inner.group) &&
    matches(outer.resource, inner.resource) &&
    (outer.name === undefined || outer.name === inner.name)
  );
}

const RBAC = 'rbac.authorization.k8s.io';

/** Whoever has one of these throughout the cluster can give themselves everything else. */
const GIVES_ITSELF_MORE: Permission[] = [
  { verb: 'escalate', group: RBAC, resource: 'clusterroles' },
  { verb: 'bind', group: RBAC, resource: 'clusterroles' },
  { verb: 'impersonate', group: '', resource: 'users' },
  { verb: 'impersonate', group: '', resource: 'groups' },
];

function describePermission({ verb, group, resource, name }: Permission): string {
  const inGroup = ['', '*', 'URL'].includes(group) ? '' : `.${group}`;
  return `${verb} on ${resource}${inGroup}${name === undefined ? '' : ` named ${name}`}`;
}

/** A cluster role takes in the rules of the roles that its selectors match, and gives its own by these labels. */
function readAggregation(role: Block | undefined): Grant[] {
  const labels = child(role, 'metadata')?.get('labels');
  const givesTo = keysOf(labels)
    .filter((label) => label.startsWith(`${RBAC}/aggregate-to-`) && field(labels, label) === 'true')
    .map((label) => grant(`its rules to the role ${label.replace(/^.*aggregate-to-/, '')}`));
  const takesFrom = children(child(role, 'aggregationrule'), 'clusterroleselectors').map((selector) => {
    const key = exactText([selector.get('matchlabels') ?? null, selector.texts('matchexpressions')]);
    return grant('the rules of more cluster roles', false, key);
  });
  return [...givesTo, ...takesFrom];
}

function judgeRole(from: Block | undefined, to: Block | undefined): Effect[] {
  if (!to) return [];
  const earlier = readPermissions(from);
  const added = readPermissions(to).filter((permission) => !earlier.some((other) => includes(other, permission)));
  const isEverything = (permission: Permission): boolean =>
    isClusterWide(to) && GIVES_ITSELF_MORE.some((needed) => includes(permission, needed));
  return [
    ...added.map((permission) => grant(describePermission(permission), isEverything(permission))),
    ...newGrants(readAggregation(from), readAggregation(to)),
  ];
}

/** With one of these, a service account's pods sign in to a cloud. */
const CLOUD_IDENTITIES = [
  'eks.amazonaws.com/role-arn',
  'iam.gke.io/gcp-service-account',
  'azure.workload.identity/client-id',
];

const readCloudIdentities = (account: Block | undefined): Grant[] =>
  CLOUD_IDENTITIES.map((name) => annotation(account, name))
    .filter(Boolean)
    .map((identity) => grant(`what the cloud identity ${identity} has`));

const readServiceAccounts = (workload: Block | undefined): Grant[] =>
  blocksIn(workload?.get('spec'), 'spec', (key) => key !== 'metadata')
    .map((block) => knownOr(block.text('serviceaccountname'), 'default'))
    .filter((name) => name !== 'default')
    .map((name) => ({ ...grant(`what the service account ${name} has`), isUsual: true }));

const judgeGrants = (types: RegExp, read: (object: Block | undefined) => Grant[]): ResourceJudge =>
  judgeObjects(types, (from, to) => newGrants(read(from), read(to)));

export const RBAC_JUDGES: ResourceJudge[] = [
  judgeObjects(kinds('role', 'cluster_role'), judgeRole),
  judgeGrants(kinds('role_binding', 'cluster_role_binding'), readBinding),
  judgeGrants(kinds('service_account', 'default_service_account'), readCloudIdentities),
  judgeGrants(
    kinds('pod', 'deployment', 'stateful_set', 'daemon_?set', 'replication_controller', 'job', 'cron_job'),
    readServiceAccounts,
  ),
];

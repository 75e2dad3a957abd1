import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { blocksIn, textsOf } from '../../../../domain/risk/blocks.js';
import type { Effect, ResourceJudge } from '../../../../domain/risk/effect.js';
import { grant, knownOr, newGrants, publicGrant, SOMEBODY, type Grant } from '../../../../domain/risk/grants.js';

/** Anybody can make a Google account, so `allAuthenticatedUsers` is everybody too. */
const EVERYBODY = /^all(?:Authenticated)?Users$/i;

/** Each of these roles has full control, or lets its holder grant any role. */
const ADMIN_ROLE =
  /^roles\/(?:owner|editor|iam\.securityAdmin|resourcemanager\.(?:projectIamAdmin|folderIamAdmin|folderAdmin|organizationAdmin))$/;
const ADMIN_PERMISSION = /^resourcemanager\.(?:projects|folders|organizations)\.setIamPolicy$/;

/** The same grant without a condition includes the one with it. */
function roleGrants(role: string, member: string, condition = ''): Grant[] {
  const what = `${knownOr(role, 'a role')} to ${knownOr(member, SOMEBODY)}`;
  const grants = [
    ...(EVERYBODY.test(member) ? [publicGrant(`anyone has ${knownOr(role, 'a role')}, as ${member}`)] : []),
    grant(what, ADMIN_ROLE.test(role)),
  ];
  return condition
    ? grants.map((given) => ({ ...given, key: `${condition} ${given.key}`, partOf: given.key }))
    : grants;
}

/** Reads an `_iam_member`, an `_iam_binding`, or a binding in a policy's JSON. */
function readBinding(binding: Json): Grant[] {
  const [condition] = [field(binding, 'condition')].flat();
  // A member that is not known yet may be given as null.
  const members = [field(binding, 'members') ?? field(binding, 'member') ?? null].flat();
  return members.flatMap((member) =>
    roleGrants(textOf(binding, 'role'), typeof member === 'string' ? member : '', textOf(condition, 'expression')),
  );
}

const readPolicy = ({ policy_data: policy }: JsonObject): Grant[] =>
  [field(embeddedJson(policy), 'bindings') ?? []].flat().flatMap(readBinding);

const PUBLIC_ACLS = new Map([
  ['publicread', 'READER:allUsers'],
  ['publicreadwrite', 'WRITER:allUsers'],
  ['authenticatedread', 'READER:allAuthenticatedUsers'],
]);

/** Reads the ACL of a bucket or an object, whose entries are written `ROLE:ENTITY`. */
function readAcl(acl: JsonObject): Grant[] {
  const predefined = textsOf([acl.predefined_acl ?? null, acl.default_acl ?? null]);
  const entries = [
    ...textsOf(acl.role_entity),
    ...predefined.flatMap((name) => PUBLIC_ACLS.get(name.toLowerCase()) ?? []),
  ];
  return entries.flatMap((entry) => {
    const [role = '', ...entity] = entry.split(':');
    return roleGrants(role, entity.join(':'));
  });
}

const DATASET_GRANTEES = ['user_by_email', 'group_by_email', 'domain', 'special_group', 'iam_member'];

/** An entry that authorizes a view or a routine has no role. */
function readDatasetAccess(access: JsonObject): Grant[] {
  const [condition] = [access.condition].flat();
  const member = DATASET_GRANTEES.map((key) => textOf(access, key)).find(Boolean) ?? '';
  return textOf(access, 'role') ? roleGrants(textOf(access, 'role'), member, textOf(condition, 'expression')) : [];
}

const readCustomRole = ({ permissions, stage }: JsonObject): Grant[] =>
  textsOf(stage === 'DISABLED' ? [] : permissions)
    .filter((permission) => permission !== UNKNOWN)
    .map((permission) => grant(permission, ADMIN_PERMISSION.test(permission)));

const readKey = (key: JsonObject): Grant[] => [
  grant(`a key of ${knownOr(textOf(key, 'service_account_id').replace(/^.*\//, ''), 'a service account')}`),
];

/** `attribute` is the one that holds the grants, if only one does. */
function judgeGrants(types: RegExp, read: (values: JsonObject) => Grant[], attribute?: string): ResourceJudge {
  const grantsIn = (values: JsonObject | null): Grant[] => (values ? read(values) : []);
  return {
    types,
    judge: (from, to) => newGrants(grantsIn(from), grantsIn(to)).map((effect) => ({ ...effect, attribute })),
  };
}

function serviceAccountsIn(value: Json | undefined, attribute: string): Grant[] {
  return blocksIn({ [attribute]: value ?? null }, '', () => true)
    .flatMap((block) =>
      block.place === 'service_account'
        ? block.texts('email')
        : ['serviceaccount', 'serviceaccountemail', 'serviceaccountname'].map((name) => block.get(name)),
    )
    .filter((email): email is string => typeof email === 'string' && email.includes('@'))
    .map((email) => grant(`what the service account ${email} has`));
}

/** The top-level attributes under which a workload names the service account that it runs as. */
const RUNS_AS = ['service_account', 'service_account_email', 'service_config', 'template', 'node_config'];

function judgeWorkloadIdentity(from: JsonObject | null, to: JsonObject | null): Effect[] {
  return RUNS_AS.flatMap((attribute) =>
    newGrants(
      serviceAccountsIn(field(from, attribute), attribute),
      serviceAccountsIn(field(to, attribute), attribute),
    ).map((effect): Effect => ({ ...effect, attribute, isUsual: true })),
  );
}

export const GRANT_JUDGES: ResourceJudge[] = [
  judgeGrants(/^google_\w+_iam_(?:member|binding)$/, readBinding),
  judgeGrants(/^google_\w+_iam_policy$/, readPolicy, 'policy_data'),
  judgeGrants(/^google_(?:project|organization)_iam_custom_role$/, readCustomRole),
  judgeGrants(/^google_service_account_key$/, readKey, 'service_account_id'),
  judgeGrants(/^google_storage_\w+_acl$/, readAcl),
  judgeGrants(/^google_storage_\w+_access_control$/, (entry) =>
    roleGrants(textOf(entry, 'role'), textOf(entry, 'entity')),
  ),
  judgeGrants(/^google_bigquery_dataset_access$/, readDatasetAccess),
  judgeGrants(
    /^google_bigquery_dataset$/,
    ({ access }) => [access].flat().filter(isObject).flatMap(readDatasetAccess),
    'access',
  ),
  {
    types:
      /^google_(?:compute_(?:region_)?instance(?:_template|_from_template)?|cloud_run_(?:v2_)?(?:service|job)|cloudfunctions2?_function|container_(?:cluster|node_pool))$/,
    judge: judgeWorkloadIdentity,
  },
];

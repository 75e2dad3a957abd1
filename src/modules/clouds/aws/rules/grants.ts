import { field } from '../../../../domain/json.js';
import { flatMap } from '../../../../domain/lists.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { plain, textsOf, type Block } from '../../../../domain/risk/blocks.js';
import type { Judge, Part, PartSide } from '../../../../domain/risk/effect.js';
import { grant, knownOr, newGrants, publicGrant, SOMEBODY, type Grant } from '../../../../domain/risk/grants.js';

const ADMIN_POLICY =
  /:aws:(?:policy\/(?:AdministratorAccess(?:-\w+)?|PowerUserAccess|IAMFullAccess)|cluster-access-policy\/AmazonEKSClusterAdminPolicy)$/;

const PUBLIC_GROUP = /\/groups\/global\/(AllUsers|AuthenticatedUsers)$/;

function bucketGrant(block: Block): Grant[] {
  if (!/^grants?$/i.test(block.place)) return [];
  const grantees = block.texts('uri', 'grantee');
  const group = grantees.map((text) => PUBLIC_GROUP.exec(text)?.[1]).find(Boolean);
  const [grantee] = [block.get('grantee') ?? []].flat();
  const whom = group ?? (block.text('id', 'uri') || textsOf(field(grantee, 'id') ?? field(grantee, 'ID')).join());
  return block.texts('permission', 'permissions').flatMap((permission) => {
    const given = grant(`${permission} to ${whom || 'a grantee'}`);
    const what = `the ACL gives ${given.what}`;
    return group ? [publicGrant(what), given] : [given];
  });
}

function functionPermission(block: Block): Grant[] {
  if (!/^aws_lambda_(?:layer_version_)?permission$/.test(block.place)) return [];
  const action = knownOr(block.text('action'), 'a call');
  const principal = knownOr(block.text('principal'), SOMEBODY);
  const limits = block.texts('sourcearn', 'sourceaccount', 'principalorgid', 'organizationid');
  const given = grant(`${action} to ${principal}`, false, `${action} ${principal} ${limits.join()}`);
  const what = `anyone may call ${action}`;
  return principal === '*' && limits.length === 0 ? [publicGrant(what), given] : [given];
}

/** Attributes, each of whose values is a grant. */
const IN_ATTRIBUTES: { types: RegExp; name: RegExp; toGrant: (value: string) => Grant }[] = [
  {
    types: /^aws_/,
    name: /^(?:managed)?policyarns?$/,
    toGrant: (arn) => grant(`the policy ${arn.replace(/^.*\//, '')}`, ADMIN_POLICY.test(arn), arn),
  },
  { types: /^aws_iam_/, name: /^groups$/, toGrant: (group) => grant(`what the group ${group} has`) },
  { types: /^aws_iam_/, name: /^(?:users|roles)$/, toGrant: (member) => grant(`its permissions to ${member}`) },
  {
    types: /^aws_(?!iam_)/,
    name: /^(?:role|\w*rolearn|iaminstanceprofile)$/,
    toGrant: (role) => grant(`what the role ${role.replace(/^.*\//, '')} has`),
  },
];

function grantsIn({ type, name }: Part, { value, blocks }: PartSide): Grant[] {
  const attribute = IN_ATTRIBUTES.find((entry) => entry.types.test(type) && entry.name.test(plain(name)));
  const values = attribute ? textsOf(value).filter((text) => text !== UNKNOWN) : [];
  return [
    ...(attribute ? values.map(attribute.toGrant) : []),
    ...flatMap(blocks, (block) => [...bucketGrant(block), ...functionPermission(block)]),
  ];
}

/** Judges what is granted other than by a policy document. */
export const judgeGrants: Judge = (part) => newGrants(grantsIn(part, part.from), grantsIn(part, part.to));

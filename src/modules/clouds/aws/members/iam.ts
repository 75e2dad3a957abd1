import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import type { Collection, LiveMember, OwnedMember } from '../../../../domain/members/member.js';
import { itemsOf, textsOf, type MemberTable } from './table.js';

export type Principal = 'role' | 'user' | 'group';

const PRINCIPALS: Principal[] = ['role', 'user', 'group'];

/** IAM compares the names of roles, users and groups without case. */
function collectionKey(kind: Principal, name: string, attribute: string): string {
  return `${kind}/${name.toLowerCase()} ${attribute}`;
}

function owned(kind: Principal, name: string, attribute: string, label: string): OwnedMember {
  const collection = collectionKey(kind, name, attribute);
  return { collection, key: `${collection} ${label}`, label, isPerAccount: true };
}

function membership(group: string, user: string): OwnedMember {
  return owned('group', group, 'users', user.toLowerCase());
}

function collection(kind: Principal, name: string, attribute: string, members: LiveMember[]): Collection {
  return { key: collectionKey(kind, name, attribute), attribute, members, isPerAccount: true };
}

function targetOf(type: string, importId: string, name: string): LiveMember['target'] {
  return { id: importId, importId, type, name };
}

export function inlinePolicies(kind: Principal, name: string, policies: Json[]): Collection {
  const type = `aws_iam_${kind}_policy`;
  // An empty `inline_policy {}` block, which forbids all, is in the state as a policy with no name.
  const members = policies
    .filter((value) => textOf(value, 'name'))
    .map((value): LiveMember => {
      const { key, label } = owned(kind, name, 'inline_policy', textOf(value, 'name'));
      const target = targetOf(type, `${name}:${label}`, `${name} ${label}`);
      return { key, label, value, target, asResource: { type, values: value } };
    });
  return collection(kind, name, 'inline_policy', members);
}

export function attachedPolicies(kind: Principal, name: string, arns: string[]): Collection {
  const type = `aws_iam_${kind}_policy_attachment`;
  const members = arns.map((arn): LiveMember => {
    const { key, label } = owned(kind, name, 'managed_policy_arns', arn);
    const target = targetOf(type, `${name}/${arn}`, `${name} ${arn.replace(/^.*\//, '')}`);
    return { key, label, value: arn, target, asResource: { type, values: { policy_arn: arn } } };
  });
  return collection(kind, name, 'managed_policy_arns', members);
}

function groupMember(group: string, user: string, label: string): LiveMember {
  const type = 'aws_iam_user_group_membership';
  return {
    key: membership(group, user).key,
    label,
    value: label,
    target: targetOf(type, `${user}/${group}`, `${user} ${group}`),
    asResource: { type, values: { user, groups: [group] } },
  };
}

export function usersOfGroup(group: string, users: string[]): Collection {
  const members = users.map((user) => groupMember(group, user, user));
  return collection('group', group, 'users', members);
}

export function groupsOfUser(user: string, groups: { name: string; arn: string }[]): Collection {
  const members = groups.map(({ name, arn }) => ({ ...groupMember(name, user, name), otherParent: arn }));
  return collection('user', user, 'groups', members);
}

function ownersFor(kind: Principal): MemberTable['owners'] {
  const each = (nameKey: string, attribute: string, labelsKey: string) => (values: Json) =>
    textsOf(values, labelsKey).map((label) => owned(kind, textOf(values, nameKey), attribute, label));
  return {
    [`aws_iam_${kind}_policy`]: each(kind, 'inline_policy', 'name'),
    [`aws_iam_${kind}_policy_attachment`]: each(kind, 'managed_policy_arns', 'policy_arn'),
    // A refresh reads every live member into these resources, so their own plan shows any that is undeclared.
    [`aws_iam_${kind}_policies_exclusive`]: each(`${kind}_name`, 'inline_policy', 'policy_names'),
    [`aws_iam_${kind}_policy_attachments_exclusive`]: each(`${kind}_name`, 'managed_policy_arns', 'policy_arns'),
  };
}

export const IAM_MEMBERS: MemberTable = {
  parents: {
    aws_iam_role: (values) => [
      inlinePolicies('role', textOf(values, 'name'), itemsOf(values, 'inline_policy')),
      attachedPolicies('role', textOf(values, 'name'), textsOf(values, 'managed_policy_arns')),
    ],
  },
  owners: {
    ...Object.fromEntries(PRINCIPALS.flatMap((kind) => Object.entries(ownersFor(kind)))),
    aws_iam_policy_attachment: (values) =>
      PRINCIPALS.flatMap((kind) =>
        textsOf(values, `${kind}s`).map((name) =>
          owned(kind, name, 'managed_policy_arns', textOf(values, 'policy_arn')),
        ),
      ),
    aws_iam_group_membership: (values) =>
      textsOf(values, 'users').map((user) => membership(textOf(values, 'group'), user)),
    aws_iam_user_group_membership: (values) =>
      textsOf(values, 'groups').map((group) => membership(group, textOf(values, 'user'))),
  },
};

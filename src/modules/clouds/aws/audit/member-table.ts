import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { field, type Json } from '../../../../domain/json.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { aclEntryIn, aclEntryText, destinationOf, isEgress, targetsOf } from './network-calls.js';
import { parameter, valuesFor, type Call } from './request.js';
import { identifiedRules } from './rule-calls.js';
import { isWithheld, sameValue, textOf, verdict } from './sent-values.js';

/** The events that write or remove single members of a list. */
export interface MemberEvents {
  add: string[];
  remove: string[];
  /** The members that a call is about. */
  sentIn(call: Call): Json[];
  /** The key that identifies a member within its list, both in a request and in the live resource. */
  keyOf(member: Json): string;
  /** Whether a call gave a member its live value. Omit it if a member has nothing but its key. */
  judge?(sent: Json, live: Json): Judgement;
}

/** IAM ignores the case of names. */
const iamName = (name: Json | undefined): string => textOf(name).toLowerCase();

const iamNames = (add: string, remove: string, name: string): MemberEvents => ({
  add: [add],
  remove: [remove],
  sentIn: ({ request }) => valuesFor(request, name),
  keyOf: iamName,
});

export const GROUPS_OF_USER = iamNames('AddUserToGroup', 'RemoveUserFromGroup', 'groupName');

export const USERS_OF_GROUP = iamNames('AddUserToGroup', 'RemoveUserFromGroup', 'userName');

export const attachedPolicies = (noun: string): MemberEvents =>
  iamNames(`Attach${noun}Policy`, `Detach${noun}Policy`, 'policyArn');

export const holdersOfPolicy = (noun: string): MemberEvents =>
  iamNames(`Attach${noun}Policy`, `Detach${noun}Policy`, `${noun}Name`);

export const inlinePolicyNames = (noun: string): MemberEvents =>
  iamNames(`Put${noun}Policy`, `Delete${noun}Policy`, 'policyName');

export const inlinePolicies = (noun: string): MemberEvents => ({
  ...inlinePolicyNames(noun),
  sentIn: ({ request }) => [
    { name: parameter(request, 'policyName') ?? null, policy: parameter(request, 'policyDocument') ?? null },
  ],
  keyOf: (member) => iamName(field(member, 'name')),
  judge(sent, live) {
    const document = field(sent, 'policy');
    return !document || isWithheld(document) ? 'possible' : verdict(sameValue(document, field(live, 'policy')));
  },
});

export const ROUTES: MemberEvents = {
  add: ['CreateRoute', 'ReplaceRoute'],
  remove: ['DeleteRoute'],
  sentIn: ({ request }) => [request],
  keyOf: destinationOf,
  judge(sent, live) {
    // A route to an instance is stored as a route to its network interface.
    if (parameter(sent, 'instanceId') && field(live, 'network_interface_id')) return 'possible';
    if (parameter(sent, 'localTarget')) return verdict(field(live, 'gateway_id') === 'local');
    return verdict(exactText(targetsOf(sent)) === exactText(targetsOf(live)));
  },
};

export const aclEntries = (direction: 'ingress' | 'egress'): MemberEvents => ({
  add: ['CreateNetworkAclEntry', 'ReplaceNetworkAclEntry'],
  remove: ['DeleteNetworkAclEntry'],
  sentIn: ({ request }) => (isEgress(request) === (direction === 'egress') ? [aclEntryIn(request)] : []),
  keyOf: (entry) => textOf(field(entry, 'rule_no')),
  judge: (sent, live) => verdict(aclEntryText(sent) === aclEntryText(live)),
});

export const ruleIds = (direction: string): MemberEvents => ({
  add: [`AuthorizeSecurityGroup${direction}`],
  remove: [`RevokeSecurityGroup${direction}`],
  sentIn: (call) => identifiedRules(call).map(({ id }) => id),
  keyOf: textOf,
});

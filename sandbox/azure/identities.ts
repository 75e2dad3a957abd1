export const SUBSCRIPTION = '00000000-0000-0000-0000-000000000000';
export const TENANT = '11111111-1111-1111-1111-111111111111';
export const SUBSCRIPTION_SCOPE = `/subscriptions/${SUBSCRIPTION}`;
/** The one that the subscription is in. */
export const MANAGEMENT_GROUP = 'mg-sandbox';
export const MANAGEMENT_GROUP_SCOPE = `/providers/Microsoft.Management/managementGroups/${MANAGEMENT_GROUP}`;

/** People act through the portal, so their tokens carry its application id. */
const PORTAL_CLIENT_ID = 'c44b4083-3bb0-49c1-b47d-974e53cbdf3c';
export const PLANNER_SECRET = 'sandbox-planner-client-secret';

export interface Principal {
  clientId: string;
  objectId: string;
  /** Of a person. */
  upn?: string;
  /** Of a managed identity: the resource that it belongs to. */
  resourceId?: string;
}

function application(serial: number): Principal {
  const suffix = String(serial).padStart(12, '0');
  return { clientId: `cccccccc-0000-4000-8000-${suffix}`, objectId: `0b0b0b0b-0000-4000-8000-${suffix}` };
}

/** Who can call the sandbox. */
export const IDENTITIES = {
  planner: application(1),
  otherPlanner: application(2),
  pipeline: application(3),
  contributor: application(4),
  groupContributor: application(5),
  oncall: { ...application(6), clientId: PORTAL_CLIENT_ID, upn: 'oncall@example.com' },
  colleague: { ...application(7), clientId: PORTAL_CLIENT_ID, upn: 'colleague@example.com' },
  cleanup: application(8),
  backup: {
    ...application(9),
    resourceId: `${SUBSCRIPTION_SCOPE}/resourcegroups/rg-identities/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id-backup`,
  },
  policy: {
    ...application(10),
    resourceId: `${SUBSCRIPTION_SCOPE}/providers/Microsoft.Authorization/policyAssignments/inherit-tags`,
  },
  reader: application(11),
  governor: application(12),
  /** It has no role until a test assigns one. */
  stranger: application(13),
} satisfies Record<string, Principal>;

export type Identity = keyof typeof IDENTITIES;

export const IDENTITY_NAMES = Object.keys(IDENTITIES) as Identity[];

export function principalOf(identity: Identity): Principal {
  return IDENTITIES[identity];
}

import type { JsonObject } from '../../src/domain/json.js';

export const ACCOUNT = '123456789012';

const SSO_ROLE = 'AWSReservedSSO_Operator_0123456789abcdef';

/** Who can call the sandbox. The access key says which. */
const SESSIONS = {
  planner: ['driftwarden-plan', 'worker'],
  worker: ['driftwarden-worker', 'worker'],
  administrator: ['administrator', 'worker'],
  pipeline: ['ci-apply', 'run-1'],
  oncall: [SSO_ROLE, 'oncall@example.com'],
  colleague: [SSO_ROLE, 'colleague@example.com'],
  cleanup: ['cleanup', 'job-7'],
} as const;

export type Identity = keyof typeof SESSIONS;

const keyOf = (identity: string): string => `ASIA${identity.toUpperCase().padEnd(16, '0')}`;

export function credentialsOf(identity: Identity): { accessKeyId: string; secretAccessKey: string } {
  return { accessKeyId: keyOf(identity), secretAccessKey: 'sandbox-signing-key' };
}

/** A plan's role in another account of the organisation. That account has nothing but its folder in a trail. */
export function memberCredentialsOf(account: string): ReturnType<typeof credentialsOf> {
  return { accessKeyId: `ASIAMEMB${account}`, secretAccessKey: 'sandbox-signing-key' };
}

export const memberAccountOf = (accessKeyId: string): string | undefined => /^ASIAMEMB(\d{12})$/.exec(accessKeyId)?.[1];

export const IDENTITIES = Object.keys(SESSIONS) as Identity[];

export const roleNameOf = (identity: Identity): string => SESSIONS[identity][0];

export const roleArnOf = (identity: Identity): string => `arn:aws:iam::${ACCOUNT}:role/${roleNameOf(identity)}`;

/** The one OIDC token that its role trusts. */
export const webTokenOf = (identity: Identity): string => `web-token-of-${identity}`;

export function userIdentityOf(accessKeyId: string): JsonObject {
  const found = Object.entries(SESSIONS).find(([identity]) => keyOf(identity) === accessKeyId);
  if (!found) return { type: 'Unknown', accountId: ACCOUNT };
  const [role, session] = found[1];
  const path = role === SSO_ROLE ? 'aws-reserved/sso.amazonaws.com/' : '';
  return {
    type: 'AssumedRole',
    arn: `arn:aws:sts::${ACCOUNT}:assumed-role/${role}/${session}`,
    accountId: ACCOUNT,
    accessKeyId,
    sessionContext: {
      sessionIssuer: { type: 'Role', arn: `arn:aws:iam::${ACCOUNT}:role/${path}${role}`, userName: role },
    },
  };
}

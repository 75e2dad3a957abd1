import { CheckFailure, identityRefusal, identityUnknown, messageOf } from '../../../../domain/errors.js';
import type { PlanIdentity } from '../../../../domain/findings/report.js';
import { unique } from '../../../../domain/lists.js';
import { cutText } from '../../../../domain/text.js';
import { looksTransient } from '../../../../infra/process/run.js';
import type { SignInSettings } from '../../../../ports/root.js';
import type { AwsClients, Credentials } from '../clients.js';
import { isDenied } from '../failures.js';

const FEDERATE =
  "Give this environment a role that trusts the worker's OIDC token, and name it in identity.aws (roleArn, tokenFile).";
const NARROW = 'Detach that, and attach what "driftwarden policy" prints, or the policies in policies/aws, instead.';
const SHOW_POLICIES =
  'Allow it iam:ListAttachedRolePolicies, iam:ListRolePolicies and iam:GetRolePolicy on itself, and iam:GetPolicy and iam:GetPolicyVersion on its policies, as "driftwarden policy" does.';

/**
 * A role session does not show how it was obtained, since a static key can assume a role. The SDK records the
 * credential's source.
 */
const METHODS: [source: RegExp, method: string][] = [
  [/WEB_ID/, 'OIDC'],
  [/_HTTP$/, 'container role'],
  [/_IMDS$/, 'instance role'],
];

function refuseStatic({ env }: AwsClients, blocks: SignInSettings[]): void {
  const variable = ['AWS_ACCESS_KEY_ID', 'AWS_ACCESS_KEY'].find((name) => env[name]);
  if (variable) {
    const problem = env.AWS_SESSION_TOKEN
      ? `${variable} holds a session that was handed to the worker, which does not show where it came from`
      : `${variable} holds a static key`;
    throw identityRefusal(problem, `Unset it. ${FEDERATE}`);
  }
  for (const { where, settings } of blocks) {
    const key = ['access_key', 'secret_key'].find((name) => settings.has(name));
    if (key) throw identityRefusal(`${where} sets ${key}, a static key`, `Remove it. ${FEDERATE}`);
    const local = ['profile', 'shared_credentials_files', 'shared_credentials_file'].find((name) => settings.get(name));
    if (local) throw identityRefusal(`${where} sets ${local}, so it signs in from a file`, `Remove it. ${FEDERATE}`);
  }
}

export function describeSignIn(credentials: Credentials): string {
  const sources = Object.keys((credentials as { $source?: object }).$source ?? {});
  const method = METHODS.find(([source]) => sources.some((otherSource) => source.test(otherSource)))?.[1];
  if (method) return method;
  // The last link of the SDK's chain is the only one that leaves no record.
  if (sources.length === 0 && credentials.expiration) return 'instance role';
  const isPerson = sources.some((source) => /SSO|LOGIN/.test(source));
  const what = isPerson
    ? "a person's own sign-in"
    : 'a static key, or a program that does not say where its keys come from';
  throw identityRefusal(`its AWS profile signs in with ${what}`, FEDERATE);
}

/** A role that may not read its own policies is refused too. PowerUserAccess, for one, denies just that. */
async function refuseWriter(clients: AwsClients, signal?: AbortSignal): Promise<void> {
  const { arn } = await clients.caller(signal);
  if (!arn.includes(':assumed-role/')) throw identityRefusal(`${arn} is not a role`, FEDERATE);
  const role = arn.split('/')[1] ?? '';
  const { findWritingPolicy } = await import('./role-rights.js');
  const policy = await findWritingPolicy(clients, arn, signal).catch((error: unknown) => {
    if (!isDenied(error)) throw error;
    throw identityRefusal(`the role ${role} may not read its own policies, so it may be able to write`, SHOW_POLICIES);
  });
  if (policy) throw identityRefusal(`the role ${role} has ${policy}`, NARROW);
}

export async function examineAwsIdentity(
  reader: AwsClients,
  blocks: SignInSettings[],
  signal?: AbortSignal,
): Promise<PlanIdentity> {
  const clients = reader.ofPlan();
  refuseStatic(clients, blocks);
  const notChecked = blocks.flatMap(({ where, settings }) =>
    [...settings]
      .filter(([name, value]) =>
        /^(?:profile|shared_\w+|assume_role(?:\.role_arn)?)$/.test(name) ? !value : name.startsWith('assume_role_with'),
      )
      .map(([name]) => `${where} works out ${name}, so it may sign in as somebody else`),
  );
  const assumed = unique(
    blocks.flatMap(({ settings }) => settings.get('assume_role.role_arn') ?? settings.get('role_arn') ?? []),
  );
  try {
    const method = describeSignIn(await clients.credentials());
    await refuseWriter(clients, signal);
    for (const role of assumed) {
      await refuseWriter(clients.ofPlan(role), signal).catch((error: unknown) => {
        if (!isDenied(error)) throw error;
        notChecked.push(`${role}, which the code assumes on terms that driftwarden does not repeat`);
      });
    }
    return { cloud: 'aws', principal: (await clients.caller(signal)).arn, method, notChecked };
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof CheckFailure) throw error;
    if ((error as Error).name === 'CredentialsProviderError') throw identityRefusal('it has no AWS identity', FEDERATE);
    const why = `${(error as Error).name}: ${cutText(messageOf(error), 400)}`;
    throw identityUnknown('AWS', why, looksTransient(why) || /ECONN|ETIMEDOUT|EAI_AGAIN/.test(why));
  }
}

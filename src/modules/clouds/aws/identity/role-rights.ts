import {
  GetPolicyCommand,
  GetPolicyVersionCommand,
  GetRolePolicyCommand,
  IAMClient,
  paginateListAttachedRolePolicies,
  paginateListRolePolicies,
} from '@aws-sdk/client-iam';
import { embeddedJson, field, leavesOf, type Json } from '../../../../domain/json.js';
import { globalRegion } from '../audit/resource-match.js';
import { withClient, type AwsClients } from '../clients.js';

const POWERFUL_POLICY = /^arn:[\w-]+:iam::aws:policy\/(?:AdministratorAccess|PowerUserAccess|IAMFullAccess)$/;
const AWS_MANAGED = /^arn:[\w-]+:iam::aws:/;

/** IAM returns a document URL-encoded. */
export function allowsEverything(encoded = ''): boolean {
  const has = (statement: Json, key: string, pattern: RegExp): boolean =>
    leavesOf(field(statement, key)).some(({ value }) => pattern.test(String(value)));
  return [field(embeddedJson(encoded) ?? embeddedJson(decodeURIComponent(encoded)), 'Statement') ?? []]
    .flat()
    .filter((statement) => has(statement, 'Effect', /^Allow$/))
    .filter(
      (statement) =>
        has(statement, 'Resource', /^(?:\*|arn:[^:]+:(?:\*|iam):(?:.*:)?(?:role\/)?\*)$/) ||
        has(statement, 'NotResource', /./),
    )
    .some((statement) => has(statement, 'Action', /^(?:\*|\*:\*|iam:\*)$/i) || has(statement, 'NotAction', /./));
}

/** The policy that makes a role an administrator, by AWS's name for it or by what it says. */
export function findAdministratorPolicy(
  clients: AwsClients,
  sessionArn: string,
  abortSignal?: AbortSignal,
): Promise<string | undefined> {
  const RoleName = sessionArn.split('/')[1];
  const settings = clients.settingsFor('IAM', globalRegion([], sessionArn.split(':')[1]));
  return withClient(new IAMClient(settings), async (client) => {
    const attached: string[] = [];
    for await (const page of paginateListAttachedRolePolicies({ client }, { RoleName }, { abortSignal }))
      attached.push(...(page.AttachedPolicies ?? []).map(({ PolicyArn = '' }) => PolicyArn));
    const named = attached.find((arn) => POWERFUL_POLICY.test(arn));
    if (named) return named.split('/').at(-1);

    for (const PolicyArn of attached.filter((arn) => !AWS_MANAGED.test(arn))) {
      const { Policy } = await client.send(new GetPolicyCommand({ PolicyArn }), { abortSignal });
      const version = new GetPolicyVersionCommand({ PolicyArn, VersionId: Policy?.DefaultVersionId });
      if (allowsEverything((await client.send(version, { abortSignal })).PolicyVersion?.Document))
        return `${PolicyArn}, which allows as much as AdministratorAccess`;
    }
    for await (const { PolicyNames = [] } of paginateListRolePolicies({ client }, { RoleName }, { abortSignal })) {
      for (const PolicyName of PolicyNames) {
        const inline = await client.send(new GetRolePolicyCommand({ RoleName, PolicyName }), { abortSignal });
        if (allowsEverything(inline.PolicyDocument))
          return `the inline policy ${PolicyName}, which allows as much as AdministratorAccess`;
      }
    }
    return undefined;
  });
}

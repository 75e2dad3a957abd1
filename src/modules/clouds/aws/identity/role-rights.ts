import {
  GetPolicyCommand,
  GetPolicyVersionCommand,
  GetRolePolicyCommand,
  IAMClient,
  paginateListAttachedRolePolicies,
  paginateListRolePolicies,
} from '@aws-sdk/client-iam';
import { unique } from '../../../../domain/lists.js';
import { listSome } from '../../../../domain/text.js';
import { globalRegion } from '../audit/resource-match.js';
import { withClient, type AwsClients } from '../clients.js';
import { allowsEverything, broadWritesIn } from './broad-writes.js';

const POWERFUL_POLICY = /^arn:[\w-]+:iam::aws:policy\/(?:AdministratorAccess|PowerUserAccess|IAMFullAccess)$/;
/** AWS keeps these to reads, though a few of their actions have verbs such as Start. */
const READING_POLICY = /^arn:[\w-]+:iam::aws:policy\/(?:job-function\/)?(?:\w*(?:Read|View)Only\w*|SecurityAudit)$/;

function objectionTo(policy: string, document: string | undefined): string | undefined {
  if (allowsEverything(document)) return `${policy}, which allows as much as AdministratorAccess`;
  const writes = unique(broadWritesIn(document));
  return writes.length ? `${policy}, which allows ${listSome(writes)}` : undefined;
}

/** The policy that lets a role write broadly, by AWS's name for it or by what it says. */
export function findWritingPolicy(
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

    for (const PolicyArn of attached.filter((arn) => !READING_POLICY.test(arn))) {
      const { Policy } = await client.send(new GetPolicyCommand({ PolicyArn }), { abortSignal });
      const version = new GetPolicyVersionCommand({ PolicyArn, VersionId: Policy?.DefaultVersionId });
      const objection = objectionTo(PolicyArn, (await client.send(version, { abortSignal })).PolicyVersion?.Document);
      if (objection) return objection;
    }
    for await (const { PolicyNames = [] } of paginateListRolePolicies({ client }, { RoleName }, { abortSignal })) {
      for (const PolicyName of PolicyNames) {
        const inline = await client.send(new GetRolePolicyCommand({ RoleName, PolicyName }), { abortSignal });
        const objection = objectionTo(`the inline policy ${PolicyName}`, inline.PolicyDocument);
        if (objection) return objection;
      }
    }
    return undefined;
  });
}

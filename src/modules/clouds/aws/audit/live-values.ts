import { ECRClient, GetRepositoryPolicyCommand } from '@aws-sdk/client-ecr';
import {
  GetPolicyCommand,
  GetPolicyVersionCommand,
  GetRoleCommand,
  GetRolePolicyCommand,
  GetUserPolicyCommand,
  IAMClient,
  paginateListAttachedRolePolicies,
  paginateListAttachedUserPolicies,
  paginateListGroupsForUser,
  paginateListRolePolicies,
  paginateListUserPolicies,
} from '@aws-sdk/client-iam';
import { GetBucketAclCommand, GetBucketPolicyCommand, GetPublicAccessBlockCommand, S3Client } from '@aws-sdk/client-s3';
import { field, type Json } from '../../../../domain/json.js';
import type { Probed } from '../../../../domain/watch/feed.js';
import { allOf, withClient, type AwsClients } from '../clients.js';
import { describedByEc2 } from '../inventory/presence.js';
import { textsAt } from './request.js';

interface Asking {
  clients: AwsClients;
  resource: Probed;
  region: string;
  options: { abortSignal?: AbortSignal };
}

const asJson = (value: unknown): Json => JSON.parse(JSON.stringify(value ?? null)) as Json;

/** IAM returns its documents URL-encoded. */
const decoded = (document = ''): string => (/^\s*\{/.test(document) ? document : decodeURIComponent(document));

/** AWS answers with an error where a resource has no policy or no such setting. */
function unlessUnset(error: unknown): undefined {
  if (/^(?:NoSuch(?:BucketPolicy|PublicAccessBlock)|RepositoryPolicyNotFound)/.test((error as Error).name))
    return undefined;
  throw error;
}

const withIam = ({ clients, region }: Asking, work: (client: IAMClient) => Promise<unknown>): Promise<unknown> =>
  withClient(new IAMClient(clients.settingsFor('IAM', region)), work);

function role(asking: Asking): Promise<unknown> {
  const { resource, options } = asking;
  const named = (): { RoleName: string } => ({ RoleName: resource.name });
  return withIam(asking, async (client) => {
    const { Role } = await client.send(new GetRoleCommand(named()), options);
    const attached = paginateListAttachedRolePolicies({ client }, named(), options);
    const inline: string[] = [];
    for (const PolicyName of await allOf(
      paginateListRolePolicies({ client }, named(), options),
      (page) => page.PolicyNames,
    ))
      inline.push(
        decoded((await client.send(new GetRolePolicyCommand({ ...named(), PolicyName }), options)).PolicyDocument),
      );
    return {
      assume_role_policy: decoded(Role?.AssumeRolePolicyDocument),
      managed_policy_arns: await allOf(attached, (page) => page.AttachedPolicies?.map(({ PolicyArn }) => PolicyArn)),
      inline_policy: inline,
    };
  });
}

function user(asking: Asking): Promise<unknown> {
  const { resource, options } = asking;
  const named = (): { UserName: string } => ({ UserName: resource.name });
  return withIam(asking, async (client) => {
    const attached = paginateListAttachedUserPolicies({ client }, named(), options);
    const groups = paginateListGroupsForUser({ client }, named(), options);
    const inline: string[] = [];
    for (const PolicyName of await allOf(
      paginateListUserPolicies({ client }, named(), options),
      (page) => page.PolicyNames,
    ))
      inline.push(
        decoded((await client.send(new GetUserPolicyCommand({ ...named(), PolicyName }), options)).PolicyDocument),
      );
    return {
      managed_policy_arns: await allOf(attached, (page) => page.AttachedPolicies?.map(({ PolicyArn }) => PolicyArn)),
      groups: await allOf(groups, (page) => page.Groups?.map(({ GroupName }) => GroupName)),
      inline_policy: inline,
    };
  });
}

function policy(asking: Asking): Promise<unknown> {
  const { resource, options } = asking;
  return withIam(asking, async (client) => {
    const { Policy } = await client.send(new GetPolicyCommand({ PolicyArn: resource.id }), options);
    const version = new GetPolicyVersionCommand({ PolicyArn: resource.id, VersionId: Policy?.DefaultVersionId });
    return { policy: decoded((await client.send(version, options)).PolicyVersion?.Document) };
  });
}

function bucket({ clients, resource, region, options }: Asking): Promise<unknown> {
  const settings = clients.settingsFor('S3', region);
  const named = { Bucket: resource.name };
  return withClient(new S3Client({ ...settings, forcePathStyle: settings.endpoint !== undefined }), async (s3) => {
    const document = await s3.send(new GetBucketPolicyCommand(named), options).catch(unlessUnset);
    const block = await s3.send(new GetPublicAccessBlockCommand(named), options).catch(unlessUnset);
    const { Grants = [], Owner } = await s3.send(new GetBucketAclCommand(named), options);
    return {
      policy: document?.Policy,
      grant: Grants.filter(({ Grantee }) => Grantee?.URI !== undefined || Grantee?.ID !== Owner?.ID),
      ...block?.PublicAccessBlockConfiguration,
    };
  });
}

function repository({ clients, resource, region, options }: Asking): Promise<unknown> {
  const command = new GetRepositoryPolicyCommand({ repositoryName: resource.id.replace(/^.*?:repository\//, '') });
  return withClient(new ECRClient(clients.settingsFor('ECR', region)), async (ecr) => ({
    policy: (await ecr.send(command, options).catch(unlessUnset))?.policyText,
  }));
}

const READERS = new Map(
  Object.entries({
    aws_iam_role: role,
    aws_iam_user: user,
    aws_iam_policy: policy,
    aws_s3_bucket: bucket,
    aws_ecr_repository: repository,
  }),
);

/** Gives EC2's answer the provider's attribute names, where the risk rules cannot read it as it is. */
function inProviderShape(type: string, described: Json): Json {
  if (type === 'aws_instance') return { public_ip: textsAt(described, 'Instances.PublicIpAddress') };
  if (type !== 'aws_security_group') return described;
  const ingress = [field(described, 'IpPermissions') ?? []].flat().map((rule) => ({
    protocol: field(rule, 'IpProtocol') ?? null,
    from_port: field(rule, 'FromPort') ?? null,
    to_port: field(rule, 'ToPort') ?? null,
    cidr_blocks: [...textsAt(rule, 'IpRanges.CidrIp'), ...textsAt(rule, 'Ipv6Ranges.CidrIpv6')],
  }));
  return { ingress };
}

/**
 * Reads the live values that show what a resource exposes or grants. They are not redacted. The result is undefined if
 * the service is not supported, or denies the read.
 */
export async function readLiveValues(
  clients: AwsClients,
  resource: Probed,
  region: string,
  abortSignal?: AbortSignal,
): Promise<Json | undefined> {
  try {
    const read = READERS.get(resource.type);
    if (read) return asJson(await read({ clients, resource, region, options: { abortSignal } }));
    const [described] = (await describedByEc2(clients, resource, region, abortSignal)) ?? [];
    return described === undefined ? undefined : inProviderShape(resource.type, described);
  } catch {
    abortSignal?.throwIfAborted();
    return undefined;
  }
}

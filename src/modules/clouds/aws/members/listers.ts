import { ECRClient, GetLifecyclePolicyCommand, GetRepositoryPolicyCommand } from '@aws-sdk/client-ecr';
import {
  GetGroupPolicyCommand,
  GetUserPolicyCommand,
  IAMClient,
  paginateGetGroup,
  paginateListAttachedGroupPolicies,
  paginateListAttachedUserPolicies,
  paginateListGroupPolicies,
  paginateListGroupsForUser,
  paginateListUserPolicies,
} from '@aws-sdk/client-iam';
import { GetPublicAccessBlockCommand, S3Client } from '@aws-sdk/client-s3';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import type { Collection } from '../../../../domain/members/member.js';
import { withClient } from '../clients.js';
import type { Container } from '../inventory/stored-contents.js';
import { attachedPolicies, groupsOfUser, inlinePolicies, usersOfGroup } from './iam.js';
import { listedSetting } from './settings.js';

/** Reads one collection of one parent. */
export interface Lister {
  service: string;
  permission: string;
  /** Makes the empty collection of a parent. */
  empty: (values: Json) => Collection;
  list: (parent: Container) => Promise<Collection>;
}

type Options = Pick<Container, 'abortSignal'>;

async function everyPage<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsIn: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsIn(page) ?? []));
  return items;
}

function inIam<Item>(
  permission: string,
  collect: (name: string, items: Item[]) => Collection,
  read: (client: IAMClient, name: string, options: Options) => Promise<Item[]>,
): Lister {
  return {
    service: 'IAM',
    permission,
    empty: (values) => collect(textOf(values, 'name'), []),
    list: ({ clients, region, values, abortSignal }) =>
      withClient(new IAMClient(clients.settingsFor('IAM', region)), async (client) =>
        collect(textOf(values, 'name'), await read(client, textOf(values, 'name'), { abortSignal })),
      ),
  };
}

/** IAM gives a document URL-encoded. */
async function withDocuments(
  names: string[],
  get: (name: string) => Promise<{ PolicyDocument?: string }>,
): Promise<Json[]> {
  const policies: Json[] = [];
  for (const name of names) policies.push({ name, policy: decodeURIComponent((await get(name)).PolicyDocument ?? '') });
  return policies;
}

const arnsIn = (page: { AttachedPolicies?: { PolicyArn?: string }[] }): string[] | undefined =>
  page.AttachedPolicies?.map(({ PolicyArn = '' }) => PolicyArn);

const OF_USER = [
  inIam<Json>(
    'iam:ListUserPolicies and iam:GetUserPolicy',
    (name, policies) => inlinePolicies('user', name, policies),
    async (client, UserName, options) =>
      withDocuments(
        await everyPage(paginateListUserPolicies({ client }, { UserName }, options), (page) => page.PolicyNames),
        (PolicyName) => client.send(new GetUserPolicyCommand({ UserName, PolicyName }), options),
      ),
  ),
  inIam<string>(
    'iam:ListAttachedUserPolicies',
    (name, arns) => attachedPolicies('user', name, arns),
    (client, UserName, options) =>
      everyPage(paginateListAttachedUserPolicies({ client }, { UserName }, options), arnsIn),
  ),
  inIam('iam:ListGroupsForUser', groupsOfUser, (client, UserName, options) =>
    everyPage(paginateListGroupsForUser({ client }, { UserName }, options), (page) =>
      page.Groups?.map(({ GroupName = '', Arn = '' }) => ({ name: GroupName, arn: Arn })),
    ),
  ),
];

const OF_GROUP = [
  inIam<Json>(
    'iam:ListGroupPolicies and iam:GetGroupPolicy',
    (name, policies) => inlinePolicies('group', name, policies),
    async (client, GroupName, options) =>
      withDocuments(
        await everyPage(paginateListGroupPolicies({ client }, { GroupName }, options), (page) => page.PolicyNames),
        (PolicyName) => client.send(new GetGroupPolicyCommand({ GroupName, PolicyName }), options),
      ),
  ),
  inIam<string>(
    'iam:ListAttachedGroupPolicies',
    (name, arns) => attachedPolicies('group', name, arns),
    (client, GroupName, options) =>
      everyPage(paginateListAttachedGroupPolicies({ client }, { GroupName }, options), arnsIn),
  ),
  inIam('iam:GetGroup', usersOfGroup, (client, GroupName, options) =>
    everyPage(paginateGetGroup({ client }, { GroupName }, options), (page) =>
      page.Users?.map(({ UserName = '' }) => UserName),
    ),
  ),
];

/** These services answer with an error of this name where a setting is not there. */
function unlessUnset(name: string): (error: unknown) => undefined {
  return (error) => {
    if ((error as Error).name !== name) throw error;
    return undefined;
  };
}

function setting(
  type: string,
  attribute: string,
  service: string,
  permission: string,
  read: (parent: Container) => Promise<Json>,
): Lister {
  return {
    service,
    permission,
    empty: (values) => listedSetting(type, attribute, values, null),
    list: async (parent) => listedSetting(type, attribute, parent.values, await read(parent)),
  };
}

function publicAccessBlock({ clients, region, values, abortSignal }: Container): Promise<Json> {
  const settings = clients.settingsFor('S3', region);
  return withClient(new S3Client({ ...settings, forcePathStyle: settings.endpoint !== undefined }), async (client) => {
    const answer = await client
      .send(new GetPublicAccessBlockCommand({ Bucket: textOf(values, 'bucket') }), { abortSignal })
      .catch(unlessUnset('NoSuchPublicAccessBlockConfiguration'));
    const block = answer?.PublicAccessBlockConfiguration;
    return {
      block_public_acls: block?.BlockPublicAcls ?? false,
      block_public_policy: block?.BlockPublicPolicy ?? false,
      ignore_public_acls: block?.IgnorePublicAcls ?? false,
      restrict_public_buckets: block?.RestrictPublicBuckets ?? false,
    };
  });
}

function inEcr(
  read: (client: ECRClient, input: { repositoryName: string }, options: Options) => Promise<string | undefined>,
) {
  return ({ clients, region, values, abortSignal }: Container): Promise<Json> =>
    withClient(
      new ECRClient(clients.settingsFor('ECR', region)),
      async (client) => (await read(client, { repositoryName: textOf(values, 'name') }, { abortSignal })) ?? null,
    );
}

const repositoryPolicy = inEcr((client, input, options) =>
  client
    .send(new GetRepositoryPolicyCommand(input), options)
    .then(({ policyText }) => policyText, unlessUnset('RepositoryPolicyNotFoundException')),
);

const lifecyclePolicy = inEcr((client, input, options) =>
  client
    .send(new GetLifecyclePolicyCommand(input), options)
    .then(({ lifecyclePolicyText }) => lifecyclePolicyText, unlessUnset('LifecyclePolicyNotFoundException')),
);

export const LISTERS = {
  aws_iam_user: OF_USER,
  aws_iam_group: OF_GROUP,
  aws_s3_bucket: [
    setting('aws_s3_bucket', 'public_access_block', 'S3', 's3:GetBucketPublicAccessBlock', publicAccessBlock),
  ],
  aws_ecr_repository: [
    setting('aws_ecr_repository', 'policy', 'ECR', 'ecr:GetRepositoryPolicy', repositoryPolicy),
    setting('aws_ecr_repository', 'lifecycle_policy', 'ECR', 'ecr:GetLifecyclePolicy', lifecyclePolicy),
  ],
};

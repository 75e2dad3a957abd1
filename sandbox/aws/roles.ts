import { readFileSync } from 'node:fs';
import { CreateRoleCommand, PutRolePolicyCommand, type IAMClient } from '@aws-sdk/client-iam';
import { matchesPattern } from '../../src/domain/globs.js';
import { field, leavesOf, type Json } from '../../src/domain/json.js';
import { packageFile } from '../../src/infra/files/paths.js';
import type { ApiCall } from './calls.js';
import { ACCOUNT, roleNameOf, type Identity } from './identities.js';

export const STATE_BUCKET = 'state';
export const STORE = { BUCKET: 'records', PREFIX: 'drift/fleet' };

const BLANKS: Record<string, string> = {
  PARTITION: 'aws',
  ACCOUNT,
  ROLE: roleNameOf('planner'),
  BUCKET: STATE_BUCKET,
  KEY: '*.tfstate',
};

const shipped = (name: string, blanks = BLANKS): string =>
  readFileSync(packageFile(`policies/aws/${name}.json`), 'utf8').replace(
    /\b[A-Z]{3,}\b/g,
    (blank) => blanks[blank] ?? BLANKS[blank] ?? blank,
  );

const PLANNER_POLICIES = ['plan', 'state', 'estate', 'unmanaged'].map((name) => shipped(name));
const POLICIES: Partial<Record<Identity, string[]>> = {
  planner: PLANNER_POLICIES,
  worker: [shipped('store', STORE), shipped('event-queue')],
};
const EVERYTHING = JSON.stringify({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }],
});

/** The calls whose permission has another name. */
const PERMISSIONS: Record<string, string> = {
  GetBucketEncryption: 'GetEncryptionConfiguration',
  GetBucketLifecycle: 'GetLifecycleConfiguration',
  GetBucketReplication: 'GetReplicationConfiguration',
  GetBucketCors: 'GetBucketCORS',
  DeleteMessageBatch: 'DeleteMessage',
  ListResources: 'Search',
};

/** The services that sign under another name than their permissions have. */
const PREFIXES: Record<string, string> = { monitoring: 'cloudwatch', tagging: 'tag' };

/** Whether the shipped policies, or those that are given, allow a call. Resources are compared for S3's data alone. */
export function mayCall(
  identity: Identity,
  { service, name, dataPath }: ApiCall,
  policies = POLICIES[identity] ?? [],
): boolean {
  const matches = (statement: Json, key: string, text: string): boolean =>
    leavesOf(field(statement, key)).some(({ value }) => matchesPattern(String(value), text));
  return policies
    .flatMap((policy) => field(JSON.parse(policy) as Json, 'Statement') ?? [])
    .some(
      (statement) =>
        matches(statement, 'Action', `${PREFIXES[service] ?? service}:${PERMISSIONS[name] ?? name}`) &&
        (!dataPath || matches(statement, 'Resource', `arn:aws:s3:::${dataPath}`)),
    );
}

export async function createRoles(iam: IAMClient): Promise<void> {
  const roles: [Identity, string[]][] = [
    ['planner', PLANNER_POLICIES],
    ['administrator', [EVERYTHING]],
  ];
  for (const [identity, policies] of roles) {
    const RoleName = roleNameOf(identity);
    await iam.send(new CreateRoleCommand({ RoleName, AssumeRolePolicyDocument: shipped('trust') }));
    for (const [index, PolicyDocument] of policies.entries())
      await iam.send(new PutRolePolicyCommand({ RoleName, PolicyName: `policy-${index}`, PolicyDocument }));
  }
}

import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { textOf } from '../../../../domain/estate/tracked.js';
import { unique } from '../../../../domain/lists.js';
import { packageFile } from '../../../../infra/files/paths.js';
import type { StateUse } from '../../../../ports/policy.js';
import type { SignInSettings } from '../../../../ports/root.js';
import { S3_BACKEND } from '../commands/state-backend.js';
import { trailPlaceOf } from '../settings.js';

// An interface could not be used as JSON.
export type Statement = {
  Sid: string;
  Effect: 'Allow';
  Action: string[];
  Resource: string[];
  Condition?: Record<string, Record<string, string[]>>;
};

/** Where a role is. An account that is not known is `*`. */
export interface Place {
  partition: string;
  account: string;
}

const ShippedPolicy = z.object({ Statement: z.array(z.object({ Sid: z.string(), Action: z.array(z.string()) })) });

/** The actions that return what a resource holds, and not its settings. */
const READS_DATA =
  /^(?:s3:GetObject(?:Attributes)?|ssm:GetParameters?(?:ByPath)?|secretsmanager:(?:Batch)?GetSecretValue|dynamodb:(?:GetItem|Query|Scan)|ec2:GetPasswordData|ecr(?:-public)?:GetAuthorizationToken|codeartifact:GetAuthorizationToken)$/;

export const readsData = (action: string): boolean => READS_DATA.test(action);

/** No statement is made of no actions or no resources. */
export function allow(
  Sid: string,
  actions: string[],
  resources: string[],
  Condition?: Statement['Condition'],
): Statement[] {
  if (actions.length === 0 || resources.length === 0) return [];
  const Action = unique(actions).sort();
  return [{ Sid, Effect: 'Allow', Action, Resource: unique(resources), ...(Condition && { Condition }) }];
}

export function refreshStatements(actions: string[]): Statement[] {
  return [
    ...allow(
      'Refresh',
      actions.filter((action) => !readsData(action)),
      ['*'],
    ),
    ...allow('RefreshWhatHoldsData', actions.filter(readsData), ['*']),
  ];
}

export function selfCheckStatements(roleArn: string, { partition, account }: Place): Statement[] {
  const policies = [account, 'aws'].map((owner) => `arn:${partition}:iam::${owner}:policy/*`);
  return [
    ...allow(
      'CheckItsOwnRights',
      ['iam:ListAttachedRolePolicies', 'iam:ListRolePolicies', 'iam:GetRolePolicy'],
      [roleArn],
    ),
    ...allow('ReadItsOwnPolicies', ['iam:GetPolicy', 'iam:GetPolicyVersion'], policies),
  ];
}

/** The files hold what callers sent, so only those of the accounts that the root is in may be read. */
export function trailStatements(url: string, partition: string, accounts: string[]): Statement[] {
  const { bucket, root } = trailPlaceOf(url);
  const folders = unique(accounts).map((account) => `${root}${account}/CloudTrail/*`);
  const arn = `arn:${partition}:s3:::${bucket}`;
  return [
    ...allow('ListTheTrail', ['s3:ListBucket'], [arn], { StringLike: { 's3:prefix': [`${root}*`] } }),
    ...allow(
      'ReadTheTrail',
      ['s3:GetObject'],
      folders.map((folder) => `${arn}/${folder}`),
    ),
  ];
}

/** What driftwarden itself reads, from the shipped policy. Members and contents are listed only in the root's services. */
export async function readerStatements(refreshActions: string[]): Promise<Statement[]> {
  const shipped = ShippedPolicy.parse(JSON.parse(await readFile(packageFile('policies/aws/plan.json'), 'utf8')));
  const serviceOf = (action: string): string => action.replace(/:.*/, '');
  const services = new Set(['cloudtrail', 'pricing', ...refreshActions.map(serviceOf)]);
  return shipped.Statement.filter(({ Sid }) => !Sid.includes('ItsOwn')).flatMap(({ Sid, Action }) =>
    allow(
      Sid,
      Action.filter((action) => services.has(serviceOf(action))),
      ['*'],
    ),
  );
}

/** What it takes to list the unmanaged resources of a `scope`. */
export async function inventoryStatements(): Promise<Statement[]> {
  const shipped = ShippedPolicy.parse(JSON.parse(await readFile(packageFile('policies/aws/unmanaged.json'), 'utf8')));
  return shipped.Statement.flatMap(({ Sid, Action }) => allow(Sid, Action, ['*']));
}

/** A key is named by its ARN, its id or an alias. IAM takes an alias only as a condition. */
function keyStatements(Sid: string, actions: string[], key: string, region: string, place: Place): Statement[] {
  const arn = key.startsWith('arn:')
    ? key
    : `arn:${place.partition}:kms:${region}:${place.account}:${key.startsWith('alias/') ? key : `key/${key}`}`;
  const [, start = '', alias] = /^(.*?):(alias\/.*)$/.exec(arn) ?? [];
  if (!alias) return allow(Sid, actions, [arn]);
  return allow(Sid, actions, [`${start}:key/*`], { 'ForAnyValue:StringEquals': { 'kms:ResourceAliases': [alias] } });
}

/** Gives a setting, or its name in capitals and a gap if the code does not spell it out. */
function settingOf({ settings, where }: SignInSettings, name: string, gaps: string[]): string {
  const value = settings.get(name);
  if (value) return value;
  gaps.push(`The ${name} of ${where} is not known from the code. Replace ${name.toUpperCase()} in the policy.`);
  return name.toUpperCase();
}

const isSet = ({ settings }: SignInSettings, name: string): boolean =>
  settings.has(name) && !['', 'false'].includes(settings.get(name) ?? 'computed');

export function stateStatements(state: StateUse, place: Place, gaps: string[]): Statement[] {
  const { settings, access, where } = state;
  const bucket = settingOf(state, 'bucket', gaps);
  const region = settings.get('region') ?? '*';
  if (!state.workspace) gaps.push(`The code computes the workspace of ${where}. Replace WORKSPACE in the policy.`);
  const prefix = isSet(state, 'workspace_key_prefix')
    ? settingOf(state, 'workspace_key_prefix', gaps)
    : settings.get('workspace_key_prefix');
  const config = { key: settingOf(state, 'key', gaps), workspace_key_prefix: prefix ?? null };
  const pathIn = (workspace: string): string =>
    `${bucket}/${textOf(S3_BACKEND.locate?.({ config, workspace, env: {} }), 'key')}`;
  const path = pathIn(state.workspace ?? 'WORKSPACE');
  // `init` looks at the default workspace's state before the plan selects another.
  const read = access === 'read' ? [path] : [path, pathIn('default')];
  const s3 = (name: string): string => `arn:${place.partition}:s3:::${name}`;
  const hasLockFile = access !== 'read' && isSet(state, 'use_lockfile');
  const statements = [
    ...allow('FindTheState', ['s3:ListBucket'], [s3(bucket)]),
    ...allow('ReadTheState', ['s3:GetObject'], [...read, ...(hasLockFile ? [`${path}.tflock`] : [])].map(s3)),
  ];
  const writesLockFile = hasLockFile && access === 'lock';
  if (writesLockFile)
    statements.push(...allow('HoldTheLock', ['s3:PutObject', 's3:DeleteObject'], [s3(`${path}.tflock`)]));
  if (isSet(state, 'dynamodb_table')) {
    const name = settingOf(state, 'dynamodb_table', gaps);
    const table = [
      name.startsWith('arn:') ? name : `arn:${place.partition}:dynamodb:${region}:${place.account}:table/${name}`,
    ];
    const only = (keys: string[]): Statement['Condition'] => ({
      'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': unique(keys) },
    });
    statements.push(
      ...allow('ReadTheLockTable', ['dynamodb:GetItem'], table, only([path, ...read.map((each) => `${each}-md5`)])),
    );
    if (access === 'lock')
      statements.push(
        ...allow('HoldTheLockInTheTable', ['dynamodb:PutItem', 'dynamodb:DeleteItem'], table, only([path])),
      );
  }
  if (isSet(state, 'kms_key_id')) {
    const actions = ['kms:Decrypt', ...(writesLockFile ? ['kms:Encrypt', 'kms:GenerateDataKey'] : [])];
    statements.push(...keyStatements('UseTheBucketsKey', actions, settingOf(state, 'kms_key_id', gaps), region, place));
  }
  return statements;
}

/** OpenTofu asks for a new data key in every run, even one that writes no state. */
export function encryptionStatements(provider: SignInSettings, place: Place, gaps: string[]): Statement[] {
  const key = settingOf(provider, 'kms_key_id', gaps);
  const region = provider.settings.get('region') ?? '*';
  return keyStatements('DecryptTheState', ['kms:Decrypt', 'kms:GenerateDataKey'], key, region, place);
}

import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import type { Collection } from '../../../../domain/members/member.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { itemsOf, textsOf, type MemberTable } from './table.js';

/** A setting of which a parent has at most one, and which a resource of its own can manage. */
interface Setting {
  parent: string;
  attribute: string;
  /** The resource type that manages the setting, and its argument that names the parent. */
  type: string;
  argument: string;
  /** The provider does not refresh this setting into the parent, so driftwarden reads it from the cloud. */
  isListed?: true;
  isSafeguard?: true;
  /** Whether a value is the default that AWS gives a parent on which nobody has set it. */
  isDefault?: (value: Json, parent: Json) => boolean;
}

/** The attributes by which a setting's resource names its parent, and is imported. */
const PARENT_NAMES: Record<string, string[]> = {
  aws_s3_bucket: ['bucket', 'id'],
  aws_sqs_queue: ['url', 'id'],
  aws_sns_topic: ['arn'],
  aws_kms_key: ['key_id', 'id'],
  aws_secretsmanager_secret: ['arn'],
  aws_ecr_repository: ['name'],
};

/** What each canned ACL grants to a group, by the end of the group's URI. */
const CANNED_ACLS: Record<string, string[]> = {
  'public-read': ['AllUsers READ'],
  'public-read-write': ['AllUsers READ', 'AllUsers WRITE'],
  'authenticated-read': ['AuthenticatedUsers READ'],
  'log-delivery-write': ['LogDelivery WRITE', 'LogDelivery READ_ACP'],
};

function isOwnersAcl(grants: Json, bucket: Json): boolean {
  const canned = CANNED_ACLS[textOf(bucket, 'acl')] ?? [];
  const given = [grants].flat().flatMap((grant) => {
    const grantee = textOf(grant, 'uri').replace(/^.*\//, '') || 'account';
    return textsOf(grant, 'permissions').map((permission) => `${grantee} ${permission}`);
  });
  const others = given.filter((grant) => !canned.includes(grant));
  return others.length === 0 || others.join() === 'account FULL_CONTROL';
}

const valuesUnder = (value: Json, key: string): unknown[] =>
  leavesOf(value).flatMap((leaf) => (leaf.keys.at(-1) === key ? [leaf.value] : []));

/** The statement of a policy that has exactly one. */
function onlyStatement(policy: Json): Json {
  const statements = [field(embeddedJson(policy), 'Statement') ?? []].flat();
  return statements.length === 1 ? (statements[0] ?? null) : null;
}

const accountOf = (parent: Json): string => textOf(parent, 'arn').split(':')[4] ?? '';

/** A topic's default policy lets the topic's own account use it. */
function isDefaultTopicPolicy(policy: Json, topic: Json): boolean {
  const statement = onlyStatement(policy);
  const conditions = leavesOf(field(statement, 'Condition')).map(({ keys, value }) => [...keys, value].join(' '));
  const own = new RegExp(`^StringEquals aws:Source(?:Owner|Account) ${accountOf(topic)}$`, 'i');
  return textOf(statement, 'Sid') === '__default_statement_ID' && own.test(conditions.join());
}

/** A key's default policy leaves every decision to the IAM policies of the key's own account. */
function isDefaultKeyPolicy(policy: Json, key: Json): boolean {
  const statement = onlyStatement(policy);
  const principal = textsOf(statement, 'Principal')
    .join()
    .replace(/^arn:[\w-]+:iam::(\d+):root$/, '$1');
  return (
    principal === accountOf(key) &&
    textsOf(statement, 'Action').join() === 'kms:*' &&
    textOf(statement, 'Effect') === 'Allow'
  );
}

function ofBucket(attribute: string, suffix: string, rest: Partial<Setting> = {}): Setting {
  return { parent: 'aws_s3_bucket', attribute, type: `aws_s3_bucket_${suffix}`, argument: 'bucket', ...rest };
}

function ownResource(parent: string, attribute: string, argument: string, rest: Partial<Setting> = {}): Setting {
  return { parent, attribute, type: `${parent}_${attribute}`, argument, ...rest };
}

const SETTINGS: Setting[] = [
  ofBucket('policy', 'policy'),
  ofBucket('grant', 'acl', { isDefault: isOwnersAcl }),
  ofBucket('versioning', 'versioning', {
    // Object Lock turns versioning on.
    isDefault: (value, bucket) =>
      !valuesUnder(value, 'enabled').includes(true) || field(bucket, 'object_lock_enabled') === true,
  }),
  ofBucket('logging', 'logging'),
  ofBucket('website', 'website_configuration'),
  ofBucket('cors_rule', 'cors_configuration'),
  ofBucket('lifecycle_rule', 'lifecycle_configuration'),
  ofBucket('replication_configuration', 'replication_configuration'),
  ofBucket('server_side_encryption_configuration', 'server_side_encryption_configuration', {
    isDefault: (value) => valuesUnder(value, 'sse_algorithm').every((algorithm) => algorithm === 'AES256'),
  }),
  ofBucket('acceleration_status', 'accelerate_configuration', { isDefault: (status) => status === 'Suspended' }),
  ofBucket('request_payer', 'request_payment_configuration', { isDefault: (payer) => payer === 'BucketOwner' }),
  ofBucket('object_lock_configuration', 'object_lock_configuration', {
    isDefault: (value) => [value].flat().every((configuration) => itemsOf(configuration, 'rule').length === 0),
  }),
  ofBucket('public_access_block', 'public_access_block', {
    isListed: true,
    isSafeguard: true,
    isDefault: (value) => keysOf(value).every((flag) => field(value, flag) === true),
  }),
  ownResource('aws_sqs_queue', 'policy', 'queue_url'),
  ownResource('aws_sqs_queue', 'redrive_policy', 'queue_url'),
  ownResource('aws_sqs_queue', 'redrive_allow_policy', 'queue_url'),
  ownResource('aws_sns_topic', 'policy', 'arn', { isDefault: isDefaultTopicPolicy }),
  ownResource('aws_kms_key', 'policy', 'key_id', { isDefault: isDefaultKeyPolicy }),
  ownResource('aws_secretsmanager_secret', 'policy', 'secret_arn'),
  ownResource('aws_ecr_repository', 'policy', 'repository', { isListed: true }),
  ownResource('aws_ecr_repository', 'lifecycle_policy', 'repository', {
    isListed: true,
    type: 'aws_ecr_lifecycle_policy',
  }),
];

/** A KMS key is named by its id or its ARN. A repository's name is unique only within its region and account. */
function keyOf({ parent, attribute }: Setting, name: string, values: Json): Pick<Collection, 'key' | 'isPerAccount'> {
  if (parent !== 'aws_ecr_repository') return { key: `${parent} ${name.replace(/^arn:.*:key\//, '')} ${attribute}` };
  return { key: `${parent} ${textOf(values, 'region')} ${name} ${attribute}`, isPerAccount: true };
}

function collectionOf(setting: Setting, parent: Json, value: Json): Collection {
  const { attribute, type, isDefault, isListed, isSafeguard } = setting;
  const name = PARENT_NAMES[setting.parent]?.map((key) => textOf(parent, key)).find(Boolean) ?? '';
  const { key, isPerAccount } = keyOf(setting, name, parent);
  const member = {
    key: `${key} set`,
    label: '',
    value,
    target: { id: `${name} ${attribute}`, importId: name, type, name: name.replace(/^.*[:/]/, '') },
    asResource: isListed && { type, values: typeof value === 'string' ? { policy: value } : value },
  };
  const isSet = !isEmpty(value) && !isDefault?.(value, parent);
  return { key, attribute, isPerAccount, isSafeguard, isSingle: true, members: isSet ? [member] : [] };
}

/** The collection of a setting that was read from the cloud. */
export function listedSetting(type: string, attribute: string, parent: Json, value: Json): Collection {
  const setting = SETTINGS.find((known) => known.parent === type && known.attribute === attribute);
  if (!setting) throw new Error(`${type} has no setting ${attribute}`);
  return collectionOf(setting, parent, value);
}

const REFRESHED = groupBy(
  SETTINGS.filter(({ isListed }) => !isListed),
  ({ parent }) => parent,
);

export const SETTING_MEMBERS: MemberTable = {
  parents: Object.fromEntries(
    [...REFRESHED].map(([parent, settings]) => [
      parent,
      (values: Json) =>
        settings.map((setting) => collectionOf(setting, values, field(values, setting.attribute) ?? null)),
    ]),
  ),
  owners: Object.fromEntries(
    SETTINGS.map((setting) => [
      setting.type,
      (values: Json) => {
        const { key, isPerAccount } = keyOf(setting, textOf(values, setting.argument), values);
        return [{ collection: key, key: `${key} set`, label: setting.attribute, isPerAccount }];
      },
    ]),
  ),
};

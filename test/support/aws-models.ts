import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TOOLS } from '../../sandbox/tools.js';
import { installFolder } from '../../src/infra/toolchain/conda.js';

/** botocore's folders, where they are not named after the event source. */
const FOLDERS = {
  monitoring: ['cloudwatch'],
  elasticloadbalancing: ['elbv2'],
  elasticfilesystem: ['efs'],
  s3: ['s3', 's3control'],
};

/** The S3 operations that CloudTrail logs under another name, from the S3 User Guide's "Amazon S3 CloudTrail events". */
const S3_EVENTS = {
  PutBucketAccelerateConfiguration: ['PutAccelerateConfiguration'],
  PutBucketLifecycleConfiguration: ['PutBucketLifecycle'],
  PutObjectLockConfiguration: ['PutBucketObjectLockConfiguration', 'PutObjectLockConfiguration'],
  PutPublicAccessBlock: ['PutBucketPublicAccessBlock'],
  DeletePublicAccessBlock: ['DeleteBucketPublicAccessBlock'],
};

/** The EC2 calls that are logged as they were sent, inside `OperationRequest`. Public events show each in that form. */
const LOGGED_AS_SENT = [
  'CreateNatGateway',
  'DeleteNatGateway',
  'DeleteFlowLogs',
  'ModifyInstanceMetadataOptions',
  'ModifySecurityGroupRules',
  'ModifyVolume',
];

/** The members that EC2's other calls log under another name. A list of texts also names its items. */
const EC2_MEMBERS = {
  InstanceIds: ['instancesSet', 'instanceId'],
  Resources: ['resourcesSet', 'resourceId'],
  SecurityGroupRuleIds: ['securityGroupRuleIds', 'securityGroupRuleId'],
  Tags: ['tagSet'],
  UserIdGroupPairs: ['groups'],
  'ModifyInstanceAttribute.Groups': ['groupSet', 'groupId'],
  'CreateNetworkAclEntry.Protocol': ['aclProtocol'],
  'ReplaceNetworkAclEntry.Protocol': ['aclProtocol'],
};

const DEEPEST = 8;

const lowerFirst = (name) => name.charAt(0).toLowerCase() + name.slice(1);

function readModel(folder) {
  const lib = join(installFolder(TOOLS.moto_server), 'lib');
  const python = readdirSync(lib).findLast((name) => /^python3\.\d+$/.test(name));
  const versions = join(lib, python, 'site-packages/botocore/data', folder);
  return JSON.parse(readFileSync(join(versions, readdirSync(versions).sort().at(-1), 'service-2.json'), 'utf8'));
}

/** Each style gives the key under which CloudTrail logs a member, and the form of a list. */
const STYLES = {
  lowerCamel: { key: lowerFirst, list: (item) => [item] },
  ec2Request: {
    key: (name, _member, operation) =>
      (EC2_MEMBERS[`${operation}.${name}`] ?? EC2_MEMBERS[name])?.[0] ?? lowerFirst(name),
    list(item, name, operation) {
      const itemKey = (EC2_MEMBERS[`${operation}.${name}`] ?? EC2_MEMBERS[name])?.[1];
      return { items: [itemKey ? { [itemKey]: item } : item] };
    },
  },
  ec2Response: { key: (name, member) => member.locationName ?? name, list: (item) => ({ items: [item] }) },
  asSent: {
    key: (name, member) => member.locationName ?? name,
    list: (item) => ({ tag: 1, ...(typeof item === 'string' ? { content: item } : item) }),
  },
  s3: {
    key: (name, member) => ({ Bucket: 'bucketName', Policy: 'bucketPolicy' })[name] ?? member.locationName ?? name,
    list: (item, _name, _operation, shape) => (shape.flattened ? [item] : { [shape.member.locationName]: [item] }),
  },
};

/** A value with every member set. Each leaf holds its own path in the model. */
function fill(model, reference, style, path) {
  const shape = { ...model.shapes[reference.shape], ...reference };
  if (path.length > DEEPEST) return null;
  if (shape.type === 'list') return style.list(fill(model, shape.member, style, path), path.at(-1), path[0], shape);
  if (shape.type === 'map') {
    const keys = model.shapes[shape.key.shape].enum ?? ['anyKey'];
    return Object.fromEntries(keys.map((key) => [key, fill(model, shape.value, style, [...path, key])]));
  }
  if (shape.type !== 'structure') return path.join('.');
  return Object.fromEntries(
    Object.entries(shape.members).map(([name, member]) => [
      style.key(name, member, path[0]),
      fill(model, member, style, [...path, name]),
    ]),
  );
}

function eventOf(service, model, operation) {
  const { input, output } = model.operations[operation];
  const part = (reference, style) => (reference ? fill(model, reference, style, [operation]) : null);
  if (service === 's3') return { request: part(input, STYLES.s3), response: null };
  if (service !== 'ec2') return { request: part(input, STYLES.lowerCamel), response: part(output, STYLES.lowerCamel) };
  const response = part(output, STYLES.ec2Response);
  if (!LOGGED_AS_SENT.includes(operation)) return { request: part(input, STYLES.ec2Request), response };
  return {
    request: { [`${operation}Request`]: part(input, STYLES.asSent) },
    response: { [`${operation}Response`]: response },
  };
}

const services = new Map();

/**
 * The operations of the service with this event source, by the name in the log without Lambda's date. They come from
 * AWS's own models, which the sandbox's moto has in botocore.
 */
export function operationsOf(service) {
  if (services.has(service)) return services.get(service);
  const operations = new Map();
  for (const model of (FOLDERS[service] ?? [service]).map(readModel)) {
    const { endpointPrefix, signingName } = model.metadata;
    if (![endpointPrefix, signingName].includes(service)) throw new Error(`${endpointPrefix} is not ${service}`);
    for (const [operation, { http }] of Object.entries(model.operations)) {
      // S3 Control repeats some of S3's names for buckets on Outposts.
      if (endpointPrefix === 's3-control' && !/^(?:Tag|Untag)Resource$/.test(operation)) continue;
      for (const name of (service === 's3' && S3_EVENTS[operation]) || [operation]) {
        operations.set(name, {
          date: /^\/(\d{4})-(\d\d)-(\d\d)\//.exec(http.requestUri)?.slice(1).join(''),
          shapes: model.shapes,
          event: () => eventOf(service, model, operation),
        });
      }
    }
  }
  services.set(service, operations);
  return operations;
}

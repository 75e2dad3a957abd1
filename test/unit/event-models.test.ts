import { leavesOf } from '../../src/domain/json.js';
import { listClaims } from '../../src/modules/clouds/aws/audit/claims.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { LIFECYCLES } from '../../src/modules/clouds/aws/audit/creation-table.js';
import { eventNamesFor } from '../../src/modules/clouds/aws/audit/event-names.js';
import { RESOURCE_EVENTS } from '../../src/modules/clouds/aws/audit/event-table.js';
import { aclEntryIn, destinationOf, isEgress, targetsOf } from '../../src/modules/clouds/aws/audit/network-calls.js';
import { parameter, partsAt, textsAt, valuesFor } from '../../src/modules/clouds/aws/audit/request.js';
import { namingParts, ResourceMatch } from '../../src/modules/clouds/aws/audit/resource-match.js';
import { identifiedRules, rulesIn } from '../../src/modules/clouds/aws/audit/rule-calls.js';
import { texts } from '../../src/modules/clouds/aws/audit/sent-values.js';
import { operationsOf } from '../support/aws-models.js';
import { record } from '../support/events.js';

/** A call with every member of its model set, as CloudTrail would log it. */
const callOf = (service, operation) => ({ operation, ...operationsOf(service).get(operation).event() });

function eventOf(service, operation) {
  const { request, response } = callOf(service, operation);
  return parseEvent(record(0, 'alice', `${service}:${operation}`, request, { responseElements: response }));
}

function namesIn(events) {
  const {
    renamedFrom,
    deletedBy,
    createdBy,
    modifiedBy,
    obscuredBy,
    implied = {},
    members = {},
    settings = {},
  } = events;
  return (
    renamedFrom ??
    [
      [deletedBy, createdBy ?? [], modifiedBy ?? [], obscuredBy ?? []],
      Object.values(implied).map(Object.keys),
      Object.values(members).map(({ add, remove }) => [...add, ...remove]),
      Object.values(settings).map(({ put, remove }) => [...put, ...(remove ? [remove] : [])]),
    ].flat(2)
  );
}

/** A load balancer's attributes are pairs, whose keys the model lists only in its documentation. */
const isDocumentedKey = (service, key) =>
  service === 'elasticloadbalancing' &&
  operationsOf(service)
    .get('ModifyLoadBalancerAttributes')
    .shapes.LoadBalancerAttribute.members.Key.documentation.includes(`<code>${key}</code>`);

function settingFaults(name, { put, body, blocks, fields }) {
  return put.flatMap((operation) => {
    const sent = parameter(callOf('s3', operation).request, body);
    const [block] = sent && blocks ? partsAt(sent, blocks) : [sent];
    if (!block) return `${operation} has no ${body}.${blocks ?? ''}`;
    const paths = Object.values(fields).flat();
    return paths.filter((path) => partsAt(block, path).length === 0).map((path) => `${name} has no ${path}`);
  });
}

function memberFaults(service, name, { add, remove, sentIn, keyOf }) {
  return [...add, ...remove].flatMap((operation) => {
    const call = callOf(service, operation);
    const sent = [true, false].flatMap((egress) => sentIn({ ...call, request: { ...call.request, egress } }));
    return sent.some((member) => keyOf(member)) ? [] : `${operation} names no member of ${name}`;
  });
}

/** Where a row of the event table disagrees with the service's model. */
function faultsIn(events) {
  const { service, namedBy, parameters = {}, members = {}, settings = {}, createdBy = [], modifiedBy = [] } = events;
  const names = namesIn(events);
  const unknown = names.filter((name) => !operationsOf(service).has(name));
  if (unknown.length) return unknown.map((name) => `${service} has no ${name}`);
  const isIn = (way, name) =>
    Object.keys(way).every((path) => textsAt(namingParts(eventOf(service, name)), path).length);
  // A group's rules have no row of events, because their claims are made apart.
  const naming = namedBy.some((way) => 'groupId' in way)
    ? [...names, 'AuthorizeSecurityGroupIngress', 'ModifySecurityGroupRules']
    : namedBy.some((way) => 'answeredRules.items.securityGroupRuleId' in way)
      ? [...names, 'AuthorizeSecurityGroupIngress']
      : names;
  const writers = events.renamedFrom ?? [...createdBy, ...modifiedBy];
  const isSent = (path) =>
    writers.some((name) => valuesFor(callOf(service, name).request, path).length) || isDocumentedKey(service, path);
  return [
    names.filter((name) => !namedBy.some((way) => isIn(way, name))).map((name) => `${name} does not name the resource`),
    namedBy.filter((way) => !naming.some((name) => isIn(way, name))).map((way) => `no call has ${Object.keys(way)}`),
    Object.values(parameters).flatMap((path) => (isSent(path) ? [] : `no call sends ${path}`)),
    Object.entries(members).flatMap(([name, list]) => memberFaults(service, name, list)),
    Object.entries(settings).flatMap(([name, setting]) => settingFaults(name, setting)),
  ].flat();
}

function lifecycleFaults({ service, createdBy, deletedBy, made, deleted }) {
  const readers = [
    [createdBy, made],
    [deletedBy, deleted],
  ];
  return readers.flatMap(([name, read]) => {
    if (!operationsOf(service).has(name)) return `${service} has no ${name}`;
    const event = eventOf(service, name);
    // Route 53 returns the ids of a zone and of a change, which only their prefixes tell apart.
    const zone = event.record.responseElements?.hostedZone;
    if (zone?.id) zone.id = `/hostedzone/${zone.id}`;
    // With a qualifier, Lambda deletes only one version.
    delete event.request.qualifier;
    return read(event).length === 1 ? [] : `${name} names ${read(event).length} resources`;
  });
}

const TYPES = Object.keys(RESOURCE_EVENTS);

describe("the tables agree with AWS's models", () => {
  test.each(TYPES)('the events of %s', (type) => {
    expect(faultsIn(RESOURCE_EVENTS[type])).toEqual([]);
  });

  test.each(LIFECYCLES)('the calls that create and delete $type', (lifecycle) => {
    expect(lifecycleFaults(lifecycle)).toEqual([]);
  });

  test.each(['CreateNetworkAclEntry', 'ReplaceNetworkAclEntry'])('%s gives every field of an entry', (name) => {
    const { request } = callOf('ec2', name);
    expect(Object.values(aclEntryIn(request))).toEqual(Array(9).fill(expect.stringContaining(name)));
    expect(request).toHaveProperty('egress');
    expect(isEgress({ ...request, egress: true })).toBe(true);
  });

  test.each(['CreateRoute', 'ReplaceRoute'])('every destination and target of %s is known', (name) => {
    const { request } = callOf('ec2', name);
    const keys = Object.keys(request).filter((key) => !['dryRun', 'routeTableId'].includes(key));
    const destinations = keys.filter((key) => key.startsWith('destination'));
    expect(destinations.map((key) => destinationOf({ [key]: 'x' }))).toEqual(['x', 'x', 'x']);
    // The provider says "egress-only gateway", and stores the other two as an interface and a gateway.
    const known = { ...targetsOf({}), egressOnlyInternetGatewayId: '', instanceId: '', localTarget: '' };
    expect(keys.filter((key) => !destinations.includes(key) && parameter(known, key) === undefined)).toEqual([]);
  });

  test.each(['Ingress', 'Egress'])('the %s calls give each kind of source, and the ids of the rules', (direction) => {
    const sourcesOf = (call) =>
      rulesIn(call).map((rule) =>
        rule
          .split(' ')
          .at(-1)
          .replace(/^\w+\./, ''),
      );
    for (const verb of ['Authorize', 'Revoke']) {
      const call = callOf('ec2', `${verb}SecurityGroup${direction}`);
      expect(sourcesOf({ ...call, response: null })).toEqual(
        expect.arrayContaining(
          ['IpRanges.CidrIp', 'Ipv6Ranges.CidrIpv6', 'PrefixListIds.PrefixListId', 'UserIdGroupPairs.GroupId'].map(
            (path) => `IpPermissions.${path}`,
          ),
        ),
      );
      expect(identifiedRules({ ...call, request: null })).toMatchObject([{ rule: expect.any(String) }]);
    }
    expect(callOf('ec2', `RevokeSecurityGroup${direction}`).response).toHaveProperty('unknownIpPermissionSet');
    const modify = callOf('ec2', 'ModifySecurityGroupRules');
    expect(identifiedRules(modify)).toMatchObject([{ rule: expect.any(String) }]);
    expect(sourcesOf(modify)).toHaveLength(4);
  });

  test('the parameters that are read by their exact names', () => {
    const paths = (service, name) => leavesOf(callOf(service, name).request).map(({ keys }) => keys.join('.'));
    expect(paths('iam', 'CreatePolicyVersion')).toContain('setAsDefault');
    expect(paths('route53', 'ChangeResourceRecordSets')).toEqual(
      expect.arrayContaining(
        ['action', 'resourceRecordSet.name', 'resourceRecordSet.type', 'resourceRecordSet.setIdentifier'].map(
          (path) => `changeBatch.changes.${path}`,
        ),
      ),
    );
    const acl = callOf('s3', 'PutBucketAcl').request;
    for (const path of ['Owner.ID', 'AccessControlList.Grant.Grantee.URI', 'AccessControlList.Grant.Permission'])
      expect(texts(partsAt(acl, `AccessControlPolicy.${path}`))).toHaveLength(1);
  });
});

describe('a mistake in a table is found', () => {
  const { aws_s3_bucket: bucket, aws_iam_role: role, aws_instance: instance, aws_lb: balancer } = RESOURCE_EVENTS;
  const { cors_rule: cors } = bucket.settings;

  test.each([
    [{ ...role, modifiedBy: ['ModifyRole'] }, 'iam has no ModifyRole'],
    [{ ...role, service: 'kms' }, 'kms has no DeleteRole'],
    [{ ...bucket, deletedBy: ['DeletePublicAccessBlock'] }, 's3 has no DeletePublicAccessBlock'],
    [{ ...bucket, namedBy: [{ bucket: 'bucket' }] }, 'no call has bucket'],
    [{ ...instance, namedBy: [{ instanceId: 'id' }] }, 'TerminateInstances does not name the resource'],
    [{ ...role, parameters: { assume_role_policy: 'trustPolicy' } }, 'no call sends trustPolicy'],
    [{ ...balancer, parameters: { idle_timeout: 'idle_timeout.seconds' } }, 'no call sends idle_timeout.seconds'],
    [
      { ...bucket, settings: { cors: { ...cors, blocks: 'CORSRules' } } },
      'PutBucketCors has no CORSConfiguration.CORSRules',
    ],
    [{ ...bucket, settings: { cors: { ...cors, fields: { a: 'AllowedHeaders' } } } }, 'cors has no AllowedHeaders'],
    [
      { ...role, members: { arns: { ...role.members.managed_policy_arns, add: ['PutRolePolicy'] } } },
      'PutRolePolicy names no member of arns',
    ],
  ])('case %#', (events, fault) => {
    expect(faultsIn(events)).toContain(fault);
  });

  test('in a lifecycle', () => {
    const queue = LIFECYCLES.find(({ type }) => type === 'aws_sqs_queue');
    expect(lifecycleFaults({ ...queue, deleted: queue.made })).toEqual(['DeleteQueue names 0 resources']);
  });
});

describe('the event names that a busy log is asked for', () => {
  function findingOf(type, path) {
    const values = path === 'tags' ? { live: { team: 'a' }, code: { team: 'b' } } : { live: 'a', code: 'b' };
    const element = { path: path === 'tags' ? 'tags.team' : path, cause: 'live', live: 'a', code: 'b' };
    const attributes = path ? [{ path, cause: 'live', ...values, state: values.code, elements: [element] }] : [];
    return { type, identity: {}, action: path ? 'update' : 'create', attributes };
  }

  function findingsOf(type) {
    const { implied, members, settings, grants } = RESOURCE_EVENTS[type];
    const paths = [
      '',
      'description',
      'policy',
      'tags',
      'ingress',
      grants ?? [],
      Object.keys({ ...implied, ...members, ...settings }),
    ];
    return paths.flat().map((path) => findingOf(type, path));
  }

  test.each(TYPES)('include every operation that bears on a finding of %s', (type) => {
    const { service, renamedFrom } = RESOURCE_EVENTS[type];
    const operations = operationsOf(service);
    for (const finding of findingsOf(type)) {
      const match = new ResourceMatch(finding);
      const asked = eventNamesFor(match);
      const claims = listClaims(finding, match, []);
      const request = { description: 'a', policy: 'a', tags: { team: 'a' }, tagKeys: ['team'] };
      const bearing = [...operations.keys()]
        // Lambda's permissions are no attribute of a function, and these tags are those of IAM's other resources.
        .filter((name) => !(service === 'lambda' && name.endsWith('Permission')))
        .filter((name) => !/^(?:Tag|Untag)(?:MFADevice|\w+Provider|ServerCertificate)$/.test(name))
        .filter((operation) => claims.some(({ judge }) => judge({ operation, request }) !== 'unrelated'));
      const dated = (name) => (service === 'lambda' ? `${name}${operations.get(name).date}` : name);
      expect(asked.map((name) => name.replace(/v2$/, ''))).toEqual(
        expect.arrayContaining(renamedFrom ?? bearing.map(dated)),
      );
      // Only a `Create…` is derived from another name, and to ask for one that does not exist does no harm.
      expect(asked.filter((name) => !/^Create|\d{8}(?:v2)?$/.test(name) && !operations.has(name))).toEqual([]);
    }
  });
});

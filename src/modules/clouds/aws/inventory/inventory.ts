import { EC2Client } from '@aws-sdk/client-ec2';
import { notListed, type Inventory, type Listing } from '../../../../domain/estate/contents.js';
import { textOf, type NamedResource } from '../../../../domain/estate/tracked.js';
import { withClient, type AwsClients } from '../clients.js';
import { describeAwsFailure } from '../failures.js';
import { placeToRead } from './names.js';
import { networkContents, type Within } from './network-contents.js';
import { bucketContents, repositoryContents, zoneContents, type Container } from './stored-contents.js';

interface Lister {
  service: string;
  permission: string;
  list: (container: Container) => Promise<Listing>;
}

const network = (name: Within['name']): Lister => ({
  service: 'EC2',
  permission: 'ec2:Describe*',
  list: ({ clients, region, values, abortSignal }) =>
    withClient(new EC2Client(clients.settingsFor('EC2', region)), async (client) => ({
      things: await networkContents({ client, name, id: textOf(values, 'id'), abortSignal }),
    })),
});

const LISTERS = new Map<string, Lister>([
  ['aws_vpc', network('vpc-id')],
  ['aws_subnet', network('subnet-id')],
  ['aws_security_group', network('group-id')],
  ['aws_s3_bucket', { service: 'S3', permission: 's3:ListBucketVersions', list: bucketContents }],
  ['aws_route53_zone', { service: 'Route 53', permission: 'route53:ListResourceRecordSets', list: zoneContents }],
  ['aws_ecr_repository', { service: 'ECR', permission: 'ecr:ListImages', list: repositoryContents }],
]);

/** Rules, links and settings contain no other resources. */
const CONTAINS_NOTHING =
  /_(?:rule|association|attachment|membership|permission|record|route|object|parameter|alarm)$|^aws_s3_bucket_|^aws_iam_\w+_policy$/;

export class AwsInventory implements Inventory {
  constructor(private readonly clients: AwsClients) {}

  async list(resource: NamedResource, _state: NamedResource[], signal?: AbortSignal): Promise<Listing> {
    const { type, values } = resource;
    const lister = LISTERS.get(type);
    if (!lister)
      return CONTAINS_NOTHING.test(type) && type !== 'aws_cloudwatch_event_rule' ? { things: [] } : notListed(type);
    try {
      const place = await placeToRead(this.clients, resource, signal);
      if ('notChecked' in place) return place;
      return await lister.list({ clients: this.clients, region: place.region, values, abortSignal: signal });
    } catch (error) {
      signal?.throwIfAborted();
      return { notChecked: describeAwsFailure(error, lister.service, lister.permission) };
    }
  }
}

import { ECRClient, paginateListImages } from '@aws-sdk/client-ecr';
import { ListResourceRecordSetsCommand, Route53Client, type RRType } from '@aws-sdk/client-route-53';
import { ListObjectVersionsCommand, S3Client } from '@aws-sdk/client-s3';
import type { ListedResource, Listing } from '../../../../domain/estate/contents.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, type Json } from '../../../../domain/json.js';
import { withClient, type AwsClients } from '../clients.js';
import { objectKey, recordKey } from './names.js';

/** Ten pages hold 10,000 objects or images, or 3,000 DNS records. */
const MOST_PAGES = 10;

export interface Container {
  clients: AwsClients;
  region: string;
  values: Json;
  abortSignal: AbortSignal | undefined;
}

/** Without its force setting, the provider fails on a container that is not empty. */
function collector(
  values: Json,
  force: string,
): { add: (thing: Omit<ListedResource, 'effect' | 'key'>) => void; listing: (isCut: boolean) => Listing } {
  const effect = field(values, force) === true ? 'destroyed' : 'blocks';
  const things = new Map<string, ListedResource>();
  return {
    add: (thing) => things.set(thing.id, { ...thing, key: thing.id, effect }),
    listing: (isCut) => ({
      things: [...things.values()],
      isCut,
      notes: [`${force} is ${String(effect === 'destroyed')}`],
    }),
  };
}

/** Old versions count: they are data, and they keep a bucket from being deleted. */
export function bucketContents({ clients, region, values, abortSignal }: Container): Promise<Listing> {
  const settings = clients.settingsFor('S3', region);
  const Bucket = textOf(values, 'bucket');
  const { add, listing } = collector(values, 'force_destroy');
  return withClient(new S3Client({ ...settings, forcePathStyle: settings.endpoint !== undefined }), async (client) => {
    let markers: { KeyMarker?: string; VersionIdMarker?: string } = {};
    for (let count = 0; count < MOST_PAGES; count++) {
      const page = await client.send(new ListObjectVersionsCommand({ Bucket, ...markers }), { abortSignal });
      for (const { Key = '' } of [...(page.Versions ?? []), ...(page.DeleteMarkers ?? [])])
        add({ id: objectKey(Bucket, Key), type: 'aws_s3_object', holdsData: true });
      if (!page.IsTruncated) return listing(false);
      markers = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
    }
    return listing(true);
  });
}

export function zoneContents({ clients, region, values, abortSignal }: Container): Promise<Listing> {
  const HostedZoneId = textOf(values, 'zone_id');
  const { add, listing } = collector(values, 'force_destroy');
  const builtIn = ['NS', 'SOA'].map((type) => recordKey(HostedZoneId, textOf(values, 'name'), type));
  return withClient(new Route53Client(clients.settingsFor('ROUTE_53', region)), async (client) => {
    let start: { StartRecordName?: string; StartRecordType?: RRType; StartRecordIdentifier?: string } = {};
    for (let count = 0; count < MOST_PAGES; count++) {
      const page = await client.send(new ListResourceRecordSetsCommand({ HostedZoneId, ...start }), { abortSignal });
      for (const { Name = '', Type = '', SetIdentifier } of page.ResourceRecordSets ?? []) {
        const id = recordKey(HostedZoneId, Name, Type, SetIdentifier);
        if (!builtIn.includes(id))
          add({ id, type: 'aws_route53_record', name: Name.replace(/\.$/, ''), holdsData: false });
      }
      if (!page.IsTruncated) return listing(false);
      start = {
        StartRecordName: page.NextRecordName,
        StartRecordType: page.NextRecordType,
        StartRecordIdentifier: page.NextRecordIdentifier,
      };
    }
    return listing(true);
  });
}

export function repositoryContents({ clients, region, values, abortSignal }: Container): Promise<Listing> {
  const repositoryName = textOf(values, 'name');
  const { add, listing } = collector(values, 'force_delete');
  return withClient(new ECRClient(clients.settingsFor('ECR', region)), async (client) => {
    let count = 0;
    for await (const page of paginateListImages({ client, pageSize: 1000 }, { repositoryName }, { abortSignal })) {
      for (const { imageDigest = '', imageTag } of page.imageIds ?? [])
        add({ id: `${repositoryName}@${imageDigest}`, type: 'image', note: imageTag, holdsData: true });
      if (page.nextToken && ++count === MOST_PAGES) return listing(true);
    }
    return listing(false);
  });
}

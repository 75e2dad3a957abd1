import pLimit from 'p-limit';
import type { NamedResource } from '../../../../domain/estate/tracked.js';
import { groupBy } from '../../../../domain/lists.js';
import type { Collection, ParentCollection } from '../../../../domain/members/member.js';
import type { AwsClients } from '../clients.js';
import { describeAwsFailure, isOutage } from '../failures.js';
import { placeToRead } from '../inventory/names.js';
import type { Lister, LISTERS } from './listers.js';
import { AWS_MEMBERS } from './rules.js';

const PARALLEL_LISTINGS = 4;

type ListedType = keyof typeof LISTERS;

const LISTED_TYPES: ListedType[] = ['aws_iam_user', 'aws_iam_group', 'aws_s3_bucket', 'aws_ecr_repository'];

async function listOne(
  clients: AwsClients,
  parent: NamedResource,
  lister: Lister,
  signal?: AbortSignal,
): Promise<Collection> {
  const empty = lister.empty(parent.values);
  try {
    const place = await placeToRead(clients, parent, signal);
    if ('notChecked' in place) return { ...empty, ...place };
    return await lister.list({ clients, region: place.region, values: parent.values, abortSignal: signal });
  } catch (error) {
    signal?.throwIfAborted();
    const notChecked = describeAwsFailure(error, lister.service, lister.permission);
    return { ...empty, notChecked, failure: isOutage(error) ? 'outage' : 'refusal' };
  }
}

/** Lists the collections that the provider does not refresh into their parents. */
export async function listAwsMembers(
  clients: AwsClients,
  state: NamedResource[],
  signal?: AbortSignal,
): Promise<ParentCollection[]> {
  const parents = state.filter(({ type }) => LISTED_TYPES.includes(type as ListedType));
  if (parents.length === 0) return [];
  // The listers' SDKs take seconds to load, and many roots need none of them.
  const listers = (await import('./listers.js')).LISTERS;
  const managed = groupBy(
    state.flatMap((resource) => AWS_MEMBERS.ownedBy(resource)),
    ({ collection }) => collection,
  );
  const inTurn = pLimit(PARALLEL_LISTINGS);
  const listings = parents.flatMap((parent) =>
    listers[parent.type as ListedType].map(async (lister) => {
      const empty = lister.empty(parent.values);
      // A setting that a resource of this state manages is not read, because the plan already compares it.
      const members = (empty.isSingle && managed.get(empty.key))?.map(({ key }) => ({ key, label: '', value: null }));
      return { parent, ...(members ? { ...empty, members } : await inTurn(listOne, clients, parent, lister, signal)) };
    }),
  );
  return Promise.all(listings);
}

import type { NamedResource } from '../../../../domain/estate/tracked.js';
import type { AwsClients } from '../clients.js';

/** The region in which to ask about a resource. In another account or region, a listing succeeds and finds nothing. */
export async function placeToRead(
  clients: AwsClients,
  { names }: NamedResource,
  signal?: AbortSignal,
): Promise<{ region: string } | { notChecked: string }> {
  const [, owner, region] = names.feeds[0]?.split('.') ?? [];
  if (!region || names.feeds.length > 1) return { notChecked: 'its account or region is not known; set aws.regions' };
  const { account } = await clients.caller(signal, region);
  if (account === owner) return { region };
  return { notChecked: `it is in account ${owner ?? ''}, and the worker reads ${account}; set aws.roleArn` };
}

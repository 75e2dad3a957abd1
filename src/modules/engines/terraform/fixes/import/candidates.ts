import { textOf } from '../../../../../domain/estate/tracked.js';
import type { ImportTarget } from '../../../../../domain/fixes/draft.js';
import { unique } from '../../../../../domain/lists.js';
import { regionOfFeed } from '../../../../clouds/aws/inventory/names.js';
import { isResourceId, subscriptionOf, typeOf } from '../../../../clouds/azure/resource-id.js';
import { armImportId, azurermTypesOf } from './arm-ids.js';
import { arnOf, awsImportId, isGlobalType } from './aws-ids.js';
import type { ProviderBlock, RootCode } from './root-code.js';
import { awsSettings } from '../../../../clouds/aws/settings.js';
import type { FixContext } from '../context.js';

/** A type, id and provider with which a target may be importable. Only a plan shows whether it is. */
export interface Candidate {
  type: string;
  /** Raw. */
  id: string;
  provider: ProviderBlock;
  /** Set if the resource is in another region than the provider's. */
  region?: string;
}

type Placement = Pick<Candidate, 'provider' | 'region'>;

const DATA = /^(?:aws_s3_object|image|microsoft\.keyvault\/vaults\/(?:secrets|keys))$/i;
const TERRAFORM_TYPE = /^[a-z][a-z\d]*_\w+$/;

/** The types to try and their import id, or why there is none. */
function formOf(target: ImportTarget, { plan }: FixContext): { types: string[]; id: string } | string {
  const { id, type, importId } = target;
  if (importId !== undefined && TERRAFORM_TYPE.test(type)) return { types: [type], id: importId };
  if (DATA.test(type)) return 'it is data, not configuration: keep what holds it, or copy it elsewhere';
  if (type.startsWith('aws_') && TERRAFORM_TYPE.test(type)) return { types: [type], id: awsImportId(type, id) };
  if (!isResourceId(id)) return `driftwarden does not know the import id of a ${type}`;
  const types = azurermTypesOf(id);
  const known = plan.resources.map(({ before }) => textOf(before, 'id')).filter(isResourceId);
  if (types.length) return { types, id: armImportId(id, known) };
  return /^microsoft\.web\/sites/i.test(typeOf(id))
    ? 'azurerm has a type for each kind of app, and imports one as another: choose among its Linux and Windows web and function apps'
    : `driftwarden does not know which azurerm type manages a ${typeOf(id)}`;
}

function inAws(type: string, region: string | undefined, blocks: ProviderBlock[], others: string[]): Placement[] {
  const all = blocks.map((provider) => ({ provider }));
  const elsewhere = (regions: string[]): Placement[] =>
    blocks.slice(0, 1).flatMap((provider) => regions.map((region) => ({ provider, region: region })));
  if (isGlobalType(type)) return all;
  if (!region) return [...all, ...elsewhere(others.filter((other) => !blocks.some(({ place }) => place === other)))];
  const there = all.filter(({ provider }) => provider.place === region);
  const unknown = all.filter(({ provider }) => !provider.place);
  const byArgument = others.includes(region) && blocks[0]?.place !== region ? elsewhere([region]) : [];
  return [...there, ...byArgument, ...unknown];
}

/** The provider configurations that may reach a target, the likeliest first, or why none does. */
function listPlacements(target: ImportTarget, type: string, context: FixContext, code: RootCode): Placement[] | string {
  const [name = ''] = type.split('_');
  const blocks = code.providers.filter((provider) => provider.name === name);
  if (name === 'aws') {
    const region = arnOf(target.id)?.region || regionOfFeed(target.feed ?? '');
    const { scope } = context.environment;
    const { aws } = awsSettings.read(context.environment);
    const wanted = region ? [region] : unique([...scope.regions, ...aws.regions]).filter((known) => known !== 'global');
    const found = inAws(type, region, blocks, code.reachesAnyRegion ? wanted : []);
    return found.length ? found : `it is in ${region ?? ''}, and the root has no aws provider for that region`;
  }
  if (name !== 'azurerm' || !isResourceId(target.id)) return [{ provider: { name } }];
  const subscription = subscriptionOf(target.id);
  const provider =
    blocks.find(({ place }) => place?.toLowerCase() === subscription) ?? blocks.find(({ place }) => !place);
  return provider ? [{ provider }] : `the root has no azurerm provider for its subscription, ${subscription}`;
}

/** If no candidate can work, `why` says so, unredacted, and a candidate is only there to be shown to a person. */
export function listCandidates(
  target: ImportTarget,
  context: FixContext,
  code: RootCode,
): { candidates: Candidate[]; why?: string } {
  const form = formOf(target, context);
  if (typeof form === 'string') return { candidates: [], why: form };
  const [first = ''] = form.types;
  const [name = ''] = first.split('_');
  const placements =
    name === 'terraform' || context.root.providers.includes(name)
      ? listPlacements(target, first, context, code)
      : `the root does not use the ${name} provider: add and lock it first`;
  if (typeof placements === 'string')
    return { candidates: [{ type: first, id: form.id, provider: { name } }], why: placements };
  return { candidates: placements.flatMap((where) => form.types.map((type) => ({ type, id: form.id, ...where }))) };
}

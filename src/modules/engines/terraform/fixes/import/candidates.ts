import { matchesAny } from '../../../../../domain/cloud-rules.js';
import { textOf } from '../../../../../domain/estate/tracked.js';
import type { ImportTarget } from '../../../../../domain/fixes/draft.js';
import { IS_DATA, isTerraformType, type ImportForm, type Placement } from '../../../../../domain/provider-code.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';
import type { FixContext } from '../context.js';
import { askProviders } from './provider-rules.js';
import type { ProviderBlock, RootCode } from './root-code.js';

/** A type, id and provider with which a target may be importable. Only a plan shows whether it is. */
export interface Candidate {
  type: string;
  /** Raw. */
  id: string;
  provider: ProviderBlock;
  /** Set if the resource is in another region than the provider's. */
  region?: string;
}

/** The types to try and their import id, or why there is none. */
function formOf(target: ImportTarget, { plan }: FixContext): ImportForm | string {
  const { type, importId } = target;
  if (importId !== undefined && isTerraformType(type)) return { types: [type], id: importId };
  if (matchesAny(CLOUD_RULES.contentTypes, type)) return IS_DATA;
  const stateIds = plan.resources.map(({ before }) => textOf(before, 'id'));
  return (
    askProviders((rules) => rules.identify(target, stateIds)) ?? `driftwarden does not know the import id of a ${type}`
  );
}

/** The provider configurations that may reach a target, the likeliest first, or why none does. */
function listPlacements(
  target: ImportTarget,
  type: string,
  { environment }: FixContext,
  code: RootCode,
): Placement<ProviderBlock>[] | string {
  const [name = ''] = type.split('_');
  const providers = code.providers.filter((provider) => provider.name === name);
  const request = { target, type, providers, lockedVersion: code.lockedVersions.get(name), environment };
  return askProviders((rules) => rules.place(request)) ?? [{ provider: { name } }];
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

import { UserError } from '../../../../domain/errors.js';
import type { Listing } from '../../../../domain/estate/contents.js';
import { textOf, type NamedResource } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, type Json } from '../../../../domain/json.js';
import { describeUnreadable } from '../../../../infra/files/json-syntax.js';
import { decode, displayName, MEBIBYTE, readUserFile } from '../../../../infra/files/read.js';
import type { SavedInventory } from '../../../../ports/cloud.js';
import { ancestorsOf, groupNameOf, isGroup, isResourceId, isUnder, keyOf, parentsOf } from '../resource-id.js';
import { childrenOf } from './child-table.js';
import { describeGaps, GROUP_NOTE, listedUnder } from './listing.js';
import { armIdentityOf, nameAzureResources } from './names.js';

const LARGEST_INVENTORY = 100 * MEBIBYTE;
const HOW = 'Make one with "az resource list --output json".';

function listingOf(resource: NamedResource, state: NamedResource[], listed: Json[]): Listing {
  const { id, links } = armIdentityOf(resource.type, resource.values) ?? { id: '' };
  if (links || !groupNameOf(id)) return { things: [] };
  // A list of some other group or subscription would otherwise read as "nothing there".
  const top = parentsOf(id).at(-1) ?? keyOf(id);
  const wanted = isGroup(id) || ancestorsOf(top).length > 1 ? (ancestorsOf(id).at(-1) ?? top) : top;
  if (!listed.some((entry) => isUnder(`${textOf(entry, 'id')}/x`, wanted))) {
    return { notChecked: `the inventory lists nothing of ${wanted}, so it may be of something else` };
  }
  const things = listedUnder(id, listed, state);
  const unlisted = childrenOf(id).map(({ path }) => path);
  const gaps = unlisted.length ? [`not checked, as a resource list leaves them out: ${unlisted.join(', ')}`] : [];
  return { things, notes: isGroup(id) ? [GROUP_NOTE] : [], gaps: [...gaps, ...describeGaps(id, resource.type)] };
}

/** The output of `az resource list`, or a page of the REST list. */
export async function readInventoryFile(path: string): Promise<SavedInventory> {
  const name = displayName(path);
  const text = decode(await readUserFile(path, LARGEST_INVENTORY));
  if (text.trim() === '') throw new UserError(`${name} is empty. ${HOW}`);
  const document = embeddedJson(text);
  if (!document) throw new UserError(`${name} is truncated, or is not JSON: ${describeUnreadable(text)}. ${HOW}`);
  if (textOf(document, 'nextLink')) throw new UserError(`${name} is only one page of a longer list. ${HOW}`);
  const listed = field(document, 'value') ?? document;
  if (!Array.isArray(listed)) throw new UserError(`${name} is not a list of Azure resources. ${HOW}`);
  const stray = listed.findIndex((entry) => !isResourceId(textOf(entry, 'id')) || field(entry, 'eventTimestamp'));
  if (stray >= 0) throw new UserError(`${name} is not a list of Azure resources: entry ${stray + 1} is none. ${HOW}`);
  return {
    cloud: 'Azure',
    nameResources: nameAzureResources,
    list: (resource, state) => Promise.resolve(listingOf(resource, state, listed)),
  };
}

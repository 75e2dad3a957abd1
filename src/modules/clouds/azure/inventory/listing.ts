import { matchesAny } from '../../../../domain/cloud-rules.js';
import type { ListedResource } from '../../../../domain/estate/contents.js';
import { textOf, type NamedResource } from '../../../../domain/estate/tracked.js';
import { field, leavesOf, type Json } from '../../../../domain/json.js';
import { ancestorsOf, groupNameOf, isGroup, isUnder, keyOf, nameOf, typeOf } from '../resource-id.js';
import { AZURE_DATA_TYPES } from '../rules/risk.js';
import { hasKnownChildren } from './child-table.js';

export const GROUP_NOTE =
  'azurerm refuses to delete a group that is not empty, unless prevent_deletion_if_contains_resources is off, but only after it has destroyed what it tracks inside';

/** These types are records of activity, or resources that Azure creates in a caller's name as a side effect. */
const SIDE_EFFECT_TYPE =
  /^microsoft\.(?:resources\/deployment\w*|network\/networkwatchers|alertsmanagement\/smartdetectoralertrules|portal\/\w+|compute\/restorepointcollections|eventgrid\/systemtopics)$/;
const SIDE_EFFECT_GROUP =
  /^(?:networkwatcherrg|mc_.+|defaultresourcegroup-.+|cloud-shell-storage-.+|azurebackuprg_.+)$/;

export function isSideEffect(id: string): boolean {
  const key = keyOf(id);
  return SIDE_EFFECT_TYPE.test(typeOf(key)) || SIDE_EFFECT_GROUP.test(groupNameOf(key));
}

const holdsData = (type: string): boolean => matchesAny(AZURE_DATA_TYPES, type);

/** ARM knows nothing of images, blobs or rows, and has no list of every child. */
export function describeGaps(id: string, terraformType: string): string[] {
  return [
    ...(holdsData(typeOf(id)) || holdsData(terraformType) ? ['not checked: the data that it holds'] : []),
    ...(hasKnownChildren(id) ? [] : ['not checked: its child resources, and what uses it']),
  ];
}

export function toLiveThing(id: string, rest: Partial<ListedResource> = {}): ListedResource {
  const type = typeOf(id);
  return { id, key: keyOf(id), type, name: nameOf(id), effect: 'destroyed', holdsData: holdsData(type), ...rest };
}

/** A disk's `managedBy` is the machine that it is attached to, even if somebody attached it by hand. */
function isAttachedByHand(disk: string, machine: NamedResource | undefined): boolean {
  if (!machine || typeOf(keyOf(disk)) !== 'microsoft.compute/disks') return false;
  const systemDisk = leavesOf(field(machine.values, 'os_disk') ?? field(machine.values, 'storage_os_disk'));
  const knowsItsDisks = systemDisk.some(({ keys, value }) => keys.join() === 'name' && value !== '');
  const mentioned = leavesOf(machine.values).map(({ value }) => keyOf(String(value)));
  return knowsItsDisks && !mentioned.includes(keyOf(disk)) && !mentioned.includes(nameOf(keyOf(disk)));
}

/** The listed resources that lie under a resource, each with the resources that manage it. */
export function listedUnder(id: string, listed: Json[], state: NamedResource[]): ListedResource[] {
  const tracked = new Map(state.map((resource) => [resource.names.keys[0], resource]));
  const managers = new Map(listed.map((entry) => [keyOf(textOf(entry, 'id')), keyOf(textOf(entry, 'managedBy'))]));
  const ownersOf = (key: string): string[] =>
    [key, ...ancestorsOf(key).filter((ancestor) => !isGroup(ancestor))].flatMap((entry) => {
      // Every SQL server has this database, and not every listing says so.
      const manager =
        managers.get(entry) ||
        (/\/microsoft\.sql\/servers\/[^/]+\/databases\/master$/.test(entry) && ancestorsOf(entry)[0]);
      return manager && !isAttachedByHand(entry, tracked.get(manager)) ? [manager] : [];
    });
  const ids = new Map(listed.map((entry) => [keyOf(textOf(entry, 'id')), textOf(entry, 'id')]));
  return [...ids].filter(([key]) => isUnder(key, id)).map(([key, own]) => toLiveThing(own, { owners: ownersOf(key) }));
}

import { isUnder, keyOf, typeOf } from '../resource-id.js';
import { ARM_TYPES } from './types.js';

export function azurermTypesOf(id: string): string[] {
  return ARM_TYPES.get(typeOf(keyOf(id)).toLowerCase())?.types ?? [];
}

/** ARM gives the fixed words of an id in any letter case, and azurerm takes them in one. */
function withFixedWords(id: string): string {
  const [, scope, rest = ''] = /^(.+)\/providers\/(.+)$/is.exec(id) ?? [];
  if (scope === undefined)
    return id.replace(/^\/subscriptions\//i, '/subscriptions/').replace(/\/resourcegroups\//i, '/resourceGroups/');
  const [namespace, ...kinds] = (ARM_TYPES.get(typeOf(id).toLowerCase())?.armType ?? typeOf(id)).split('/');
  const names = rest.split('/').filter((_, index) => index > 0 && index % 2 === 0);
  return [withFixedWords(scope), 'providers', namespace, ...kinds.flatMap((kind, at) => [kind, names[at]])].join('/');
}

/** azurerm takes a resource's group and parent from its id, so their names are spelt as the state has them. */
function withKnownNames(id: string, knownIds: string[]): string {
  const [nearest = ''] = knownIds.filter((known) => isUnder(id, known)).sort((a, b) => b.length - a.length);
  return nearest + id.slice(nearest.length);
}

export function armImportId(id: string, knownIds: string[]): string {
  const exact = withFixedWords(withKnownNames(id.replace(/\/+$/, ''), knownIds));
  return exact.replace(/\/providers\/Microsoft\.Insights\/diagnosticSettings\/(?=[^/]+$)/, '|');
}

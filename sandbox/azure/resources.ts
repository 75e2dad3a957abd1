import { field, isObject, type JsonObject } from '../../src/domain/json.js';
import { builtInChild } from './built-in.js';
import { ok, refusal, type ArmRequest, type Reply } from './http.js';
import { SUBSCRIPTION_SCOPE } from './identities.js';
import { groupOf, isGroup, isResourceId, parentOf, same, typeOf } from './ids.js';
import { objectOr, type Store } from './store.js';

export function notFound(store: Store, id: string): Reply {
  const group = groupOf(id);
  return group && !store.has(`${SUBSCRIPTION_SCOPE}/resourceGroups/${group}`)
    ? refusal(404, 'ResourceGroupNotFound', `Resource group '${group}' could not be found.`)
    : refusal(404, 'ResourceNotFound', `The Resource '${id}' was not found.`);
}

function merged(base: JsonObject, patch: JsonObject): JsonObject {
  const changes = Object.entries(patch).map(([key, value]) => {
    const earlier = field(base, key);
    // A PATCH replaces the tags as a whole.
    return [key, key !== 'tags' && isObject(earlier) && isObject(value) ? merged(earlier, value) : value] as const;
  });
  return { ...base, ...Object.fromEntries(changes) };
}

/** `Microsoft.Resources/tags/default` is a view of its parent's tags. */
function handleTags(store: Store, { method, path, body }: ArmRequest): Reply {
  const parent = store.get(parentOf(path));
  if (!parent) return notFound(store, parentOf(path));
  const given = objectOr(field(body.properties, 'tags'));
  let tags = objectOr(parent.tags);
  if (method !== 'GET') {
    const operation = method === 'PATCH' ? body.operation : 'Replace';
    if (operation === 'Replace') tags = given;
    else if (operation === 'Merge') tags = { ...tags, ...given };
    else if (operation === 'Delete') {
      tags = Object.fromEntries(Object.entries(tags).filter(([key]) => !Object.hasOwn(given, key)));
    } else return refusal(400, 'InvalidTagPatchOperation', 'The operation must be Merge, Replace or Delete.');
    store.put(parent.id, { ...parent, tags });
  }
  return ok({ id: path, name: 'default', type: 'Microsoft.Resources/tags', properties: { tags } });
}

/** What every resource type has in common. */
export function handleResource(store: Store, request: ArmRequest): Reply {
  const { method, path, body } = request;
  const unsupported = refusal(405, 'MethodNotAllowed', `The sandbox has no ${method} for '${path}'.`);
  if (!isResourceId(path)) return method === 'GET' ? ok({ value: store.members(path) }) : unsupported;
  if (same(typeOf(path), 'Microsoft.Resources/tags')) return handleTags(store, request);
  const existing = store.get(path);
  switch (method) {
    case 'GET': {
      const found = existing ?? builtInChild(store, path);
      return found ? ok(found) : notFound(store, path);
    }
    case 'HEAD':
      return { status: existing ? 204 : 404 };
    case 'PUT':
      return { status: (existing ?? builtInChild(store, path)) ? 200 : 201, body: store.put(path, body) };
    case 'PATCH':
      return existing ? ok(store.put(path, merged(existing, body))) : notFound(store, path);
    case 'DELETE':
      if (!existing) return isGroup(path) ? notFound(store, path) : { status: 204 };
      store.delete(path);
      return { status: 200 };
    default:
      return unsupported;
  }
}

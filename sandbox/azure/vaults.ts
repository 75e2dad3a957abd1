import { field, keysOf, type Json, type JsonObject } from '../../src/domain/json.js';
import { ok, refusal, type ArmRequest, type Reply } from './http.js';
import { nameOf, parentOf, same, typeOf } from './ids.js';
import { objectOr, type Store } from './store.js';

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const policiesOf = (resource: Json | undefined): JsonObject[] =>
  listOf(field(field(resource, 'properties'), 'accessPolicies')).map(objectOr);
const holderOf = ({ objectId, applicationId }: JsonObject): string =>
  JSON.stringify([objectId, applicationId ?? null]).toLowerCase();

type Merge = (held: Json[], sent: Json[]) => Json[];

const without: Merge = (held, sent) =>
  held.filter((own) => !sent.some((other) => same(JSON.stringify(own), JSON.stringify(other))));

/** What each operation makes of the permissions that a principal holds on one kind of object. */
const OPERATIONS: Partial<Record<string, Merge>> = {
  add: (held, sent) => [...held, ...without(sent, held)],
  replace: (_held, sent) => sent,
  remove: without,
};

function merged(held: JsonObject | undefined, sent: JsonObject, merge: Merge): JsonObject[] {
  const lists = keysOf(held?.permissions, sent.permissions).map(
    (kind) => [kind, merge(listOf(field(held?.permissions, kind)), listOf(field(sent.permissions, kind)))] as const,
  );
  return lists.some(([, list]) => list.length) ? [{ ...sent, permissions: Object.fromEntries(lists) }] : [];
}

/** `PUT {vault}/accessPolicies/{add|replace|remove}` changes the vault's own list, and makes no resource. */
export function updatePolicies(store: Store, { path, body }: ArmRequest): Reply {
  const vault = store.get(parentOf(path));
  const merge = OPERATIONS[nameOf(path).toLowerCase()];
  if (!vault || !merge) return refusal(400, 'BadRequest', 'The operation must be add, replace or remove.');
  let accessPolicies = policiesOf(vault);
  for (const sent of policiesOf(body)) {
    const held = accessPolicies.find((policy) => holderOf(policy) === holderOf(sent));
    accessPolicies = [...accessPolicies.filter((policy) => policy !== held), ...merged(held, sent, merge)];
  }
  store.put(vault.id, { ...vault, properties: { ...objectOr(vault.properties), accessPolicies } });
  return ok({ id: `${vault.id}/accessPolicies/`, type: typeOf(path), properties: { accessPolicies } });
}

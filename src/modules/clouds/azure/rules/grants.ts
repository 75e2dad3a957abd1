import { field } from '../../../../domain/json.js';
import { flatMap } from '../../../../domain/lists.js';
import { textsOf, type Block } from '../../../../domain/risk/blocks.js';
import type { Judge } from '../../../../domain/risk/effect.js';
import { grant, knownOr, newGrants, SOMEBODY, type Grant } from '../../../../domain/risk/grants.js';

const ADMIN_ROLES = new Map([
  ['8e3af657-a8ff-443c-a75c-2fe8c4bcb635', 'Owner'],
  ['b24988ac-6180-42a0-ab88-20f7382dd24c', 'Contributor'],
  ['18d7d88d-d35e-4fb5-a5c3-7773c20a72d9', 'User Access Administrator'],
  ['f58310d9-a9f6-439a-9e8d-f62e7b41a168', 'Role Based Access Control Administrator'],
]);
const NAMED_ROLES = new Map([...ADMIN_ROLES, ['acdd72a7-3385-48ef-bd42-f606fba81ae7', 'Reader']]);
const ADMIN_ACTION =
  /^(?:\*|\*\/write|microsoft\.authorization\/(?:\*|roleassignments\/\*|(?:\*|roleassignments)\/write))$/i;

/** A vault's access policy that has all of these on a kind of object counts as full control of that kind. */
const MANAGES = ['get', 'list', 'delete', 'backup', 'restore', 'recover'];
const VAULT_PERMISSIONS = [
  { objects: 'secrets', attribute: 'secretpermissions', all: [...MANAGES, 'set'] },
  { objects: 'keys', attribute: 'keypermissions', all: [...MANAGES, 'create', 'decrypt', 'sign'] },
  { objects: 'certificates', attribute: 'certificatepermissions', all: [...MANAGES, 'create', 'import'] },
  { objects: 'storage', attribute: 'storagepermissions', all: [...MANAGES, 'set', 'regeneratekey'] },
];

function roleAssignment(block: Block): Grant[] {
  if (!block.has('roledefinitionid', 'roledefinitionname')) return [];
  const id = knownOr(block.text('roledefinitionid'), '').replace(/^.*\//, '');
  const role = knownOr(block.text('roledefinitionname'), NAMED_ROLES.get(id.toLowerCase()) ?? id);
  const isAdmin = [...ADMIN_ROLES.values()].some((name) => name.toLowerCase() === role.toLowerCase());
  const what = `the role ${role} to ${knownOr(block.text('principalid'), SOMEBODY)}`;
  // ARM's own `scope` only repeats a part of the assignment's id.
  const scope = block.place.startsWith('azurerm_') ? ` ${block.text('scope')}` : '';
  return role && !block.has('assignablescopes') ? [grant(what, isAdmin, what + scope)] : [];
}

function roleDefinition(block: Block): Grant[] {
  if (block.place !== 'permissions') return [];
  return block.texts('actions', 'dataactions').map((action) => grant(action, ADMIN_ACTION.test(action)));
}

function vaultPolicy(block: Block): Grant[] {
  if (!block.has('objectid')) return [];
  const whom = knownOr(block.text('objectid'), SOMEBODY);
  return VAULT_PERMISSIONS.flatMap(({ objects, attribute, all }) => {
    const given = [...block.texts(attribute), ...textsOf(field(block.get('permissions'), objects))];
    const lower = given.map((permission) => permission.toLowerCase());
    const whole = grant(`all permissions on ${objects} to ${whom}`, true);
    if (lower.includes('all') || all.every((permission) => lower.includes(permission))) return [whole];
    return given.map((permission) => ({ ...grant(`${permission} on ${objects} to ${whom}`), partOf: whole.key }));
  });
}

/** ARM has the user-assigned identities as keys, and the provider as a list. */
function identitiesIn(blocks: Block[]): Grant[] {
  return flatMap(
    blocks.filter(({ place }) => place === 'identity'),
    (block) => [
      ...(/systemassigned/i.test(block.text('type')) ? [grant('the resource an identity of its own')] : []),
      ...[...block.texts('identityids'), ...Object.keys(block.get('userassignedidentities') ?? {})]
        .filter((id) => id.startsWith('/'))
        .map((id) => grant(`what the identity ${id.replace(/^.*\//, '')} has`, false, id)),
    ],
  );
}

const grantsIn = (blocks: Block[]): Grant[] => [
  ...flatMap(blocks, (block) => [...roleAssignment(block), ...roleDefinition(block), ...vaultPolicy(block)]),
  ...identitiesIn(blocks),
];

export const judgeGrants: Judge = ({ from, to }) => newGrants(grantsIn(from.blocks), grantsIn(to.blocks));

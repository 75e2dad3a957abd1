import pLimit from 'p-limit';
import { textOf, type NamedResource } from '../../../../domain/estate/tracked.js';
import { field, isObject, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import type { LiveMember, ParentCollection } from '../../../../domain/members/member.js';
import type { AzureClients } from '../clients.js';
import { describeAzureFailure, isOutage, statusOf } from '../failures.js';
import { POWERFUL_ROLES } from '../identity/roles.js';
import { AzureInventory } from '../inventory/inventory.js';
import { assignedScopeOf, groupNameOf, groupOf, keyOf, nameOf, typeOf } from '../resource-id.js';
import { isDeclared } from '../what-if.js';
import { describeAssignment, describeMember, roleIdOf } from './describe.js';
import { keysInPlan, ownedIn, whyDeclaredUnknown } from './in-plan.js';
import { ASSIGNMENTS, collectionKey, kindsOf, locateMember, memberId, type MemberKind } from './kinds.js';
import { managedIdOf, refreshesMembers } from './rules.js';
import { shownValue, textIn } from './values.js';

const PARALLEL_REQUESTS = 6;

/** The resources that may be live, each once. */
function parentsIn(state: NamedResource[]): NamedResource[] {
  const parents = state.filter((resource) => {
    const id = managedIdOf(resource) ?? '';
    const kind = locateMember(id)?.kind;
    const isAbsent = isDeclared(resource) && resource.whatIf.kind === 'Create';
    return groupNameOf(id) && !isAbsent && kind !== ASSIGNMENTS && !kind?.isEntry;
  });
  return [...groupBy(parents, ({ names }) => keyOf(names.id)).values()].flatMap((same) => same.slice(0, 1));
}

function listedMember(parent: string, kind: MemberKind, resource: Json): LiveMember {
  const value = shownValue(resource);
  const name = nameOf(textOf(resource, 'id'));
  const id = kind.isEntry ? memberId(parent, kind, value) : `${parent}/${kind.path}/${name}`;
  const asResource = kind.isEntry
    ? { type: typeOf(parent), values: { properties: { [kind.path]: [resource] } } }
    : { type: typeOf(id), values: resource };
  return { ...describeMember(id, kind, value), asResource };
}

/** Only its actions show what a custom role grants. */
function withRole({ key, value }: LiveMember, definition: Json | undefined): Partial<LiveMember> {
  const roleDefinitionName = textIn(definition, 'roleName');
  if (!roleDefinitionName || !isObject(value)) return {};
  const permissions = textIn(definition, 'type') === 'CustomRole' ? (field(definition, 'permissions') ?? []) : [];
  return {
    label: describeAssignment(value, roleDefinitionName).label,
    asResource: { type: typeOf(key), values: { properties: { ...value, roleDefinitionName, permissions } } },
  };
}

function describeFailure(error: unknown, parent: string, kind: MemberKind): string {
  if (kind === ASSIGNMENTS) {
    const permission = `Microsoft.Authorization/roleAssignments/read on ${groupNameOf(parent)}`;
    return describeAzureFailure(error, 'the role assignments', permission);
  }
  const type = kind.isEntry ? typeOf(parent) : `${typeOf(parent)}/${kind.path}`;
  return describeAzureFailure(error, `its ${kind.path}`, `${type}/read`);
}

/** One listing of one state's members. */
class MemberListing {
  /** The listing has its own inventory, so that it never sees a list that was cached before the plan. */
  private readonly inventory: AzureInventory;
  private readonly inTurn = pLimit(PARALLEL_REQUESTS);
  private readonly assignments = new Map<string, Promise<Map<string, Json[]>>>();

  constructor(
    private readonly clients: AzureClients,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.inventory = new AzureInventory(clients);
  }

  /** The result is empty if the parent does not exist. */
  async collection(parent: NamedResource, kind: MemberKind): Promise<ParentCollection[]> {
    const { id } = parent.names;
    const empty = { parent, key: collectionKey(id, kind), attribute: kind.member, members: [] };
    const notChecked = whyDeclaredUnknown(parent, kind);
    if (notChecked) return [{ ...empty, notChecked }];
    try {
      const listed = await this.read(id, kind);
      return [{ ...empty, members: listed.map((resource) => listedMember(id, kind, resource)) }];
    } catch (error) {
      this.signal?.throwIfAborted();
      const failure = isOutage(error) ? 'outage' : 'refusal';
      return isMissing(error) ? [] : [{ ...empty, notChecked: describeFailure(error, id, kind), failure }];
    }
  }

  /** A role whose definition cannot be read is named by its id. */
  async nameRoles(assignments: LiveMember[]): Promise<void> {
    const unnamed = assignments.filter(({ value }) => !POWERFUL_ROLES.has(roleIdOf(value)));
    const lookups = [...groupBy(unnamed, ({ value }) => roleIdOf(value))].map(async ([role, members]) => {
      const path = `${groupOf(members[0]?.key ?? '')}/providers/Microsoft.Authorization/roleDefinitions/${role}`;
      const query = { 'api-version': ASSIGNMENTS.apiVersion };
      const definition = await this.inTurn(() => this.clients.get(path, query, this.signal)).catch(() => null);
      for (const member of members) Object.assign(member, withRole(member, field(definition, 'properties')));
    });
    await Promise.all(lookups);
    this.signal?.throwIfAborted();
  }

  private async read(parent: string, kind: MemberKind): Promise<Json[]> {
    const { inventory, signal } = this;
    if (kind === ASSIGNMENTS) return (await this.assignmentsIn(groupOf(parent))).get(keyOf(parent)) ?? [];
    return this.inTurn(() =>
      kind.isEntry ? inventory.entries(parent, kind, signal) : inventory.collection(parent, kind, signal),
    );
  }

  /** A resource group's role assignments by scope, including those on its resources and those that it inherits. */
  private assignmentsIn(group: string): Promise<Map<string, Json[]>> {
    const byScope =
      this.assignments.get(group) ??
      this.inTurn(() => this.inventory.collection(group, ASSIGNMENTS, this.signal)).then((listed) =>
        groupBy(listed, (assignment) => assignedScopeOf(textOf(assignment, 'id')) ?? ''),
      );
    this.assignments.set(group, byScope);
    return byScope;
  }
}

/** ARM also answers 404 for a type or a subscription that it does not know, which says nothing about the parent. */
function isMissing(error: unknown): boolean {
  const { code = '' } = error as { code?: string };
  return statusOf(error) === 404 && !/^(?:Invalid|NoRegistered|Subscription)/.test(code);
}

/** Lists the members that neither a plan nor a what-if reads. */
export async function listAzureMembers(
  clients: AzureClients,
  state: NamedResource[],
  signal?: AbortSignal,
): Promise<ParentCollection[]> {
  const listing = new MemberListing(clients, signal);
  const lists = parentsIn(state).flatMap((parent) => {
    const kinds = kindsOf(parent.names.id).filter(({ inline }) => !(inline && refreshesMembers(parent.type)));
    return [...kinds, ASSIGNMENTS].map((kind) => listing.collection(parent, kind));
  });
  const collections = (await Promise.all(lists)).flat();
  const members = collections.flatMap((collection) => collection.members);
  const inPlan = keysInPlan(members, state);
  for (const member of members) if (inPlan.has(member.key)) member.isInPlan = true;
  const owned = ownedIn(state);
  await listing.nameRoles(members.filter(({ key, isInPlan }) => assignedScopeOf(key) && !isInPlan && !owned.has(key)));
  return collections;
}

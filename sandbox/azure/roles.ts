import { readFileSync } from 'node:fs';
import type { JsonObject } from '../../src/domain/json.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { MANAGEMENT_GROUP_SCOPE, SUBSCRIPTION_SCOPE, type Identity } from './identities.js';

export interface Role {
  guid: string;
  actions: string[];
  notActions?: string[];
  custom?: boolean;
}

const shippedActions = (name: string): string[] =>
  (JSON.parse(readFileSync(packageFile(`policies/azure/${name}.json`), 'utf8')) as { Actions: string[] }).Actions;

export const ROLES = {
  Owner: { guid: '8e3af657-a8ff-443c-a75c-2fe8c4bcb635', actions: ['*'] },
  Contributor: {
    guid: 'b24988ac-6180-42a0-ab88-20f7382dd24c',
    actions: ['*'],
    notActions: [
      'Microsoft.Authorization/*/Delete',
      'Microsoft.Authorization/*/Write',
      'Microsoft.Authorization/elevateAccess/Action',
    ],
  },
  Reader: { guid: 'acdd72a7-3385-48ef-bd42-f606fba81ae7', actions: ['*/read'] },
  AcrPull: {
    guid: '7f951dda-4ed3-4680-a7ca-43fe172d538d',
    actions: ['Microsoft.ContainerRegistry/registries/pull/read'],
  },
  Operator: { guid: 'dddddddd-0000-4000-8000-000000000002', actions: ['*'], custom: true },
  // Reader is not enough to plan: the provider fetches a workspace's keys on every refresh.
  Planner: {
    guid: 'dddddddd-0000-4000-8000-000000000001',
    actions: ['plan', 'keys', 'what-if'].flatMap(shippedActions),
    custom: true,
  },
} satisfies Record<string, Role>;

/** The one group in which `groupContributor` may write. */
const CONTRIBUTED_GROUP = 'rg-team';

/** The assignments that the subscription starts with. */
export const GRANTS: [identity: Identity, role: keyof typeof ROLES, scope: string][] = [
  ['planner', 'Planner', SUBSCRIPTION_SCOPE],
  ['otherPlanner', 'Planner', SUBSCRIPTION_SCOPE],
  ['pipeline', 'Owner', SUBSCRIPTION_SCOPE],
  ['contributor', 'Contributor', SUBSCRIPTION_SCOPE],
  ['groupContributor', 'Reader', SUBSCRIPTION_SCOPE],
  ['groupContributor', 'Contributor', `${SUBSCRIPTION_SCOPE}/resourceGroups/${CONTRIBUTED_GROUP}`],
  ['oncall', 'Owner', SUBSCRIPTION_SCOPE],
  ['colleague', 'Owner', SUBSCRIPTION_SCOPE],
  ['cleanup', 'Contributor', SUBSCRIPTION_SCOPE],
  ['backup', 'Contributor', SUBSCRIPTION_SCOPE],
  ['policy', 'Contributor', SUBSCRIPTION_SCOPE],
  ['reader', 'Reader', SUBSCRIPTION_SCOPE],
  ['planner', 'Planner', MANAGEMENT_GROUP_SCOPE],
  ['governor', 'Owner', MANAGEMENT_GROUP_SCOPE],
  ['pipeline', 'Owner', MANAGEMENT_GROUP_SCOPE],
];

export function definitionId({ guid }: Role): string {
  return `${SUBSCRIPTION_SCOPE}/providers/Microsoft.Authorization/roleDefinitions/${guid}`;
}

export function permissionOf({ actions, notActions = [] }: Role): JsonObject {
  return { actions, notActions, dataActions: [], notDataActions: [] };
}

export function definitionOf(roleName: string, role: Role): JsonObject {
  return {
    id: definitionId(role),
    name: role.guid,
    type: 'Microsoft.Authorization/roleDefinitions',
    properties: {
      roleName,
      type: role.custom ? 'CustomRole' : 'BuiltInRole',
      assignableScopes: [role.custom ? SUBSCRIPTION_SCOPE : '/'],
      permissions: [permissionOf(role)],
    },
  };
}

export function permits({ actions, notActions = [] }: Role, operation: string): boolean {
  const covers = (pattern: string): boolean =>
    new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`, 'i').test(operation);
  return actions.some(covers) && !notActions.some(covers);
}

import type { JsonObject } from '../../../../domain/json.js';
import { hclAssignments, hclBlock, hclString, hclValue } from '../../../../infra/hcl/render.js';

/** A custom role, and the one scope at which it is assigned. */
export interface Role {
  name: string;
  scope: string;
  actions: string[];
  dataActions: string[];
}

const DESCRIPTION = 'What driftwarden needs to plan one environment.';

/** A role is defined in its subscription or management group, wherever below that it is assigned. */
const homeOf = ({ scope }: Role): string => scope.replace(/\/resourceGroups\/.*/, '');

/** As `az role definition create` takes it. */
export function documentOf(role: Role): JsonObject {
  return {
    Name: role.name,
    Description: DESCRIPTION,
    Actions: role.actions,
    NotActions: [],
    DataActions: role.dataActions,
    NotDataActions: [],
    AssignableScopes: [homeOf(role)],
  };
}

export function renderRoles(roles: Role[]): string {
  const principal = hclBlock('variable "principal_id"', [
    ['description', hclString("The object id of the plan's service principal or managed identity")],
    ['type', 'string'],
  ]);
  const blocks = roles.flatMap((role) => {
    const label = role.name.replace(/\W/g, '_');
    const lists = Object.entries({ actions: role.actions, data_actions: role.dataActions })
      .filter(([, actions]) => actions.length)
      .map(([name, actions]): [string, string] => [name, hclValue(actions, '    ')]);
    return [
      hclBlock(
        `resource "azurerm_role_definition" "${label}"`,
        [
          ['name', hclString(role.name)],
          ['description', hclString(DESCRIPTION)],
          ['scope', hclString(homeOf(role))],
        ],
        ['', '  permissions {', ...hclAssignments(lists, '    '), '  }'],
      ),
      hclBlock(`resource "azurerm_role_assignment" "${label}"`, [
        ['scope', hclString(role.scope)],
        ['role_definition_id', `azurerm_role_definition.${label}.role_definition_resource_id`],
        ['principal_id', 'var.principal_id'],
      ]),
    ];
  });
  return [principal, ...blocks].join('\n\n');
}

// The Azure CLI calls that remove what no code declares.
import type { Finding } from '../../../../domain/findings/finding.js';
import { addedValue } from '../../../../domain/fixes/live-values.js';
import { shellCommand } from '../../../../domain/text.js';
import { ACCESS_POLICIES, ASSIGNMENTS, locateMember } from '../members/kinds.js';
import { groupNameOf, isGroup, isResourceId, nameOf, subscriptionOf } from '../resource-id.js';

/**
 * Each value is joined to its flag, so that one which starts with `-` is no flag. The CLI reads a value that starts with
 * `@` from a file, and has no way to escape that, so such a value gets no command.
 */
function az(words: string, options: Record<string, string | undefined>): string | undefined {
  const given = Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [{ name, value }]));
  if (given.some(({ value }) => value.startsWith('@'))) return undefined;
  return shellCommand('az', ...words.split(' '), ...given.map(({ name, value }) => `--${name}=${value}`));
}

function deletePolicy(id: string): string | undefined {
  const [, name, object, application] =
    /\/vaults\/([^/]+)\/objectId\/([^/]+)(?:\/applicationId\/([^/]+))?$/i.exec(id) ?? [];
  if (!name) return undefined;
  return az('keyvault delete-policy', {
    subscription: subscriptionOf(id),
    'resource-group': groupNameOf(id),
    name,
    'object-id': object,
    'application-id': application,
  });
}

export function azureUndoCommand(finding: Finding): string | undefined {
  const { cause, identity, member } = finding;
  const id = cause === 'unmanaged' ? identity.id : addedValue(finding) === undefined ? undefined : member?.id;
  if (!id || !isResourceId(id)) return undefined;
  // A group takes all that is in it, so the CLI's own question is left on.
  if (isGroup(id)) return az('group delete', { subscription: subscriptionOf(id), name: nameOf(id) });
  const kind = locateMember(id)?.kind;
  if (kind === ASSIGNMENTS) return az('role assignment delete', { ids: id });
  if (kind === ACCESS_POLICIES) return deletePolicy(id);
  // The CLI removes a hub's route by its position in the table, which may have changed since the check.
  return kind?.isEntry ? undefined : az('resource delete', { ids: id, 'api-version': kind?.apiVersion });
}

import type { Finding } from '../../../../domain/report.js';
import { changesOnlyLabels, isLabel } from '../../../../domain/risk/labels.js';

const ACCESS_TYPE =
  /\/(?:securityRules|firewallRules|routes|accessPolicies|ruleCollectionGroups|role(?:Assignments|Definitions))$/i;
const ACCESS_PATH =
  /^properties\.(?:.+\.)?(?:securityRules|routes|ipRules|virtualNetworkRules|accessPolicies|ipSecurityRestrictions|ruleCollections|permissions)(?:$|[.[])/i;

/** A network rule, a route, an access policy or a role, as a resource of its own or as a part of another. */
export function controlsAccess(finding: Finding): boolean {
  const { type, attributes } = finding;
  if (ACCESS_TYPE.test(type)) return !changesOnlyLabels(finding);
  return attributes.some((attribute) => ACCESS_PATH.test(attribute.path) && !isLabel(attribute));
}

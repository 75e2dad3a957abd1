import type { Json } from '../../../../domain/json.js';
import { isExpression, type Delta, type WhatIfChange } from '../../../clouds/azure/what-if.js';

/** What ARM writes in place of a value that it knows to be secret. */
export function isMasked(value: Json): boolean {
  return typeof value === 'string' && /^\*{5,}$/.test(value);
}

export const APP_SETTINGS = /\/microsoft\.web\/sites\/.+\/config\/appsettings$/i;

/** ARM's reads leave these out, so what-if shows them as added however often they were deployed. */
const NEVER_RETURNED: { what: string; source: string; holds: (change: WhatIfChange, delta: Delta) => boolean }[] = [
  {
    what: 'app settings',
    source: 'https://github.com/Azure/arm-template-whatif/issues/419',
    holds: ({ id }, { path }) => APP_SETTINGS.test(id) && /^properties(?:\.|$)/.test(path),
  },
  {
    what: "this part of a site's configuration",
    source: 'https://github.com/Azure/arm-template-whatif/issues/420',
    holds: ({ type }, { path }) =>
      /^microsoft\.web\/sites(?:\/slots)?$/i.test(type) &&
      /^properties\.siteConfig\.(?:appSettings|connectionStrings|ftpsState|healthCheckPath|httpLoggingEnabled|(?:ip|scmIp)SecurityRestrictions(?:DefaultAction)?|localMySqlEnabled|logsDirectorySizeLimit|netFrameworkVersion|vnetRouteAllEnabled)(?:$|[.[])/.test(
        path,
      ),
  },
  {
    what: "a secret's value",
    source:
      'https://learn.microsoft.com/en-us/python/api/azure-mgmt-keyvault/azure.mgmt.keyvault.types.secretproperties',
    holds: ({ type }, { path }) =>
      type.toLowerCase() === 'microsoft.keyvault/vaults/secrets' && path === 'properties.value',
  },
  {
    what: 'a value that it masks',
    source: 'https://github.com/Azure/arm-template-whatif/issues/379',
    holds: (_change, { after }) => isMasked(after),
  },
];

function neverReturned(change: WhatIfChange, delta: Delta): (typeof NEVER_RETURNED)[number] | undefined {
  return delta.kind === 'Create' ? NEVER_RETURNED.find(({ holds }) => holds(change, delta)) : undefined;
}

export function hasLiveSide(change: WhatIfChange, delta: Delta): boolean {
  return neverReturned(change, delta) === undefined;
}

export function whyDeltaNotCompared(change: WhatIfChange, delta: Delta): string | undefined {
  if (isExpression(delta.after)) return "what-if did not evaluate the template's expression";
  const known = neverReturned(change, delta);
  return known && `ARM does not return ${known.what}, so what-if cannot compare it (${known.source})`;
}

export function whyResourceNotCompared({ kind, unsupportedReason }: WhatIfChange): string | undefined {
  if (kind === 'Deploy') return 'it would be deployed, and what-if did not work out whether it would change';
  return kind === 'Unsupported' ? (unsupportedReason ?? 'what-if does not support it') : undefined;
}

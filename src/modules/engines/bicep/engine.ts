import type { Engine } from '../../../ports/engine.js';
import { draftFix } from './fixes/index.js';
import { openStored } from './run/read-whatif.js';
import { estateInputs } from './run/root.js';
import { BicepSession } from './run/session.js';
import { findBicepRoots } from './source/find-roots.js';

export const BICEP: Engine = {
  prepared: { check: 'template', message: 'it compiles with its parameters, and its allowlist is valid' },
  openSession: (context) => new BicepSession(context),
  openPlan: openStored,
  draft: draftFix,
  listInputs: estateInputs,
  findRoots: findBicepRoots,
  mendingRules: [
    { when: /Set azure\.subscriptionId/, keys: ['azure.subscriptionId'] },
    { when: /The targetScope of|ResourceGroupNotFound/, keys: ['resourceGroup', 'managementGroup', 'location'] },
    { when: /was not found\. |did not print a version|pins bicep/, keys: ['binary', 'version'] },
    { when: /does not compile/, keys: [] },
    { when: /allowlist/i, keys: ['allowlist'] },
    { when: /Authoriz|\bidentity\b/, keys: ['identity'] },
    { when: /\.bicep|parameter|template|not valid JSON/i, keys: ['template', 'parameterFile', 'parameters'] },
  ],
};

import type { MendingRule } from '../../../../ports/engine.js';

/** The engines give their errors no codes, so their summaries are matched. The first rule that fits counts. */
export const MENDING_RULES: MendingRule[] = [
  { when: /has no Terraform files/, keys: ['directory'] },
  { when: /not found\. A relative path starts/, keys: ['varFiles', 'backendConfigFiles'] },
  { when: /has no workspace|Currently selected workspace|default workspace/i, keys: ['workspace'] },
  { when: /execution, which is not supported/, keys: [] },
  { when: /or the token may not read it/, keys: ['workspace', 'env', 'passEnv'] },
  { when: /would change: /, keys: [] },
  { when: /Unsupported \w+ Core version/, keys: ['binary', 'version'] },
  { when: /No value for required variable|Invalid value for (?:input )?variable/, keys: ['varFiles', 'env'] },
  { when: /Failed to (?:download module|install provider|query available provider)/, keys: ['env', 'passEnv'] },
  { when: /Required token could not be found|API token/, keys: ['env', 'passEnv'] },
  {
    when: /No valid credential sources|could not find default credentials|unable to build authorizer/i,
    keys: ['identity'],
  },
  { when: /state lock/i, keys: ['lockTimeout', 'lock'] },
  {
    when: /(?:init|plan) failed: .*\n.*\.(?:tf|tofu):\d+: (?![^\n]*backend)/,
    keys: [],
    unless: /backend|Missing Required Value/i,
  },
  { when: /init failed/, keys: ['backendConfig', 'backendConfigFiles', 'identity'] },
];

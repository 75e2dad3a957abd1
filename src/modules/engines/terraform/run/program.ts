import type { Program } from '../../../../infra/process/allowlist.js';

const VARIABLES = ['-var=', '-var-file='];

/** All that driftwarden runs with Terraform or OpenTofu. */
export const TERRAFORM_CLI: Program = {
  name: 'terraform',
  subcommands: {
    version: { flags: ['-json'] },
    init: { flags: ['-input=false', '-no-color', '-reconfigure', '-backend-config=', '-plugin-dir=', ...VARIABLES] },
    get: { flags: ['-no-color', ...VARIABLES] },
    'workspace list': { flags: ['-no-color', ...VARIABLES] },
    plan: {
      flags: [
        '-input=false',
        '-lock-timeout=',
        '-lock=false',
        '-detailed-exitcode',
        '-out=',
        '-json',
        '-generate-config-out=',
        ...VARIABLES,
      ],
    },
    // This plan only shows what the code declares. It decides no verdict, and its file is never kept.
    'plan -refresh=false -lock=false': {
      flags: ['-input=false', '-out=', '-json', '-replace=', '-target=', ...VARIABLES],
    },
    show: { flags: ['-json', ...VARIABLES], takesOperands: true },
    'providers schema': { flags: ['-json'] },
    output: { flags: ['-json', '-no-color', ...VARIABLES] },
    'state pull': { flags: ['-no-color', ...VARIABLES] },
  },
};

/**
 * Besides a plan, these commands may need the root's variables: OpenTofu's for encryption, a backend or a module's
 * source, and Terraform's for `const` variables. Older versions refuse the flags.
 */
const EARLY_EVALUATION = {
  tofu: { since: '1.8', subcommands: ['init', 'get', 'workspace list', 'show', 'output', 'state pull'] },
  terraform: { since: '1.15', subcommands: ['init', 'get', 'show', 'state pull'] },
};

export function takesVariables(subcommand: string, isTofu: boolean, version: string): boolean {
  const { since, subcommands } = EARLY_EVALUATION[isTofu ? 'tofu' : 'terraform'];
  const isRecent = version.localeCompare(since, 'en', { numeric: true }) >= 0;
  return subcommand.startsWith('plan') || (isRecent && subcommands.includes(subcommand));
}

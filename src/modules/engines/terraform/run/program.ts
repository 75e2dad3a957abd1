import type { Program } from '../../../../infra/process/allowlist.js';

/** All that driftwarden runs with Terraform or OpenTofu. */
export const TERRAFORM_CLI: Program = {
  name: 'terraform',
  subcommands: {
    version: { flags: ['-json'] },
    init: { flags: ['-input=false', '-no-color', '-reconfigure', '-backend-config=', '-plugin-dir='] },
    'workspace list': { flags: ['-no-color'] },
    plan: {
      flags: [
        '-input=false',
        '-lock-timeout=',
        '-lock=false',
        '-detailed-exitcode',
        '-out=',
        '-json',
        '-var=',
        '-var-file=',
        '-generate-config-out=',
      ],
    },
    // This plan only shows what the code declares. It decides no verdict, and its file is never kept.
    'plan -refresh=false -lock=false': {
      flags: ['-input=false', '-out=', '-json', '-var=', '-var-file=', '-replace=', '-target='],
    },
    show: { flags: ['-json'], takesOperands: true },
    'providers schema': { flags: ['-json'] },
    output: { flags: ['-json', '-no-color'] },
  },
};

import type { Finding } from '../../../../domain/findings/finding.js';
import type { Effect } from '../../../../domain/fixes/proof.js';
import { shellCommand, shellQuote } from '../../../../domain/text.js';
import type { Runbook } from '../../../../ports/engine.js';
import type { Environment } from '../../../../ports/environment.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { terraformSettings } from '../settings.js';
import type { CommandStart, RootCommand } from './command.js';
import { rollbackSteps } from './rollback.js';
import { createTargeting, targetFlags } from './targeting.js';

const MOST_TARGETS = 20;

const AFTER_MERGE: Record<Effect, string> = {
  'update-code': 'driftwarden notices the merge and plans the default branch. Nothing has to be applied.',
  adopt: 'driftwarden notices the merge and plans the default branch. Until then, an apply destroys the orphans.',
  import: 'After the merge, somebody has to run an apply, which carries out the import.',
  disown:
    'Until the merge, an apply destroys the orphans. After it, somebody has to run an apply, which takes them out of the state and leaves them running.',
  noise:
    'After the merge no drift is reported, but the plan is never empty, so somebody has to accept that for the environment. An apply still undoes a muted difference.',
};

/** `-target` also takes in what its targets depend on, so it is offered as a plan to read and not as an apply. */
function planOnly({ command, workspace, varFiles }: RootCommand, findings: Finding[]): string[] {
  const targets = targetFlags(findings);
  if (targets.length === 0 || targets.length > MOST_TARGETS) return [];
  const plan = shellCommand(
    ...command,
    'plan',
    '-out=case.tfplan',
    ...varFiles.map((file) => `-var-file=${file}`),
    ...targets,
  );
  return [workspace ? `TF_WORKSPACE=${shellQuote(workspace)} ${plan}` : plan];
}

/** Terraform, OpenTofu and Terragrunt take the same subcommands, and differ only in how a command starts. */
export function createRunbook(commandStart: CommandStart): Runbook {
  const rootCommand = (environment: Environment | undefined): RootCommand => {
    const settings = environment && terraformSettings.read(environment);
    return { command: commandStart(environment), workspace: settings?.workspace, varFiles: settings?.varFiles ?? [] };
  };
  return {
    apply: () => [],
    planOnly: (environment, findings) => planOnly(rootCommand(environment), findings),
    targeting: createTargeting(commandStart),
    rollback: (context, settings) =>
      rollbackSteps({ ...context, root: rootCommand(settings?.environment) }, CLOUD_RULES),
    afterMerge: AFTER_MERGE,
  };
}

import { CLOUD_RULES } from '../../clouds/index.js';
import type { Environment } from '../../../ports/environment.js';
import { rollbackSteps } from '../../../domain/fixes/rollback.js';
import { isOutsidePlan, type Finding } from '../../../domain/report.js';
import { shellCommand, shellQuote } from '../../../domain/text.js';
import type { Runbook } from '../../../ports/engine.js';
import { commandStart } from './run/engine-binary.js';
import { terraformSettings } from './settings.js';

const MOST_TARGETS = 20;

/** `-target` also takes in what its targets depend on, so it is offered as a plan to read and not as an apply. */
function planOnly(environment: Environment, findings: Finding[]): string[] {
  const { workspace, varFiles } = terraformSettings.read(environment);
  const addresses = findings
    .filter((finding) => finding.action !== 'output' && !isOutsidePlan(finding))
    .flatMap(({ address, movedFrom }) => (movedFrom ? [movedFrom, address] : [address]));
  if (addresses.length === 0 || addresses.length > MOST_TARGETS) return [];
  const command = shellCommand(
    ...[...commandStart(environment), 'plan', '-out=case.tfplan'],
    ...varFiles.map((file) => `-var-file=${file}`),
    ...addresses.map((address) => `-target=${address}`),
  );
  return [workspace ? `TF_WORKSPACE=${shellQuote(workspace)} ${command}` : command];
}

export const TERRAFORM_RUNBOOK: Runbook = {
  apply: () => [],
  planOnly,
  rollback: (context) => rollbackSteps(context, CLOUD_RULES),
};

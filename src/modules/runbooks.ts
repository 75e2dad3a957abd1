import type { EngineName } from '../ports/environment.js';
import { BICEP_RUNBOOK } from './engines/bicep/runbook.js';
import type { Runbook } from '../ports/engine.js';
import { TERRAFORM_RUNBOOK } from './engines/terraform/runbook.js';

/** Apart from the registry, so that a command which only prints steps loads no SDK. */
export const RUNBOOKS: Record<EngineName, Runbook> = {
  terraform: TERRAFORM_RUNBOOK,
  opentofu: TERRAFORM_RUNBOOK,
  terragrunt: TERRAFORM_RUNBOOK,
  bicep: BICEP_RUNBOOK,
};

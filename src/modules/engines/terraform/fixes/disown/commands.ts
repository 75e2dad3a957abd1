import type { Environment } from '../../../../../ports/environment.js';
import { selects, stepsOf } from '../../../../../domain/plan/address-steps.js';
import type { Plan, ResourceChange } from '../../../../../domain/plan/plan.js';
import { shellQuote } from '../../../../../domain/text.js';
import { commandStart } from '../../run/engine-binary.js';
import { terraformSettings } from '../../settings.js';

/** A move that is only planned is not in the state yet. */
const storedAt = ({ address, previousAddress }: ResourceChange): string => previousAddress ?? address;

/** The command is to be run at the top of the repository. */
export function stateRmCommand(environment: Environment, orphan: ResourceChange): string {
  const { env } = environment;
  const { workspace } = terraformSettings.read(environment);
  const inWorkspace = `TF_WORKSPACE=${shellQuote(workspace ?? env.TF_WORKSPACE ?? 'default')}`;
  const words = [...commandStart(environment), 'state', 'rm', storedAt(orphan)];
  return [inWorkspace, ...words.map(shellQuote)].join(' ');
}

/** Whether `state rm` would also forget something else. It reads an address with no key as every instance. */
export function stateRmTakesMore(orphan: ResourceChange, orphans: ResourceChange[], plan: Plan): boolean {
  const selector = stepsOf(storedAt(orphan));
  return plan.resources.some(
    (other) =>
      other.before !== null &&
      storedAt(other).startsWith(storedAt(orphan)) &&
      selects(selector, stepsOf(storedAt(other))) &&
      !orphans.includes(other),
  );
}

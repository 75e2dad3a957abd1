import { engineNamed } from '../modules/engines/index.js';
import type { Config } from '../config/schema.js';
import type { Values } from '../domain/cases/overrides.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { messageOf, UserError } from '../domain/errors.js';
import { typedOverride } from '../domain/parameters/typing.js';
import type { Parameter } from '../domain/findings/report.js';
import type { Operator } from './operator.js';

/** As the last check with a verdict typed them. */
export async function parametersOf({ store, config }: Operator, state: EnvironmentState): Promise<Parameter[]> {
  const { environment, lastComparedId: checkId } = state;
  const settings = config.environments.get(environment);
  const configured = settings && engineNamed(settings.engine).parameters?.(settings);
  if (!checkId || Object.keys(configured ?? {}).length === 0) return [];
  return (await store.report({ environment, checkId }).catch(() => undefined))?.parameters ?? [];
}

export function requireParameters(config: Config, environment: string): void {
  const engine = config.environments.get(environment)?.engine;
  if (!engine || !engineNamed(engine).parameters)
    throw new UserError(`--set is for a Bicep parameter, and ${environment} is not a Bicep estate.`);
}

/** Holds each value to the template before it is sent, since what the workflow has heard stays in its history. */
export async function overrideValues(
  operator: Operator,
  environment: string,
  settings: { name: string; value: string }[],
): Promise<Values> {
  const { store, config } = operator;
  requireParameters(config, environment);
  const checkId = (await operator.state(environment)).state.lastComparedId;
  const declarations = checkId && (await store.planFacts({ environment, checkId })).root?.declarations;
  if (!declarations)
    throw new UserError(
      `No check of ${environment} has given a verdict yet, and an override hides no error. Check it with none first.`,
    );
  const pairs = settings.map(({ name, value }): [string, string] => {
    try {
      return [typedOverride({ name, value }, declarations).name, value];
    } catch (error) {
      throw new UserError(`Refused: ${messageOf(error)}.`, { cause: error });
    }
  });
  const values = Object.fromEntries(pairs);
  if (Object.keys(values).length < pairs.length) throw new UserError('--set gives one parameter twice.');
  return values;
}

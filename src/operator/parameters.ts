import type { Config } from '../config/schema.js';
import type { Values } from '../domain/cases/overrides.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { messageOf, UserError } from '../domain/errors.js';
import type { Parameter } from '../domain/findings/report.js';
import { engineNamed, ENGINES } from '../modules/engines/index.js';
import type { EngineModule } from '../ports/engine.js';
import type { Operator } from './operator.js';

/** The configured parameters, as the last check with a verdict typed them. */
export async function readTypedParameters({ store, config }: Operator, state: EnvironmentState): Promise<Parameter[]> {
  const { environment, lastComparedId: checkId } = state;
  const settings = config.environments.get(environment);
  const configured = settings && engineNamed(settings.engine).parameters?.configured(settings);
  if (!checkId || Object.keys(configured ?? {}).length === 0) return [];
  return (await store.report({ environment, checkId }).catch(() => undefined))?.parameters ?? [];
}

/** Throws unless the environment's engine takes overrides. */
export function requireParameters(config: Config, environment: string): NonNullable<EngineModule['parameters']> {
  const engine = config.environments.get(environment)?.engine;
  const parameters = engine === undefined ? undefined : engineNamed(engine).parameters;
  if (parameters) return parameters;
  const takers = ENGINES.flatMap((taker) => (taker.parameters ? taker.name : [])).join(' or ');
  throw new UserError(`"set" is for a ${takers} parameter, and ${environment} is not a ${takers} environment.`);
}

/** Checks each value against the template before it is sent, because a secret would stay in the workflow's history. */
export async function overrideValues(
  operator: Operator,
  environment: string,
  settings: { name: string; value: string }[],
): Promise<Values> {
  const { store, config } = operator;
  const parameters = requireParameters(config, environment);
  const checkId = (await operator.state(environment)).state.lastComparedId;
  const declarations = checkId && (await store.planFacts({ environment, checkId })).root.declarations;
  if (!declarations)
    throw new UserError(
      `No check of ${environment} has given a verdict yet, and an override must not hide an error. Run a check without overrides first.`,
    );
  const pairs = settings.map(({ name, value }): [string, string] => {
    try {
      return [parameters.typeOverride({ name, value }, declarations).name, value];
    } catch (error) {
      throw new UserError(`Refused: ${messageOf(error)}.`, { cause: error });
    }
  });
  const values = Object.fromEntries(pairs);
  if (Object.keys(values).length < pairs.length) throw new UserError('"set" gives one parameter twice.');
  return values;
}

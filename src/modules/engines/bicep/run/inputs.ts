import { UserError } from '../../../../domain/errors.js';
import type { Override } from '../../../../domain/findings/report.js';
import type { Json, JsonObject } from '../../../../domain/json.js';
import { secretsIn } from '../../../../domain/secrets/collect.js';
import type { SessionContext } from '../../../../ports/engine-session.js';
import { declaredName, readDeclarations, secureValues, typedOverride, typedValue } from '../parameter-types.js';
import { bicepSettings, isBicepParameters } from '../settings.js';
import type { Compiled, Compiler } from './compiler.js';
import { findSecureInputs, readParameterFile, withValues } from './parameters.js';
import { asConfigurationFailure, type BicepRoot } from './root.js';

/** What is sent to ARM, and the typed values that went into it. Raw. */
export interface Inputs {
  plain: Compiled;
  overridden: Compiled | undefined;
  permanent: JsonObject;
  overrides: Override[];
}

function attempt<T>(lead: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    return asConfigurationFailure(error, lead);
  }
}

function typedValues(given: JsonObject, template: JsonObject): JsonObject {
  const declarations = readDeclarations(template);
  const entries = Object.entries(given).map(([typed, value]): [string, Json] => {
    const name = declaredName(typed, declarations);
    return [name, typedValue(name, value, declarations)];
  });
  const twice = entries.find(([name], index) => entries.findIndex(([other]) => other === name) < index);
  if (twice) throw new UserError(`${twice[0]} is given twice`);
  return Object.fromEntries(entries);
}

/**
 * Compiles the template and its parameters. An override beats the configuration's value, which beats the parameter
 * file's. Each secure value is added to `secrets` as soon as it is known.
 */
export async function compileInputs(
  compiler: Compiler,
  { template: file, parameterFile }: BicepRoot,
  { checkout, environment, overrides: asked = [] }: SessionContext,
  secrets: string[],
): Promise<Inputs> {
  const { parameters } = bicepSettings.read(environment);
  // A parameter file is compiled with its template, but values have to be typed before that.
  const needsTypes = Object.keys(parameters).length + asked.length > 0;
  const template = needsTypes || !isBicepParameters(parameterFile) ? await compiler.build(file) : {};
  const permanent = attempt("In the configuration's parameters, ", () => typedValues(parameters, template));
  secrets.push(...secretsIn(secureValues(permanent, readDeclarations(template))));
  const overrides = asked.map((override) => ({
    ...override,
    ...attempt(`The override by ${override.actor} cannot be used: `, () =>
      typedOverride(override, readDeclarations(template)),
    ),
  }));

  const compile = async (values: JsonObject): Promise<Compiled> => {
    const compiled = isBicepParameters(parameterFile)
      ? await compiler.buildParameters(parameterFile, values)
      : { template, parameters: withValues(await fromJson(checkout, parameterFile), values) };
    secrets.push(...findSecureInputs(compiled));
    return compiled;
  };
  const changed = Object.fromEntries(overrides.map(({ name, value }) => [name, value]));
  const plain = await compile(permanent);
  return {
    plain,
    overridden: overrides.length ? await compile({ ...permanent, ...changed }) : undefined,
    permanent,
    overrides,
  };
}

const fromJson = async (checkout: string, file: string | undefined): Promise<JsonObject> =>
  file === undefined ? {} : readParameterFile(checkout, file);

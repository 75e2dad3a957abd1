import { literalOf, type Block, type Expression } from '../../../../../infra/hcl/editing/tree.js';
import type { Code } from './repository-code.js';
import type { Deployment } from './deployments.js';
import { assigned, evaluate, type Scope } from './evaluate.js';
import { fromJson, opaque, toJson, withOrigins, type Value } from './value.js';

function defaultOf(variable: Block, scope: Scope): Value {
  const written = variable.arguments.get('default')?.value;
  return written ? evaluate(written, scope) : opaque(`var.${variable.labels.join()}`);
}

function settingIn(file: Block | Expression<'object'>, name: string): Expression | undefined {
  if ('arguments' in file) return file.arguments.get(name)?.value;
  return file.entries.findLast(({ key }) => key.kind === 'literal' && key.value === name)?.value;
}

/** In the engine's order: the last file that sets it, else `TF_VAR_NAME`, else its default. */
export function rootVariable(variable: Block, { varFiles, env }: Deployment, code: Code, scope: Scope): Value {
  const [name = ''] = variable.labels;
  const files = varFiles.flatMap((path): (Block | Expression<'object'>)[] => {
    const { parsed, documents } = code.at(path) ?? {};
    return parsed ? [parsed.body] : documents?.json?.kind === 'object' ? [documents.json] : [];
  });
  const inEnvironment = env[`TF_VAR_${name}`];
  const setting = files.map((file) => settingIn(file, name)).findLast(Boolean);
  if (!setting && inEnvironment !== undefined) {
    const why = `It is set by TF_VAR_${name} in the environment's configuration, not in the repository.`;
    const value = /^\s*[[{]/.test(inEnvironment) ? opaque(inEnvironment) : fromJson(inEnvironment);
    return { ...value, computed: { at: variable, why } };
  }
  const value = setting ? evaluate(setting, scope) : defaultOf(variable, scope);
  const [last, current] = [files.at(-1), toJson(value)];
  // Where others share the default or an earlier file, the last file can set it for this environment alone.
  if (!last || settingIn(last, name) || current === undefined) return value;
  return withOrigins(value, { kind: 'unset', block: last, name, current });
}

/** A module's default is its promise to every caller, so the trail leads to the call and never to the default. */
export function moduleVariable(variable: Block, call: Block, callerScope: Scope, scope: Scope): Value {
  const [name = ''] = variable.labels;
  const argument = call.arguments.get(name)?.value;
  const given = argument && assigned(argument, callerScope);
  if (given && (given.data !== null || literalOf(variable, 'nullable') !== false)) return given;
  const current = toJson(defaultOf(variable, scope));
  if (current === undefined) return opaque(`var.${name}`);
  return { ...fromJson(current), origins: given?.origins ?? [{ kind: 'unset', block: call, name, current }] };
}

import { resolve } from 'node:path';
import { CheckFailure } from '../../../domain/errors.js';
import { textOf } from '../../../domain/estate/tracked.js';
import { field, isObject, keysOf, type Json } from '../../../domain/json.js';
import { listSome } from '../../../domain/text.js';
import { hclString } from '../../../infra/hcl/render.js';
import type { Terragrunt } from './terragrunt.js';

interface Mocked {
  name: string;
  path: string;
  mocks: Json;
  /** Terragrunt never reads the dependency's state. */
  isUnread: boolean;
  mocksApply: boolean;
  merge: string;
}

function mockedIn(rendered: Json, unit: string): Mocked[] {
  const blocks = field(rendered, 'dependency');
  return keysOf(blocks).flatMap((name) => {
    const setting = (key: string): Json => field(field(blocks, name), key) ?? null;
    const commands = [setting('mock_outputs_allowed_terraform_commands') ?? []].flat();
    const legacy = setting('mock_outputs_merge_with_state') === true ? 'shallow' : 'no_merge';
    const mocked = {
      name,
      path: resolve(unit, textOf(field(blocks, name), 'config_path')),
      mocks: setting('mock_outputs'),
      isUnread: setting('skip') === true || setting('enabled') === false,
      mocksApply: commands.length === 0 || commands.includes('apply'),
      merge: textOf(field(blocks, name), 'mock_outputs_merge_strategy_with_state') || legacy,
    };
    return keysOf(mocked.mocks).length ? [mocked] : [];
  });
}

function lacks(real: Json | undefined, mock: Json | undefined, isDeep: boolean): boolean {
  if (real === undefined) return true;
  return isDeep && isObject(mock) && keysOf(mock).some((key) => lacks(field(real, key), field(mock, key), true));
}

/** Whether the code may read that output. Code that takes `outputs` as a whole may read any output. */
function mayRead(code: string, dependency: string, output: string): boolean {
  const uses = [...code.matchAll(/\bdependency(?=[.[])(?:\.([\w-]+)(?:\.outputs\.([\w-]+))?)?/g)];
  return uses.some(([, name = dependency, key = output]) => name === dependency && key === output);
}

/** The dependencies' real outputs, by dependency name, read with no mocks. */
async function realOutputs(terragrunt: Terragrunt, mocked: Mocked[]): Promise<Json | undefined> {
  const blocks = mocked.map(
    ({ path }, index) => `dependency "d${index}" {\n  config_path = ${hclString(path)}\n  mock_outputs = {}\n}\n`,
  );
  const inputs = mocked.map(({ name }, index) => `${hclString(name)} = dependency.d${index}.outputs`);
  return field(await terragrunt.renderText(`${blocks.join('')}inputs = { ${inputs.join(', ')} }\n`), 'inputs');
}

/**
 * Throws if a mock stood in for a dependency's real output, because an apply would then make another plan. Returns a
 * warning for each dependency that is always mocked. `code` is the text of the unit and its includes.
 */
export async function refuseMocks(
  terragrunt: Terragrunt,
  rendered: Json,
  unit: string,
  code: string,
): Promise<string[]> {
  const mocked = mockedIn(rendered, unit);
  const hasEmpty = (await terragrunt.outputs()).some((outputs) => Object.keys(outputs).length === 0);
  const doubtful = mocked.filter(({ isUnread, merge }) => !isUnread && (hasEmpty || merge !== 'no_merge'));
  const real = doubtful.length ? await realOutputs(terragrunt, doubtful) : {};
  const standIns = [
    ...mocked.filter(({ isUnread, mocksApply }) => isUnread && !mocksApply).map(({ name }) => `dependency.${name}`),
    ...doubtful.flatMap(({ name, mocks, merge }) => {
      const own = field(real, name);
      if (keysOf(own).length === 0) return [`dependency.${name}`];
      return keysOf(merge === 'no_merge' ? {} : mocks)
        .filter((key) => lacks(field(own, key), field(mocks, key), merge !== 'shallow') && mayRead(code, name, key))
        .map((key) => `dependency.${name}.outputs.${key}`);
    }),
  ];
  if (standIns.length || hasEmpty) {
    const what = listSome(standIns) || 'a dependency that has no outputs';
    const message = `mock_outputs would stand in for ${what}, so the plan would prove nothing. Apply that unit first.`;
    throw new CheckFailure('configuration', message);
  }
  return mocked
    .filter(({ isUnread }) => isUnread)
    .map(({ name }) => `dependency.${name} is never read, so its mock_outputs are planned, as they are applied.`);
}

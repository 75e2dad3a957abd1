import { createHash } from 'node:crypto';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, isObject, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { COMPUTED_NAME } from '../rules/comparison.js';
import type { Compiled } from './compiler.js';

const USE = /\b(parameters|variables)\('([^']+)'\)/g;

const templateOf = (deployment: Json): Json | undefined => field(field(deployment, 'properties'), 'template');

function resourcesIn(template: Json | undefined): Json[] {
  const resources = field(template, 'resources') ?? [];
  return isObject(resources) ? Object.values(resources) : [resources].flat();
}

const isDeployment = (resource: Json): boolean =>
  textOf(resource, 'type').toLowerCase() === 'microsoft.resources/deployments';

/** A nested deployment without its template, whose expressions belong to another scope. */
function callOf(deployment: Json): Json {
  const properties = field(deployment, 'properties');
  return isObject(deployment) && isObject(properties)
    ? { ...deployment, properties: { ...properties, template: null } }
    : deployment;
}

/** A part of a template, with all that its expressions read. `given` does the same for a parameter's value. */
function withUses(part: Json, template: Json | undefined, given: (name: string) => Json): Json {
  const found = new Map<string, Json>([['', part]]);
  const variables = field(template, 'variables');
  for (const value of found.values()) {
    for (const [use, kind = '', name = ''] of JSON.stringify(value).matchAll(USE)) {
      // A variable that is made by a loop is under "copy".
      const own = field(field(template, kind), name) ?? field(variables, 'copy') ?? null;
      if (!found.has(use)) found.set(use, own);
    }
  }
  const parameters = [...found.keys()].flatMap((use) => /^parameters\('(.*)'\)$/.exec(use)?.[1] ?? []);
  const readsOutputs = /\breferences?\(/.test(JSON.stringify([...found.values()]));
  const outputs = readsOutputs
    ? resourcesIn(template).map((resource) => field(templateOf(resource), 'outputs') ?? [])
    : [];
  return [[...found.values()], parameters.map(given), outputs.flat(), field(template, 'functions') ?? null];
}

/** In lower case, with `*` for each part that is worked out. */
function patternOf(name: string): string {
  const text = name.startsWith('[') ? /^\[format\('([^'{]*(?:\{\d+\}[^'{]*)+)', .*\)\]$/s.exec(name)?.[1] : name;
  return text?.replace(/(?:\{\d+\})+/g, COMPUTED_NAME).toLowerCase() ?? COMPUTED_NAME;
}

function deploymentsIn(template: Json | undefined, given: (name: string) => Json): { name: string; inputs: Json }[] {
  return resourcesIn(template)
    .filter(isDeployment)
    .flatMap((deployment) => {
      const passed = field(field(deployment, 'properties'), 'parameters');
      const name = textOf(deployment, 'name');
      return [
        {
          name: patternOf(name),
          inputs: [templateOf(deployment) ?? null, withUses(callOf(deployment), template, given)],
        },
        ...deploymentsIn(templateOf(deployment), (inner) => withUses(field(passed, inner) ?? null, template, given)),
      ];
    });
}

/**
 * A digest of the inputs of each nested deployment. What-if says nothing about a module that it skips, so only these
 * digests tell whether a commit has changed such a module.
 */
export function nestedDigests({ template, parameters }: Compiled): Record<string, string> {
  const digest = (json: unknown): string => createHash('sha256').update(JSON.stringify(json)).digest('hex');
  const all = deploymentsIn(template, (name) => field(parameters, name) ?? null);
  // A deployment whose whole name is worked out may be the one that a pattern matches.
  const unnamed = all.filter(({ name }) => name === COMPUTED_NAME);
  const named = [...groupBy(all, ({ name }) => name)].map(
    ([name, same]) => [name, digest(name.includes(COMPUTED_NAME) ? [same, unnamed] : same)] as const,
  );
  return { [COMPUTED_NAME]: digest([template, parameters]), ...Object.fromEntries(named) };
}

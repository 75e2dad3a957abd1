import { isDeepStrictEqual } from 'node:util';
import type { EngineSession } from '../../../src/ports/engine-session.js';
import { ModelledSession } from '../modelled/session.js';
import type { World } from '../world/world.js';

const sorted = <T extends { address: string }>(list: T[]): T[] =>
  list.toSorted((a, b) => (a.address < b.address ? -1 : 1));

/** The ids of `terraform_data` are random, and the model's are not. */
const GENERATED_ID = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\bmarker\d+-\d+\b/g;

function comparable(value: unknown): unknown {
  const plain = (_: string, part: unknown): unknown => (part instanceof Map ? Object.fromEntries(part) : part);
  return JSON.parse(JSON.stringify(value ?? null, plain).replace(GENERATED_ID, 'an id'));
}

export function disagreement(what: string, real: unknown, modelled: unknown): string[] {
  const fromReal = comparable(real);
  const fromModel = comparable(modelled);
  if (isDeepStrictEqual(fromReal, fromModel)) return [];
  return [
    `Terraform and the model differ in ${what}:\n    ${JSON.stringify(fromReal)}\n    ${JSON.stringify(fromModel)}`,
  ];
}

type Compared = 'prepare' | 'plan' | 'show' | 'tracked' | 'refreshedState' | 'statePoint';
type Answer<Name extends Compared> = Awaited<ReturnType<ModelledSession[Name]>>;

/** What must be the same in each answer of the two sessions. */
const ESSENCE: { [Name in Compared]: (answer: Answer<Name>) => Record<string, unknown> } = {
  prepare: ({ forgotten, ignoredChanges, modules, paths }) => ({
    forgotten: forgotten.toSorted(),
    modules,
    paths,
    ignoredChanges: sorted(ignoredChanges).map((entry) => ({ ...entry, file: '', line: 0 })),
  }),
  plan: (outcome) => ({ ...outcome }),
  show: ({ plan: { resources, drift, configuration, relevantResources, partialBecause } }) => ({
    resources: sorted(resources),
    drift: sorted(drift),
    configuration,
    partialBecause,
    relevantResources: [...new Set(relevantResources)].sort(),
  }),
  tracked: (resources) => ({
    resources: sorted(resources).map((resource) => ({
      ...resource,
      arguments: resource.arguments?.toSorted(),
      certain: undefined,
    })),
  }),
  // A state file writes the values of terraform_data with their types.
  refreshedState: (state) => ({
    resources: sorted(state.resources).map((resource) =>
      resource.type === 'terraform_data' ? resource.address : resource,
    ),
  }),
  statePoint: (point) => ({ backend: point.backend, hasLineage: Boolean(point.lineage) }),
};

/** Has the modelled session answer each call too, and tells `report` where its answer is another. */
export function heldToModel(real: EngineSession, world: World, report: (problems: string[]) => void): EngineSession {
  const model = new ModelledSession(world);
  for (const name of Object.keys(ESSENCE) as Compared[]) {
    type Method = (...args: unknown[]) => Promise<never>;
    const own = (real[name] as Method).bind(real);
    const modelled = (model[name] as Method).bind(model);
    const compared = async (...args: unknown[]): Promise<never> => {
      const answer = await own(...args);
      const fromReal = ESSENCE[name](answer);
      const fromModel = ESSENCE[name](await modelled(...args));
      report(Object.keys(fromReal).flatMap((key) => disagreement(`${key} of ${name}`, fromReal[key], fromModel[key])));
      return answer;
    };
    real[name] = compared;
  }
  return real;
}

import { combineRules } from '../../domain/cloud-rules.js';
import { UserError } from '../../domain/errors.js';
import { matchesPattern } from '../../domain/globs.js';
import { unique } from '../../domain/lists.js';
import type { PriceCache, PriceList } from '../../domain/price/price-list.js';
import type { SavedLogFormat } from '../../infra/files/saved-log.js';
import { childEnvironment, ENGINE_SETTINGS, type Variables } from '../../infra/process/environment.js';
import { OWN_TURNS } from '../../infra/store/limits/turns.js';
import type { Cloud, CloudModule, PriceRequest, SavedInventory } from '../../ports/cloud.js';
import type { Environment } from '../../ports/environment.js';
import type { LogIndex } from '../../ports/log-index.js';
import type { NamedQueue } from '../../ports/event-queue.js';
import { aws } from './aws/index.js';
import { azure } from './azure/index.js';
import { common } from './common/index.js';
import { google } from './google/index.js';
import { kubernetes } from './kubernetes/index.js';

const MODULES: CloudModule[] = [
  aws,
  azure,
  google,
  kubernetes,
  // It is last, so that a cloud's own row is found before a shared one.
  common,
];

export const CLOUDS = MODULES.map((cloud) => ({ schema: {}, ...cloud }));

export const CLOUD_RULES = combineRules(CLOUDS.map(({ rules }) => rules));

const CLOUD_VARIABLES = CLOUDS.flatMap(({ variables }) => variables ?? []);

/** The patterns of the worker's variables that every plan inherits. */
export const INHERITED_BY_PLANS = [...ENGINE_SETTINGS, ...CLOUDS.flatMap((cloud) => cloud.inheritedVariables ?? [])];

export function hasOwnIdentity({ identity }: Environment): boolean {
  return CLOUDS.some(({ id }) => id in identity);
}

/** Whether a variable carries or selects a cloud's credential. */
export function signsIn(name: string): boolean {
  const patterns = CLOUD_VARIABLES.flatMap(({ credentials, fallbacksOff }) => [
    ...credentials,
    ...Object.keys(fallbacksOff),
  ]);
  return patterns.some((pattern) => matchesPattern(pattern, name));
}

/** The variables of a plan. An environment with an identity of its own gets none of the worker's credentials. */
export function planVariables(environment: Environment, parent: NodeJS.ProcessEnv): Variables {
  const { passEnv, env } = environment;
  const isolated = hasOwnIdentity(environment) ? CLOUD_VARIABLES : [];
  const withheld = isolated.flatMap(({ credentials }) => credentials);
  const inherited = Object.entries(parent).filter(
    ([name]) =>
      !environment.secretVariables.includes(name) && !withheld.some((pattern) => matchesPattern(pattern, name)),
  );
  const own = [
    ...isolated.map(({ fallbacksOff }) => fallbacksOff),
    ...CLOUD_VARIABLES.map((cloud) => cloud.of(environment, parent)),
  ];
  return childEnvironment(Object.fromEntries(inherited), [...INHERITED_BY_PLANS, ...passEnv], {
    CHECKPOINT_DISABLE: '1',
    ...Object.fromEntries(own.flatMap((variables) => Object.entries(variables))),
    ...env,
    TF_IN_AUTOMATION: '1',
  });
}

/** Call this before starting a program with a plan's variables. It throws a `CheckFailure` if a token cannot be had. */
export async function keepSignInFresh(variables: Variables): Promise<void> {
  for (const cloud of CLOUD_VARIABLES) await cloud.keepFresh?.(variables);
}

/** Gives every cloud that can be called, signed in as the environment's plan is. Opening a cloud calls nothing. */
export type CloudOpener = (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Cloud[];

/**
 * Loads the clouds' SDKs, so only a command that calls a cloud should use it. Only a worker has `logs`. Without it, a
 * cloud reads its audit log through its API.
 */
export async function loadClouds(turns = OWN_TURNS, logs?: LogIndex): Promise<CloudOpener> {
  const factories = await Promise.all(CLOUDS.flatMap((cloud) => cloud.load?.(turns, logs) ?? []));
  return (environment, parentEnv) => {
    const variables = planVariables(environment, parentEnv);
    return factories.map((open) => open(environment, variables, hasOwnIdentity(environment)));
  };
}

/** What a check of a root with these providers leaves out, because a cloud's module has rules and cannot call it. */
export function notCheckedIn(providers: string[]): string[] {
  return CLOUDS.filter((cloud) => !cloud.load)
    .flatMap((cloud) => providers.filter((name) => cloud.providers?.includes(name)))
    .map(
      (name) => `the identity that the ${name} provider plans with, and what was added beside its declared resources`,
    );
}

export function eventQueuesOf(environment: Environment): NamedQueue[] {
  return CLOUDS.flatMap((cloud) => cloud.eventQueues?.(environment) ?? []);
}

export function loadSavedLogFormats(): Promise<SavedLogFormat[]> {
  return Promise.all(CLOUDS.flatMap((cloud) => cloud.loadSavedLog?.() ?? []));
}

/** Reads the file as the first cloud's whose format it has. If it has none, every cloud's objection is reported. */
export async function readSavedInventory(path: string): Promise<SavedInventory> {
  const objections: string[] = [];
  for (const cloud of CLOUDS) {
    try {
      if (cloud.readSavedInventory) return await cloud.readSavedInventory(path);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      objections.push(error.message);
    }
  }
  throw new UserError(unique(objections).join(' '));
}

const NO_CACHE: PriceCache = { read: () => Promise.resolve(undefined), write: () => Promise.resolve() };

/** The price lists for a command that has no configuration and no store. */
export async function loadPriceLists(request: Omit<PriceRequest, 'cache'>): Promise<PriceList[]> {
  const lists = await Promise.all(
    CLOUDS.flatMap((cloud) => cloud.loadPriceList?.({ ...request, cache: NO_CACHE }) ?? []),
  );
  return lists.filter((list) => list !== undefined);
}

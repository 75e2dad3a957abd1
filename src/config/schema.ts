import { z } from 'zod';
import { isNeverPassed } from '../infra/process/environment.js';
import { cloudLocationOf, isUrl, STORE_FORMS } from '../infra/store/location.js';
import type { Json } from '../domain/json.js';
import { DAY, HOUR, SECOND } from '../domain/time.js';
import type { WorkingWeek } from '../domain/triage/owners.js';
import { ConsoleSettings, Roles } from './console.js';
import { NotifySettings } from './notify.js';
import { BICEP_KEYS, ENGINE_NAMES, roleArn, TERRAFORM_KEYS, TERRAGRUNT_KEYS } from './engines.js';
import * as value from './values.js';

const { duration, listOf, oneLine, section, text, tokenVariable, webUrl } = value;

const Principals = z.strictObject({ pipeline: listOf(oneLine), service: listOf(oneLine), person: listOf(oneLine) });

const guid = text.toLowerCase().pipe(z.guid('must be a GUID'));

const AzureSettings = z.strictObject({
  cloud: text
    .toLowerCase()
    .pipe(z.enum(['public', 'usgovernment', 'china'], 'must be public, usgovernment or china'))
    .optional(),
  subscriptionId: guid.optional(),
});

const Identity = z.strictObject({
  aws: z.strictObject({ roleArn, tokenFile: text.optional() }).optional(),
  azure: z.strictObject({ tenantId: guid, clientId: guid, tokenFile: text.optional() }).optional(),
  waiver: oneLine
    .refine((reason) => !value.flag.safeParse(reason).success, 'must be the reason, in words; every report shows it')
    .optional(),
});

const GitHubSettings = z.strictObject({
  repository: text.regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/NAME'),
  tokenEnv: tokenVariable.default('GITHUB_TOKEN'),
  apiUrl: webUrl.default('https://api.github.com'),
});
export type GitHubSettings = z.output<typeof GitHubSettings>;

const variableName = (pattern: RegExp): z.ZodString =>
  z
    .string()
    .regex(pattern, 'must be the name of an environment variable')
    .refine((name) => !isNeverPassed(name), 'is never passed to the engine');

export const EnvironmentSettings = z.strictObject({
  engine: text.toLowerCase().pipe(z.enum(ENGINE_NAMES, `must be one of ${ENGINE_NAMES.join(', ')}`)),
  repo: value.repository,
  schedule: value.cadence,
  owner: oneLine,
  directory: value.pathInRepository.default('.'),
  branch: text.regex(/^[^\s:~^*?[\\-][^\s:~^*?[\\]*$/, 'must be the name of a branch').optional(),
  repoTokenEnv: tokenVariable.optional(),
  github: GitHubSettings.optional(),
  notify: section(NotifySettings),
  pushFixes: value.flag.default(false),
  branchPoll: duration('1m', DAY, SECOND),
  production: value.flag.optional(),
  version: value.exactVersion.optional(),
  binary: text.optional(),
  env: section(z.record(variableName(/^[A-Za-z_][\w-]*$/), z.string())),
  passEnv: listOf(variableName(/^[A-Za-z_][\w*]*$/)),
  timeZone: value.canonicalTimeZone.default('UTC'),
  jitter: duration('1m', DAY),
  paused: value.flag.default(false),
  taskQueue: oneLine.optional(),
  timeout: duration('1h', 12 * HOUR, SECOND),
  quietPeriod: duration('10m', DAY),
  applyGrace: duration('2h', 30 * DAY),
  logDelay: duration('20m', DAY),
  lookback: duration('7d', 89 * DAY, HOUR),
  failureLimit: value.wholeNumber(1, 100).default(2),
  requireTriage: value.flag.optional(),
  ownerRules: listOf(z.strictObject({ address: text, owner: oneLine })),
  principals: section(Principals),
  azure: section(AzureSettings),
  identity: section(Identity),
  watch: value.flag.default(true),
  access: section(Roles),
  ...TERRAFORM_KEYS,
  ...TERRAGRUNT_KEYS,
  ...BICEP_KEYS,
});

const Owner = z
  .strictObject({
    timeZone: value.timeZone.default('UTC'),
    hours: value.closingTime.optional(),
    days: listOf(value.weekday),
    github: listOf(text.regex(/^@?[\w-]+$/, "must be a person's GitHub login; a team cannot be assigned")),
  })
  .transform(({ timeZone, hours, days, github }): WorkingWeek & { github: string[] } => {
    const usual = hours ? [1, 2, 3, 4, 5] : [1, 2, 3, 4, 5, 6, 7];
    return { timeZone, closesAt: hours, days: days.length ? days : usual, github };
  });

/** Settings as they were written. They are read once they are merged with the defaults. */
const written = section(z.record(z.string(), z.custom<Json>()));

/** What only a block with a glob takes. */
export const GlobSettings = z.strictObject({
  exclude: listOf(value.pathInRepository),
  settingsFor: section(z.record(z.string(), written)),
});

export const ConfigFile = z.strictObject({
  environments: z.preprocess((given) => (given === '' ? {} : given), z.record(z.string(), written)),
  defaults: written,
  globInterval: duration('1m', DAY, SECOND),
  owners: section(z.record(z.string(), section(Owner))),
  principals: section(Principals),
  store: text.refine((store) => !isUrl(store) || cloudLocationOf(store), STORE_FORMS).optional(),
  encryptPlans: value.flag.default(false),
  retention: section(
    z.strictObject({ plans: value.period('90d'), checks: value.period('forever'), caches: value.period('14d') }),
  ),
  taskQueue: oneLine.default('driftwarden'),
  concurrency: value.wholeNumber(1, 64).default(2),
  accountConcurrency: value.wholeNumber(1, 64).default(4),
  watchInterval: duration('2m', HOUR).refine((every) => every === 0 || every >= SECOND, 'must be 0, or 1s or more'),
  console: section(ConsoleSettings),
  prices: section(
    z.strictObject({
      enabled: value.flag.default(true),
      azureUrl: webUrl.default('https://prices.azure.com/api/retail/prices'),
    }),
  ),
});

export interface Environment extends z.output<typeof EnvironmentSettings> {
  name: string;
  production: boolean;
  /** The variables that hold the secrets of any environment's channels. No plan is given them. */
  channelSecrets?: string[];
  requireTriage: boolean;
}

/** A block whose directory is a glob, and what came of it. */
export interface Glob {
  key: string;
  /** The block's settings. Its `directory` is the glob. */
  source: Environment;
  /** Those of its environments, whichever it comes to have. */
  taskQueues: string[];
  /** False until a worker or `doctor` has read its repository. */
  isExpanded: boolean;
  /** Why it gives no environment, or none for a root that it matches. */
  problems: string[];
}

/** The configuration, valid, with every path absolute. */
export interface Config extends Omit<z.output<typeof ConfigFile>, 'environments' | 'defaults' | 'owners' | 'store'> {
  file: string;
  dataFolder: string;
  store: string;
  environments: Map<string, Environment>;
  globs: Glob[];
  /** By name in lower case. */
  owners: Map<string, z.output<typeof Owner>>;
}

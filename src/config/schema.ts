import { z } from 'zod';
import { LONGEST_LOOK_BACK } from '../domain/attribution/audit-log.js';
import type { Json } from '../domain/json.js';
import { RISK_LEVELS } from '../domain/risk/effect.js';
import { DAY, HOUR, SECOND } from '../domain/time.js';
import type { WorkingWeek } from '../domain/triage/owners.js';
import { whyNotSecretCommand } from '../infra/process/allowlist.js';
import { isNeverPassed } from '../infra/process/environment.js';
import * as value from '../infra/settings/values.js';
import type { Fleet } from '../ports/environment.js';
import { ConsoleSettings, Roles } from './console.js';
import { ENGINE_NAMES, moduleKeys } from './modules.js';
import { isUrl, parseCloudLocation, STORE_FORMS } from './store.js';

const { duration, listOf, oneLine, section, text, tokenVariable } = value;

const Principals = z.strictObject({ pipeline: listOf(oneLine), service: listOf(oneLine), person: listOf(oneLine) });

const Identity = z.strictObject({
  ...moduleKeys('identity'),
  waiver: oneLine
    .refine((reason) => !value.flag.safeParse(reason).success, 'must be the reason, in words; every report shows it')
    .optional(),
});

const Scope = z.strictObject({
  ...moduleKeys('scope'),
  names: listOf(oneLine),
  exclude: listOf(oneLine),
  minAge: duration('30m', 7 * DAY),
});

const variableName = (pattern: RegExp): z.ZodString =>
  z
    .string()
    .regex(pattern, 'must be the name of an environment variable')
    .refine((name) => !isNeverPassed(name), 'is never passed to the engine');

const passedVariables = listOf(variableName(/^[A-Za-z_][\w*]*$/));

const SecretCommand = z.strictObject({
  command: z
    .array(z.string(), 'must be a list: the program, then each argument. No shell splits it')
    .superRefine((command, context) => {
      const problem = whyNotSecretCommand(command);
      if (problem) context.addIssue(problem);
    }),
  input: text.optional(),
  prefix: text.regex(/^[A-Za-z_]\w*$/, 'must be the start of the name of a variable').optional(),
  passEnv: passedVariables,
  timeout: duration('1m', HOUR, SECOND),
});

const Digest = z.strictObject({ at: value.timeOfDay.prefault('09:00'), timeZone: value.timeZone.optional() });

const routeKeys = {
  ...moduleKeys('notify'),
  minRisk: text
    .toLowerCase()
    .pipe(z.enum(RISK_LEVELS, `must be one of ${RISK_LEVELS.join(', ')}`))
    .optional(),
  digest: value.toggledSection(Digest).optional(),
};

const Route = z
  .strictObject({ ...routeKeys, owners: listOf(oneLine) })
  .refine((route) => Object.keys(moduleKeys('notify')).some((id) => id in route), 'must name a channel, such as slack');

const routeName = z.string().regex(/^[a-z\d][a-z\d_-]{0,39}$/, 'must be up to 40 small letters, digits and dashes');

const Notify = z.strictObject({
  ...routeKeys,
  routes: z.record(routeName, value.toggledSection(Route)).optional(),
  groupFor: duration('5m', HOUR),
});

export const EnvironmentSettings = z.strictObject({
  engine: text.toLowerCase().pipe(z.enum(ENGINE_NAMES, `must be one of ${ENGINE_NAMES.join(', ')}`)),
  repo: value.repository,
  schedule: value.cadence,
  owner: oneLine,
  directory: value.pathInRepository.default('.'),
  branch: text.regex(/^[^\s:~^*?[\\-][^\s:~^*?[\\]*$/, 'must be the name of a branch').optional(),
  repoTokenEnv: tokenVariable.optional(),
  notify: section(Notify),
  pushFixes: value.flag.default(false),
  branchPoll: duration('1m', DAY, SECOND),
  production: value.flag.optional(),
  version: value.exactVersion.optional(),
  binary: text.optional(),
  env: section(z.record(variableName(/^[A-Za-z_][\w-]*$/), z.string())),
  passEnv: passedVariables,
  secrets: value.oneOrMany(SecretCommand).optional(),
  timeZone: value.canonicalTimeZone.default('UTC'),
  jitter: duration('1m', DAY),
  paused: value.flag.default(false),
  taskQueue: oneLine.optional(),
  timeout: duration('1h', 12 * HOUR, SECOND),
  quietPeriod: duration('10m', DAY),
  applyGrace: duration('2h', 30 * DAY),
  logDelay: duration('20m', DAY),
  lookback: duration('7d', LONGEST_LOOK_BACK, HOUR),
  failureLimit: value.wholeNumber(1, 100).default(2),
  requireTriage: value.flag.optional(),
  ownerRules: listOf(z.strictObject({ address: text, owner: oneLine })),
  due: section(
    z.strictObject({
      high: value.allowance('today'),
      medium: value.allowance('today'),
      none: value.allowance('5 working days'),
    }),
  ),
  principals: section(Principals),
  scope: section(Scope),
  identity: section(Identity),
  watch: value.flag.default(true),
  access: section(Roles),
  ...moduleKeys('environment'),
});

const Owner = z
  .strictObject({
    timeZone: value.timeZone.default('UTC'),
    hours: value.closingTime.optional(),
    days: listOf(value.weekday),
    ...moduleKeys('owner'),
  })
  .transform(({ timeZone, hours, days, ...logins }): WorkingWeek => {
    const usual = hours ? [1, 2, 3, 4, 5] : [1, 2, 3, 4, 5, 6, 7];
    return { timeZone, closesAt: hours, days: days.length ? days : usual, ...logins };
  });

/** Settings as they were typed. They are parsed only after they have been merged with the defaults. */
const written = section(z.record(z.string(), z.custom<Json>()));

/** The keys that only a block whose directory is a glob may have. */
export const GlobSettings = z.strictObject({
  exclude: listOf(value.pathInRepository),
  variants: value.flag.default(false),
  settingsFor: section(z.record(z.string(), written)),
});

export const ConfigFile = z.strictObject({
  environments: z.preprocess((given) => (given === '' ? {} : given), z.record(z.string(), written)),
  defaults: written,
  globInterval: duration('1m', DAY, SECOND),
  owners: section(z.record(z.string(), section(Owner))),
  principals: section(Principals),
  store: text.refine((store) => !isUrl(store) || parseCloudLocation(store), STORE_FORMS).optional(),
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
      ...moduleKeys('prices'),
    }),
  ),
});

/** The validated configuration, with every path absolute. */
export interface Config
  extends Fleet, Omit<z.output<typeof ConfigFile>, 'environments' | 'defaults' | 'owners' | 'store'> {
  file: string;
  dataFolder: string;
  store: string;
  /** The key is the owner's name in lower case. */
  owners: Map<string, z.output<typeof Owner>>;
}

import { createRequire } from 'node:module';
import { posix } from 'node:path';
import type * as Croner from 'croner';
import type * as Luxon from 'luxon';
import { z } from 'zod';
import { DAY, formatDuration, parseDuration, SECOND } from '../../domain/time.js';
import type { Allowance } from '../../domain/triage/owners.js';
import type { Cadence } from '../../ports/environment.js';

// Loaded on first use: every module's descriptor imports this file, and `inspect` must start quickly.
const croner = (): typeof Croner => createRequire(import.meta.url)('croner') as typeof Croner;
const luxon = (): typeof Luxon => createRequire(import.meta.url)('luxon') as typeof Luxon;

// These parse the values of a YAML file that is read with every scalar as text, so that 1.10 and 0123 stay as they were typed.

export const text = z.string().trim().min(1, 'must not be empty');

export const oneLine = text.max(256, 'must be at most 256 characters').regex(/^\P{Cc}*$/u, 'must be one line');

export const exactVersion = text
  .regex(/^v?\d+\.\d+\.\d+(?:-[\w.]+)?$/, 'must be an exact version, such as 1.15.5')
  .transform((version) => version.replace(/^v/, ''));

export const flag = z.stringbool({ error: 'must be true or false' });

export function wholeNumber(least: number, most: number): z.ZodType<number, string> {
  const fits = (value: string): boolean => /^\d+$/.test(value) && Number(value) >= least && Number(value) <= most;
  return z.string().refine(fits, `must be a whole number from ${least} to ${most}`).transform(Number);
}

/** A list of one value may be written without the brackets. */
export function oneOrMany<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => (value === '' ? [] : typeof value === 'string' ? [value] : value), z.array(item));
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return oneOrMany(item).default([]);
}

/** A key with nothing under it is an empty section. */
export function section<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => (value === '' || value === undefined ? {} : value), schema).prefault({});
}

/** A section that is off when it is missing or `false`, and has its defaults when it is `true` or empty. */
export function toggledSection<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  const expand = (given: unknown): unknown => {
    const isOn = given === '' ? true : flag.safeParse(given).data;
    return isOn === undefined ? given : isOn ? {} : undefined;
  };
  return z.preprocess(expand, schema.optional());
}

export function duration(fallback: string, most: number, least = 0): z.ZodType<number> {
  return z
    .string()
    .transform((value, context) => {
      const milliseconds = parseDuration(value);
      if (milliseconds === undefined) context.addIssue('must be a duration with a unit, such as 90s, 15m, 2h or 7d');
      else if (milliseconds < least || milliseconds > most)
        context.addIssue(`must be from ${formatDuration(least)} to ${formatDuration(most)}`);
      return milliseconds ?? z.NEVER;
    })
    .prefault(fallback);
}

/** How long something is kept. It is at least a day, so that nothing is deleted while a step is still using it. */
export function period(fallback: string): z.ZodType<number> {
  return text
    .transform((value, context) => {
      const milliseconds = value.toLowerCase() === 'forever' ? Infinity : parseDuration(value);
      if (milliseconds !== undefined && milliseconds >= DAY) return milliseconds;
      context.addIssue('must be forever, or a day or more, such as 30d');
      return z.NEVER;
    })
    .prefault(fallback);
}

export function allowance(fallback: string): z.ZodType<Allowance> {
  return text
    .transform((value, context): Allowance => {
      const days = /^today$/i.test(value) ? '0' : /^(\d\d?) +working +days?$/i.exec(value)?.[1];
      if (days) return { workingDays: Number(days) };
      const within = parseDuration(value);
      if (within && within <= 90 * DAY) return { within };
      context.addIssue('must be today, a number of working days such as "3 working days", or up to 90d, such as 4h');
      return z.NEVER;
    })
    .prefault(fallback);
}

export const timeZone = text.refine(
  (zone) => luxon().IANAZone.isValidZone(zone),
  'must be a time zone, such as Europe/Berlin or UTC',
);

/** Temporal looks a zone up by its exact name. */
export const canonicalTimeZone = timeZone.transform(
  (zone) => new Intl.DateTimeFormat('en', { timeZone: zone }).resolvedOptions().timeZone,
);

function cronProblem(cron: string): string | undefined {
  const shape = 'must be five cron fields such as "17 7 * * *", @hourly, @daily, @weekly, @monthly, or "@every 30m"';
  if (/^@(?:hourly|daily|weekly|monthly)$/.test(cron)) return undefined;
  if (cron.split(' ').length !== 5 || !/^(?:[\d*,/ -]|[a-z]{3})+$/.test(cron)) return shape;
  const { Cron } = croner();
  try {
    return new Cron(cron, { domAndDow: true }).nextRun() ? undefined : 'never comes round';
  } catch (error) {
    return `${shape} (${(error as Error).message.replace('CronPattern: ', '')})`;
  }
}

export const cadence = text.transform((value, context): Cadence => {
  const cron = value.toLowerCase().replace(/\s+/g, ' ');
  const every = cron.startsWith('@every ') ? parseDuration(cron.slice('@every '.length)) : undefined;
  if (every !== undefined && every >= SECOND) return { every };
  const problem = cronProblem(cron);
  if (problem) context.addIssue(problem);
  return { cron };
});

const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];

export const weekday = text.transform((value, context) => {
  const index = WEEKDAYS.findIndex((day) => value.length >= 3 && day.startsWith(value.toLowerCase()));
  if (index < 0) context.addIssue('must be a day of the week, such as mon');
  return index + 1;
});

export const closingTime = text.transform((value, context) => {
  const [, opens = '', hour = '', minute = ''] = /^(\d\d?):[0-5]\d\s*[-–]\s*(\d\d?):([0-5]\d)$/.exec(value) ?? [];
  if (!opens || Number(opens) > 23 || Number(hour) * 60 + Number(minute) > 24 * 60)
    context.addIssue('must be like 09:00-17:00');
  return { hour: Number(hour), minute: Number(minute) };
});

export const timeOfDay = text
  .regex(/^(?:[01]?\d|2[0-3]):[0-5]\d$/, 'must be a time of day, such as 09:00')
  .transform((value) => ({ hour: Number(value.slice(0, -3)), minute: Number(value.slice(-2)) }));

export const pathInRepository = text
  .transform((path) => posix.normalize(path.replaceAll('\\', '/')).replace(/(.)\/$/, '$1'))
  .refine((path) => !/^(?:\/|\.\.(?:\/|$))/.test(path), 'must be a path inside the repository');

export const repository = text
  .refine((repo) => !repo.startsWith('-') && !/^\w+::/.test(repo), 'must be a git URL or a path')
  .refine(
    (repo) => !/^https?:\/\/(?:[^/@]*:[^/@]*|(?:gh[a-z]_|github_pat_|glpat-)[^/@]*)@/i.test(repo),
    'must not hold a password or token; name its variable in repoTokenEnv',
  );

/** The name of the variable that holds a secret. `what` is what somebody might paste there by mistake. */
export function secretVariable(what: string): z.ZodString {
  return text.regex(/^[A-Z_][A-Z\d_]*$/, `must be the name of an environment variable in capitals, not the ${what}`);
}

export const tokenVariable = secretVariable('token');

export const guid = text.toLowerCase().pipe(z.guid('must be a GUID'));

export const webUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });

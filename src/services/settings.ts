import type { Config } from '../config/schema.js';
import { CheckFailure } from '../domain/errors.js';
import type { Override, Report } from '../domain/findings/report.js';
import { instant, type Instant } from '../domain/time.js';
import { dueTime } from '../domain/triage/due-time.js';
import { EVERY_DAY, type Allowance } from '../domain/triage/owners.js';
import { engineNamed } from '../modules/engines/index.js';
import type { Environment } from '../ports/environment.js';

export function environmentIn(config: Config, name: string): Environment {
  const environment = config.environments.get(name);
  if (environment) return environment;
  throw new CheckFailure('unconfigured', `The worker's configuration has no environment "${name}".`);
}

export function dueFor(config: Config, owner: string, allowance?: Allowance): Instant {
  return dueTime(instant(Date.now()), config.owners.get(owner.toLowerCase()) ?? EVERY_DAY, allowance);
}

/** The parameters without their values, for a check that ends before the template has said which of them are secure. */
export function unreadParameters(environment: Environment | undefined, overrides: Override[] = []): Partial<Report> {
  const configured = environment && engineNamed(environment.engine).parameters?.configured(environment);
  if (!configured) return {};
  return { parameters: Object.keys(configured).map((name) => ({ name, value: '(not read)' })), overrides };
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { NOISE_FILE, readNoiseRules } from '../../infra/settings/noise-file.js';
import { CheckFailure, UserError } from '../../domain/errors.js';
import { Muter } from '../../domain/noise/rules.js';
import type { Instant } from '../../domain/time.js';

/** The rules beside a root's code, as of the commit that is planned. */
export async function muterOf(checkout: string, directory: string, now: Instant): Promise<Muter | undefined> {
  const name = join(directory, NOISE_FILE);
  if (!existsSync(join(checkout, name))) return undefined;
  const rules = await readNoiseRules(join(checkout, name), CLOUD_RULES, name).catch((error: unknown) => {
    throw error instanceof UserError ? new CheckFailure('configuration', error.message) : error;
  });
  return new Muter(rules, now);
}

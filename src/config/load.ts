import { existsSync } from 'node:fs';
import { UserError } from '../domain/errors.js';
import { listSome } from '../domain/text.js';
import { decode, MEBIBYTE, readUserFile } from '../infra/files/read.js';
import type { Glob, RootsOf } from '../ports/environment.js';
import type { Config } from './schema.js';
import { openStore } from './store.js';
import { WrittenConfig } from './written-config.js';

const LARGEST_CONFIG = 4 * MEBIBYTE;

export function parseConfig(text: string, file: string, rootsOf?: RootsOf): Config {
  return new WrittenConfig(text, file).resolve(rootsOf);
}

export async function readConfigText(file: string): Promise<string> {
  if (!existsSync(file))
    throw new UserError(`${file} does not exist. Write one with "driftwarden init", or name yours with --config.`);
  return decode(await readUserFile(file, LARGEST_CONFIG));
}

/** Globs are expanded to the roots that the store last recorded, so no repository is contacted. */
export async function loadConfig(file: string): Promise<Config> {
  const written = new WrittenConfig(await readConfigText(file), file);
  const config = written.resolve();
  if (config.globs.length === 0) return config;
  return written.resolve((await openStore(config).roots.of(config.globs)).rootsOf);
}

/** Finds the environment that a person means, whatever letter case they typed. */
export function resolveName(typed: string, known: string[], globs: Glob[] = []): string {
  const name = known.includes(typed) ? typed : known.find((other) => other.toLowerCase() === typed.toLowerCase());
  if (name) return name;
  const missing = `There is no environment "${typed}". The configuration has ${listSome(known, known.length, 10) || 'none'}.`;
  throw new UserError([missing, ...globs.flatMap(({ problems }) => problems)].join('\n'));
}

/** Leaves out globs that are not expanded: the caller has just tried to expand them, and has a better reason to give. */
export function listGlobProblems(globs: Glob[]): string[] {
  return globs.flatMap(({ isExpanded, problems }) => (isExpanded ? problems : []));
}

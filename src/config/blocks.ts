import type { z } from 'zod';
import { isGlob, matchGlob, nameFrom } from '../domain/globs.js';
import { field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../domain/json.js';
import { explainIssue } from '../infra/settings/problems.js';
import type { EnvironmentBlock } from '../ports/environment.js';
import type { Problem } from '../ports/module.js';
import { flatten, locateProblem, type Layer } from './layers.js';
import { findModuleProblems } from './modules.js';
import { EnvironmentSettings, GlobSettings } from './schema.js';

const NAME = /^[A-Za-z\d][\w.-]{0,99}$/;
const NAME_RULE =
  'must start with a letter or digit and hold at most 100 letters, digits, dots, dashes and underscores';
const GLOB_KEYS = Object.keys(GlobSettings.shape);
const KEYS = [...Object.keys(EnvironmentSettings.shape), ...GLOB_KEYS];

/** These keys decide which roots a glob matches, so they cannot differ between its roots. */
const GLOB_WIDE_KEYS = ['directory', 'engine', 'repo', 'branch', 'repoTokenEnv'];

/** The path of each problem starts at the top of the file. */
export class BadSettings extends Error {
  constructor(readonly problems: Problem[]) {
    super(problems.map(({ message }) => message).join('; '));
  }
}

function parseLayered<T>(schema: z.ZodType<T>, given: Json, layers: Layer[]): T {
  const { data, error } = schema.safeParse(given, { reportInput: true });
  if (!error) return data;
  const problems = error.issues.flatMap((issue) => explainIssue(issue, issue.path.length ? [] : KEYS));
  throw new BadSettings(problems.map((problem) => locateProblem(problem, layers)));
}

function parseSettings(given: JsonObject, layers: Layer[]): EnvironmentBlock {
  const settings = parseLayered(EnvironmentSettings, given, layers);
  const { repo, repoTokenEnv } = settings;
  const problems = findModuleProblems(settings, given);
  if (repoTokenEnv && !(/^https?:/i.test(repo) && URL.canParse(repo)))
    problems.push({ path: ['repoTokenEnv'], message: 'needs an https repo' });
  if (problems.length) throw new BadSettings(problems.map((problem) => locateProblem(problem, layers)));
  return settings;
}

function fillPlaceholders(value: Json, words: Record<string, string>): Json {
  if (typeof value === 'string') return value.replace(/\{(name|directory)\}/g, (_, word: string) => words[word] ?? '');
  if (Array.isArray(value)) return value.map((item) => fillPlaceholders(item, words));
  return isObject(value) ? mapFields(value, (item) => fillPlaceholders(item, words)) : value;
}

const pickKeys = (given: JsonObject, isWanted: (key: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(given).filter(([key]) => isWanted(key)));

/** A block whose `directory` is a glob. It gives one environment for each root that the glob matches. */
export class GlobBlock {
  /** The block's own settings, then the settings as each entry of `settingsFor` changes them. `directory` is the glob. */
  readonly variants: [EnvironmentBlock, ...EnvironmentBlock[]];
  private readonly exclude: string[];
  private readonly overlays: (Layer & { glob: string })[];
  /** A cache: most roots of a block have the same settings, and parsing them takes a millisecond each time. */
  private readonly known = new Map<string, EnvironmentBlock>();

  constructor(
    readonly key: string,
    private readonly layers: Layer[],
  ) {
    const path = ['environments', key];
    const given = flatten(layers);
    const { exclude, settingsFor } = parseLayered(
      GlobSettings,
      pickKeys(given, (name) => GLOB_KEYS.includes(name)),
      layers,
    );
    this.exclude = exclude;
    this.overlays = Object.entries(settingsFor).map(([typed, content]) => ({
      glob: parseLayered(EnvironmentSettings.shape.directory, typed, [
        { path: [...path, 'settingsFor', typed], content: {} },
      ]),
      path: [...path, 'settingsFor', typed],
      content,
    }));
    const fixed = this.overlays.flatMap((overlay) =>
      keysOf(overlay.content)
        .filter((key) => GLOB_WIDE_KEYS.includes(key) || GLOB_KEYS.includes(key))
        .map((key) => ({ path: [...overlay.path, key], message: 'must be the same for the whole glob' })),
    );
    if (fixed.length) throw new BadSettings(fixed);
    const sample = (overlays: Layer[]): EnvironmentBlock =>
      this.settingsWith(overlays, { name: 'name', directory: 'directory' });
    this.variants = [sample([]), ...this.overlays.map((overlay) => sample([overlay]))];
  }

  /** The name of a root's environment. Undefined if the glob does not match the root, or excludes it. */
  nameRoot(directory: string): string | undefined {
    const matched = matchGlob(this.variants[0].directory, directory);
    if (!matched || this.exclude.some((glob) => matchGlob(`${glob}/**`, directory))) return undefined;
    return (isGlob(this.key) ? this.key : `${this.key}-*`).replace('*', () => nameFrom(matched));
  }

  settingsFor(name: string, directory: string): EnvironmentBlock {
    if (!NAME.test(name)) throw new BadSettings([{ path: [name], message: NAME_RULE }]);
    const overlays = this.overlays.filter(({ glob }) => matchGlob(`${glob}/**`, directory));
    return { ...this.settingsWith(overlays, { name, directory }), directory };
  }

  private settingsWith(overlays: Layer[], words: Record<string, string>): EnvironmentBlock {
    const layers = [...this.layers, ...overlays];
    const given = mapFields(
      pickKeys(flatten(layers), (key) => !GLOB_KEYS.includes(key)),
      (value, key) => (GLOB_WIDE_KEYS.includes(key) ? value : fillPlaceholders(value, words)),
    );
    const text = JSON.stringify(given);
    const settings = this.known.get(text) ?? parseSettings(given, layers);
    this.known.set(text, settings);
    return settings;
  }
}

/** Parses one entry of `environments`, merged over the defaults. */
export function readBlock(key: string, content: JsonObject, defaults: JsonObject): EnvironmentBlock | GlobBlock {
  const path = ['environments', key];
  const layers = [
    { path: ['defaults'], content: defaults },
    { path, content },
  ];
  const given = flatten(layers);
  const directory = field(given, 'directory');
  const isMany = typeof directory === 'string' && isGlob(directory);
  if (!NAME.test(isMany ? key.replace('*', 'x') : key)) {
    const hint = isGlob(key) ? '. It may hold one * if its directory is a glob' : '';
    throw new BadSettings([{ path, message: NAME_RULE + hint }]);
  }
  if (isMany) return new GlobBlock(key, layers);
  const stray = GLOB_KEYS.filter((key) => field(content, key) !== undefined);
  if (stray.length)
    throw new BadSettings(
      stray.map((name) => ({ path: [...path, name], message: 'needs a directory that is a glob' })),
    );
  return parseSettings(
    pickKeys(given, (name) => !GLOB_KEYS.includes(name)),
    layers,
  );
}

import type { z } from 'zod';
import { isGlob, matchAbove, matchesPattern, matchGlob, nameFrom } from '../domain/globs.js';
import { field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../domain/json.js';
import { unique } from '../domain/lists.js';
import { explainIssue } from '../infra/settings/problems.js';
import { flag } from '../infra/settings/values.js';
import type { EnvironmentBlock, ListedRoot } from '../ports/environment.js';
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
  if (typeof value === 'string')
    return value.replace(/\{(name|directory|variant)\}/g, (typed, word: string) => words[word] ?? typed);
  if (Array.isArray(value)) return value.map((item) => fillPlaceholders(item, words));
  return isObject(value) ? mapFields(value, (item) => fillPlaceholders(item, words)) : value;
}

const pickKeys = (given: JsonObject, isWanted: (key: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(given).filter(([key]) => isWanted(key)));

/** A list that was found is added to the one that is written. Any other value that is written wins. */
function withSelection(written: JsonObject, selection: JsonObject): JsonObject {
  const found = mapFields(selection, (value, key) => {
    const own = field(written, key);
    if (Array.isArray(value)) return unique([own || [], value].flat());
    return isObject(value) && isObject(own) ? { ...value, ...own } : own || value;
  });
  return { ...written, ...found };
}

const pathsOf = ({ shortPath, directory }: ListedRoot): string[] => unique([shortPath ?? directory, directory]);

/** A block whose `directory` is a glob. It gives one environment for each root that the glob matches. */
export class GlobBlock {
  /** The block's own settings, then the settings as each entry of `settingsFor` changes them. `directory` is the glob. */
  readonly variants: [EnvironmentBlock, ...EnvironmentBlock[]];
  /** Whether each way in which a root is applied is an environment, with the files and the workspace that it has. */
  readonly takesVariants: boolean;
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
    const { exclude, settingsFor, variants } = parseLayered(
      GlobSettings,
      pickKeys(given, (name) => GLOB_KEYS.includes(name)),
      layers,
    );
    this.exclude = exclude;
    this.takesVariants = variants;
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
      this.settingsWith(overlays, { name: 'name', directory: 'directory', ...(variants && { variant: 'variant' }) });
    this.variants = [sample([]), ...this.overlays.map((overlay) => sample([overlay]))];
  }

  /** The name of a root's environment. Undefined if the glob does not match the root, or excludes it. */
  nameRoot(root: ListedRoot): string | undefined {
    const glob = this.variants[0].directory;
    const matched = pathsOf(root)
      .map((path) => (root.isGroup ? matchAbove(glob, path) : matchGlob(glob, path)))
      .find(Boolean);
    if (!matched || this.exclude.some((pattern) => this.covers(pattern, root))) return undefined;
    const words = this.takesVariants && root.variant ? [...matched, root.variant] : matched;
    if (words.length === 0 && !isGlob(glob)) return this.key.replace(/[-_.]?\*/, '').replace(/^[-_.]/, '') || 'root';
    return (isGlob(this.key) ? this.key : `${this.key}-*`).replace('*', () => nameFrom(words));
  }

  /** Why a root cannot be planned with what the repository and this block say about it. */
  doubtAbout(root: ListedRoot): string | undefined {
    const { doubt, isGroup } = root;
    if (!doubt || !(this.takesVariants || isGroup)) return undefined;
    const written = flatten([...this.layers, ...this.overlaysFor(root)]);
    return doubt.settledBy.some((key) => field(written, key)) ? undefined : doubt.why;
  }

  settingsFor(name: string, root: ListedRoot): EnvironmentBlock {
    if (!NAME.test(name)) throw new BadSettings([{ path: [name], message: NAME_RULE }]);
    const { directory, variant = '', selection } = root;
    const words = { name, directory, ...(this.takesVariants && { variant }) };
    return { ...this.settingsWith(this.overlaysFor(root), words, this.takesVariants ? selection : {}), directory };
  }

  /** A pattern is a folder or a glob, with everything below it. With `variants`, it may end in `@VARIANT`. */
  private covers(pattern: string, root: ListedRoot): boolean {
    const [, folder = pattern, variant] = (this.takesVariants && /^(.*)@([^@/]+)$/.exec(pattern)) || [];
    if (variant !== undefined && !matchesPattern(variant.toLowerCase(), root.variant?.toLowerCase() ?? ''))
      return false;
    return pathsOf(root).some((path) => matchGlob(folder === '.' || !folder ? '**' : `${folder}/**`, path));
  }

  private overlaysFor(root: ListedRoot): Layer[] {
    return this.overlays.filter(({ glob }) => this.covers(glob, root));
  }

  private settingsWith(overlays: Layer[], words: Record<string, string>, selection: JsonObject = {}): EnvironmentBlock {
    const layers = [...this.layers, ...overlays];
    const written = mapFields(
      pickKeys(flatten(layers), (key) => !GLOB_KEYS.includes(key)),
      (value, key) => (GLOB_WIDE_KEYS.includes(key) ? value : fillPlaceholders(value, words)),
    );
    const given = withSelection(written, selection);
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
  const isMany =
    (typeof directory === 'string' && isGlob(directory)) || flag.safeParse(field(content, 'variants')).data;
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

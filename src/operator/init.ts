import { existsSync } from 'node:fs';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { basename, dirname, relative, resolve } from 'node:path';
import pLimit from 'p-limit';
import { parseConfig } from '../config/load.js';
import { hasCode, messageOf, UserError } from '../domain/errors.js';
import { matchGlob, nameFrom } from '../domain/globs.js';
import type { JsonObject } from '../domain/json.js';
import { groupBy, unique } from '../domain/lists.js';
import { capital } from '../domain/text.js';
import { CodeOwners } from '../infra/git/code-owners.js';
import { gitRunner, type Git } from '../infra/git/git.js';
import { parseRemote } from '../infra/git/remote.js';
import { CLOUDS } from '../modules/clouds/index.js';
import { engineNamed, ENGINES, loadEngine } from '../modules/engines/index.js';
import { GIT_HOSTS } from '../modules/git-hosts/index.js';
import type { DiscoveredRoot } from '../ports/engine.js';
import type { Environment } from '../ports/environment.js';
import { findAllRoots, listRootsFor } from '../services/roots.js';
import { configText, type BlockText } from './init-text.js';

export interface InitRequest {
  folder: string;
  configFile: string;
  /** The owner of every environment, whatever CODEOWNERS says. */
  owner?: string;
  force: boolean;
  signal: AbortSignal;
}

export interface InitResult {
  file: string;
  environments: (Pick<Environment, 'name' | 'directory' | 'engine' | 'owner'> & {
    /** The files and the workspace that were paired. */
    settings: JsonObject;
    clouds: string[];
    /** It is only proposed, in a comment. */
    scope: JsonObject;
    /** What could not be worked out, or was guessed. */
    notes: string[];
  })[];
  /** The roots that are in the file only as comments. */
  leftOut: { name: string; directory: string; why: string }[];
}

/** A root, with all that `init` has learned of it. */
interface Root extends DiscoveredRoot {
  name: string;
  owner?: string;
  clouds: string[];
  scope: JsonObject;
  notes: string[];
  /** Why it cannot be planned as it is. */
  obstacle?: string;
}

interface Repository {
  top: string;
  files: string[];
  /** What the configuration calls it. */
  repo: string;
}

const FEWEST_IN_A_GLOB = 3;
const ROOTS_READ_AT_ONCE = 8;
const NO_STATE = 'it has no backend and no state in git, so a check would see every resource as new';

const pathOf = ({ shortPath, directory }: DiscoveredRoot): string => shortPath ?? directory;
const settingsOf = ({ selection, doubt }: DiscoveredRoot): JsonObject => ({ ...selection, ...doubt?.guess });
const toSentence = (clause: string): string => `${capital(clause)}.`;

/**
 * Names each root by the shortest tail of its path that is unique: envs/prod is "prod" unless there is also an
 * apps/prod. Where several folders have variants, a variant's name includes its folder.
 */
function namesOf(roots: DiscoveredRoot[], repository: string): string[] {
  const stepsOf = (root: DiscoveredRoot): string[] => [
    ...(pathOf(root) === '.' ? [repository] : pathOf(root).split('/')),
    ...(root.variant ? [root.variant] : []),
  ];
  const tail = (steps: string[], depth: number): string =>
    nameFrom(steps.slice(-depth))
      .slice(-90)
      .replace(/^[^a-z\d]+/, '');
  const all = roots.map(stepsOf);
  const deepest = Math.max(...all.map(({ length }) => length));
  const sharers = Array.from({ length: deepest + 1 }, (_, depth) => groupBy(all, (steps) => tail(steps, depth)));
  const depths = all.map((steps) => {
    const depth = sharers.findIndex((names, depth) => depth > 0 && names.get(tail(steps, depth))?.length === 1);
    return depth < 0 ? steps.length : depth;
  });
  const isVariant = ({ variant, hasOwnFiles }: DiscoveredRoot): boolean => variant !== undefined && !hasOwnFiles;
  const families = groupBy(
    [...roots.entries()].filter(([, root]) => isVariant(root)),
    ([, root]) => root.directory,
  );
  for (const family of families.values()) {
    const depth = Math.max(families.size > 1 ? 2 : 1, ...family.map(([index]) => depths[index] ?? 1));
    for (const [index] of family) depths[index] = depth;
  }
  const taken = new Set<string>();
  return all.map((steps, index) => {
    const wanted = tail(steps, depths[index] ?? 1);
    const name = taken.has(wanted) ? `${wanted}-${index}` : wanted;
    taken.add(name);
    return name;
  });
}

function ownBlock(root: Root): BlockText {
  const { name, engine, directory, settings, owner, clouds, scope, notes, obstacle } = root;
  return {
    name,
    engine,
    directory,
    isGlob: false,
    values: { ...settingsOf(root), ...(owner !== undefined && { owner }) },
    lines: settings,
    remarks: [
      ...(obstacle ? [`Left out, because ${obstacle}.`] : []),
      ...(clouds.length ? [`Clouds: ${clouds.join(', ')}.`] : []),
      ...notes,
    ],
    proposals: Object.keys(scope).length ? { scope } : {},
    isCommentedOut: obstacle !== undefined,
  };
}

/** Joins the lists of several scopes. */
function joinScopes(scopes: JsonObject[]): JsonObject {
  const lists = groupBy(scopes.flatMap(Object.entries<JsonObject[string]>), ([key]) => key);
  return Object.fromEntries([...lists].map(([key, all]) => [key, unique(all.flatMap(([, places]) => places))]));
}

interface GlobText extends BlockText {
  members: Root[];
}

function globBlock(members: [Root, ...Root[]], everyRoot: DiscoveredRoot[]): GlobText {
  const [first] = members;
  const isCommon = (step: string, depth: number): boolean =>
    members.every((member) => pathOf(member).split('/')[depth] === step);
  const steps = pathOf(first)
    .split('/')
    .map((step, depth) => (isCommon(step, depth) ? step : '*'));
  const directory = steps.join('/');
  const own = new Set(members.map(pathOf));
  const exclude = unique(everyRoot.map(pathOf).filter((path) => !own.has(path) && matchGlob(directory, path)));
  const [usual = []] = [...groupBy(members, ({ owner }) => owner ?? '').values()].sort((a, b) => b.length - a.length);
  const owner = members.every((member) => member.owner) ? usual[0]?.owner : undefined;
  const overlays = members.flatMap((member): [string, JsonObject][] =>
    member.owner && member.owner !== owner
      ? [[pathOf(member) + (member.variant ? `@${member.variant}` : ''), { owner: member.owner }]]
      : [],
  );
  const common = steps.filter((step) => step !== '*');
  const joined = {
    ...first,
    owner,
    selection: {},
    clouds: unique(members.flatMap(({ clouds }) => clouds)),
    scope: joinScopes(members.map(({ scope }) => scope)),
    notes: unique(members.flatMap(({ notes }) => notes)),
  };
  const block = ownBlock(joined);
  return {
    ...block,
    name: common.length ? `${nameFrom(common)}-*` : '*',
    directory,
    isGlob: true,
    values: { ...block.values, variants: true, ...(exclude.length > 0 && { exclude }) },
    settingsFor: Object.fromEntries(overlays),
    members,
  };
}

/** A glob for each large group of roots that lie side by side, have the same settings and leave no doubt. */
function globsFor(roots: Root[], everyRoot: DiscoveredRoot[]): GlobText[] {
  const placeOf = (root: Root): string => pathOf(root).replace(/^[^/]*$|(?<=\/)[^/]+/g, '*');
  const special = new Set(roots.filter((root) => root.hasOwnFiles ?? root.doubt ?? root.obstacle).map(pathOf));
  const plain = roots.filter((root) => pathOf(root) !== '.' && !special.has(pathOf(root)));
  const globs = [...groupBy(plain, placeOf).values()].flatMap((neighbours) => {
    const kinds = groupBy(neighbours, ({ engine, settings }) => JSON.stringify([engine, settings]));
    const [[first, ...others] = []] = [...kinds.values()].sort((a, b) => b.length - a.length);
    if (!first || unique([first, ...others].map(pathOf)).length < FEWEST_IN_A_GLOB) return [];
    return [globBlock([first, ...others], everyRoot)];
  });
  return globs.filter(({ name }, index) => globs.findIndex((block) => block.name === name) === index);
}

/** The URL of the `origin` remote, without any credential that an https URL holds. */
async function originOf(git: Git, top: string): Promise<string | undefined> {
  const url = (await git('remote get-url origin', { cwd: top }).catch(() => undefined))?.trim();
  return url?.startsWith('.') ? resolve(top, url) : url?.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

/** `prefix` is the path of `folder` in the repository. */
async function openRepository(folder: string, configFile: string): Promise<Repository & { prefix: string }> {
  if (!existsSync(folder)) throw new UserError(`${folder} does not exist.`);
  const git = gitRunner(process.env);
  const top = await git('rev-parse', { cwd: folder, flags: ['--show-toplevel'] }).then(
    (path) => path.trim(),
    (error: unknown) => {
      throw new UserError(
        `${resolve(folder)} is not in a git repository, and driftwarden checks a repository's default branch. (${(error as Error).message})`,
      );
    },
  );
  const prefix = (await git('rev-parse', { cwd: folder, flags: ['--show-prefix'] })).trim();
  const listed = await git('ls-files', { cwd: top, flags: ['-z', '--cached', '--others', '--exclude-standard'] });
  await mkdir(dirname(configFile), { recursive: true });
  const path = relative(await realpath(dirname(configFile)), top) || '.';
  const repo = (await originOf(git, top)) ?? (path.startsWith('.') ? path : `./${path}`);
  return { top, prefix, repo, files: listed.split('\0').filter(Boolean) };
}

/** Adds the root's clouds and scope, as its code gives them with its own settings, and whether it can be planned. */
async function describe(root: Root, { top, files, repo }: Repository, request: InitRequest): Promise<Root> {
  if (root.isGroup) return root;
  const engine = await loadEngine(root.engine);
  const notes = [...root.notes];
  try {
    const text = configText([{ ...ownBlock(root), isCommentedOut: false }], { repo, owner: 'nobody' }, []);
    const [environment] = parseConfig(text, request.configFile).environments.values();
    if (!environment) return root;
    const contents = await engine.readContents?.(top, files, environment);
    const used = CLOUDS.filter(({ id, providers }) =>
      contents
        ? providers?.some((name) => contents.providers.includes(name))
        : engineNamed(root.engine).clouds?.includes(id),
    );
    if (contents?.isPartial && used.length === 0)
      notes.push('Some of its code is not in this repository, so its clouds are not known.');
    const scope = joinScopes(used.map((cloud) => (contents && cloud.proposeScope?.(contents)) ?? {}));
    const context = { environment, checkout: top, parentEnv: process.env, signal: request.signal };
    const unsupported = await engine.whyUnsupported?.(context).catch((error: unknown) => {
      notes.push(`It is not known whether driftwarden can plan it. ${messageOf(error)}`);
      return undefined;
    });
    const obstacle = unsupported ? `it is unsupported. ${unsupported.replace(/\.$/, '')}` : root.obstacle;
    return { ...root, clouds: used.map(({ id }) => id), scope, notes, obstacle };
  } catch (error) {
    request.signal.throwIfAborted();
    return { ...root, obstacle: root.obstacle ?? `it could not be read: ${messageOf(error).replace(/\.$/, '')}` };
  }
}

async function describeAll(found: DiscoveredRoot[], repository: Repository, request: InitRequest): Promise<Root[]> {
  const { top, files } = repository;
  const folders = GIT_HOSTS.flatMap(({ ownersFolder }) => ownersFolder ?? []);
  const codeOwners = request.owner === undefined ? await CodeOwners.find(top, files, folders) : undefined;
  const names = namesOf(found, basename(top));
  // Beside roots that have a state, a folder without one is probably a module that nothing here calls.
  const isAnyApplied = found.some(({ hasNoState }) => !hasNoState);
  const limit = pLimit(ROOTS_READ_AT_ONCE);
  const described = found.map((root, index) => {
    const { doubt, hasNoState, notes = [] } = root;
    const owner = codeOwners?.ownerOf(root.files ?? []);
    const unsettled = doubt && !doubt.guess ? doubt.why : undefined;
    const known = {
      ...root,
      name: names[index] ?? '',
      owner,
      clouds: [],
      scope: {},
      obstacle: unsettled ?? (hasNoState && isAnyApplied ? NO_STATE : undefined),
      notes: [
        ...(doubt?.guess ? [toSentence(doubt.why)] : []),
        ...(hasNoState && !isAnyApplied ? [toSentence(NO_STATE)] : []),
        ...notes,
        ...(codeOwners && !owner ? [`${codeOwners.file} gives it no owner, so it has the default one.`] : []),
      ],
    };
    return limit(() => describe(known, repository, request));
  });
  return Promise.all(described);
}

/** The section of the git host that the repository seems to be on, by the host's id. */
function proposeGitHost({ repo, files }: Repository): JsonObject {
  const remote = parseRemote(repo);
  if (!remote) return {};
  // Its address says more than its files, which may be left from another host.
  for (const evidence of [[], files]) {
    for (const { id, propose } of GIT_HOSTS) {
      const section = propose?.(remote, evidence);
      if (section) return { [id]: section };
    }
  }
  return {};
}

export async function init(request: InitRequest): Promise<InitResult> {
  const { folder, configFile, force, owner = userInfo().username } = request;
  const { prefix, ...repository } = await openRepository(folder, configFile);
  const everyRoot = await findAllRoots(repository.top, repository.files);
  const found = everyRoot.filter(({ directory }) => `${directory}/`.startsWith(prefix));
  if (found.length === 0) {
    const engines = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(ENGINES.map(({ name }) => name));
    throw new UserError(`No ${engines} root was found in ${resolve(folder)}.`);
  }
  const roots = await describeAll(found, repository, request);
  const planned = roots.filter(({ obstacle }) => obstacle === undefined);

  const draft = (globs: GlobText[]): { text: string; environments: Environment[]; isWhole: boolean } => {
    const inGlobs = new Set(globs.flatMap(({ members }) => members));
    const blocks = [...globs, ...roots.filter((root) => !inGlobs.has(root)).map(ownBlock)];
    const defaults = { repo: repository.repo, owner, gitHost: proposeGitHost(repository) };
    const text = configText(blocks, defaults, unique(roots.flatMap(({ clouds }) => clouds)));
    const config = parseConfig(text, configFile, ({ engine }) => listRootsFor(engine, everyRoot));
    const isWhole =
      config.environments.size === planned.length && config.globs.every(({ problems }) => !problems.length);
    return { text, environments: [...config.environments.values()], isWhole };
  };
  const short = draft(globsFor(roots, everyRoot));
  // If the names from the globs clash, a root goes missing, so each root is listed by itself.
  const { text, environments } = short.isWhole ? short : draft([]);
  await writeFile(configFile, text, { flag: force ? 'w' : 'wx' }).catch((error: unknown) => {
    throw hasCode(error, 'EEXIST') ? new UserError(`${configFile} exists. Use --force to replace it.`) : error;
  });

  // The environments of one folder come in the order of its roots.
  const waiting = groupBy(planned, ({ directory }) => directory);
  return {
    file: resolve(configFile),
    environments: environments.map(({ name, directory, engine, owner }) => {
      const root = waiting.get(directory)?.shift();
      const { clouds = [], scope = {}, notes = [] } = root ?? {};
      return { name, directory, engine, owner, settings: root ? settingsOf(root) : {}, clouds, scope, notes };
    }),
    leftOut: roots.flatMap(({ name, directory, obstacle }) => (obstacle ? { name, directory, why: obstacle } : [])),
  };
}

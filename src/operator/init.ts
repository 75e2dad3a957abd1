import { existsSync } from 'node:fs';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { basename, dirname, relative, resolve } from 'node:path';
import { parseConfig } from '../config/load.js';
import type { Config } from '../config/schema.js';
import { hasCode, UserError } from '../domain/errors.js';
import { nameFrom } from '../domain/globs.js';
import { groupBy } from '../domain/lists.js';
import { gitRunner, type Git } from '../infra/git/git.js';
import { CLOUDS } from '../modules/clouds/index.js';
import { ENGINES } from '../modules/engines/index.js';
import type { DiscoveredRoot } from '../ports/engine.js';
import type { Environment } from '../ports/environment.js';
import { directoriesFor, findAllRoots } from '../services/roots.js';

export interface InitRequest {
  folder: string;
  configFile: string;
  owner?: string;
  force: boolean;
}

export interface InitResult {
  file: string;
  environments: Pick<Environment, 'name' | 'directory' | 'engine'>[];
}

interface Block extends DiscoveredRoot {
  name: string;
  /** The roots that a glob stands for. */
  members?: DiscoveredRoot[];
}

const FEWEST_IN_A_GLOB = 3;

/** JSON's strings are YAML's too, so no name can break out of its line. */
const quoted = (text: string): string => JSON.stringify(text);

/**
 * Names each root by the shortest tail of its path that is unique: envs/prod is "prod" unless there is also an
 * apps/prod.
 */
function named(roots: DiscoveredRoot[], repository: string): Block[] {
  const stepsOf = ({ directory, variant }: DiscoveredRoot): string[] => [
    ...(directory === '.' ? [repository] : directory.split('/')),
    ...(variant ? [variant] : []),
  ];
  const tail = (root: DiscoveredRoot, depth: number): string =>
    nameFrom(stepsOf(root).slice(-depth))
      .slice(-90)
      .replace(/^[^a-z\d]+/, '');
  const taken = new Set<string>();
  return roots.map((root, index) => {
    const depths = stepsOf(root).map((_, depth) => depth + 1);
    const depth = depths.find((depth) =>
      roots.every((other) => other === root || tail(other, depth) !== tail(root, depth)),
    );
    const wanted = tail(root, depth ?? depths.length);
    const name = taken.has(wanted) ? `${wanted}-${index}` : wanted;
    taken.add(name);
    return { ...root, name };
  });
}

/** A glob for each large group of roots that lie side by side and have the same settings. */
function globsFor(roots: DiscoveredRoot[]): Block[] {
  const placeOf = ({ directory }: DiscoveredRoot): string => directory.replace(/^[^/]*$|(?<=\/)[^/]+/g, '*');
  const plain = roots.filter(({ directory, variant, hasOwnFiles }) => directory !== '.' && !variant && !hasOwnFiles);
  return [...groupBy(plain, placeOf)].flatMap(([directory, neighbours]) => {
    const kinds = groupBy(neighbours, ({ engine, settings }) => JSON.stringify([engine, settings]));
    const [members = []] = [...kinds.values()].sort((a, b) => b.length - a.length);
    const [first] = members;
    if (!first || members.length < FEWEST_IN_A_GLOB) return [];
    const isCommon = (step: string, depth: number): boolean =>
      members.every((member) => member.directory.split('/')[depth] === step);
    const glob = first.directory.split('/').map((step, depth) => (isCommon(step, depth) ? step : '*'));
    const name = directory === '*' ? '*' : `${nameFrom(glob.filter((step) => step !== '*'))}-*`;
    return [{ ...first, name, directory: glob.join('/'), members }];
  });
}

function entryFor({ name, engine, directory, settings, members }: Block, index: number): string {
  return [
    `  ${quoted(name)}:`,
    `    engine: ${engine}`,
    `    directory: ${quoted(directory)}${members ? ' # each root that matches, now or later' : ''}`,
    `    schedule: "${(17 + index * 7) % 60} 7 * * *" # cron, in UTC unless timeZone is set`,
    ...settings.map((line) => `    ${line}`),
  ].join('\n');
}

function textOf(blocks: Block[], repo: string, owner: string): string {
  return `# Every key is described in driftwarden's docs/reference/configuration.md.
defaults:
  repo: ${quoted(repo)} # a path or git URL; its default branch is what is checked
  owner: ${quoted(owner)}

environments:
${blocks.map(entryFor).join('\n\n')}
${FOOTER}`;
}

const IDENTITY_EXAMPLES = CLOUDS.flatMap(({ id, identityExample }) =>
  identityExample ? `#       ${id}: ${identityExample}` : [],
);

const FOOTER = `
# An environment in a cloud plans with a federated identity that can only read. Give each one of these:
#     identity:
${IDENTITY_EXAMPLES.join('\n')}
#       waiver: a trial from my laptop # or this, which every report shows

# Who is who in the audit log: a role's name or id, a user, or an application's id; * matches anything.
# principals:
#   pipeline: [ci-apply]
#   service: [backup-*]

# A case is due at the end of its owner's working day.
# owners:
#   platform-team: { timeZone: Europe/Berlin, hours: 09:00-17:00 }
`;

/** The URL of the `origin` remote, without any credential that an https URL holds. */
async function originOf(git: Git, top: string): Promise<string | undefined> {
  const url = (await git('remote get-url origin', { cwd: top }).catch(() => undefined))?.trim();
  return url?.startsWith('.') ? resolve(top, url) : url?.replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

export async function init({
  folder,
  configFile,
  owner = userInfo().username,
  force,
}: InitRequest): Promise<InitResult> {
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
  const files = (
    await git('ls-files', { cwd: top, flags: ['-z', '--cached', '--others', '--exclude-standard'] })
  ).split('\0');
  const found = await findAllRoots(top, files);
  const roots = found.filter(({ directory }) => `${directory}/`.startsWith(prefix));
  if (roots.length === 0) {
    const engines = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(ENGINES.map(({ name }) => name));
    throw new UserError(`No ${engines} root was found in ${resolve(folder)}.`);
  }

  await mkdir(dirname(configFile), { recursive: true });
  const path = relative(await realpath(dirname(configFile)), top) || '.';
  const repo = (await originOf(git, top)) ?? (path.startsWith('.') ? path : `./${path}`);
  const draft = (globs: Block[]): { text: string; config: Config } => {
    const alone = named(roots, basename(top)).filter(
      ({ directory }) => !globs.some(({ members }) => members?.some((member) => member.directory === directory)),
    );
    const text = textOf([...globs, ...alone], repo, owner);
    return { text, config: parseConfig(text, configFile, ({ engine }) => directoriesFor(engine, found)) };
  };
  const globs = globsFor(roots).filter(
    ({ name }, index, all) => all.findIndex((block) => block.name === name) === index,
  );
  const short = draft(globs);
  // If the names from the globs clash, a root goes missing, so each root is listed by itself.
  const { text, config } = short.config.environments.size === roots.length ? short : draft([]);
  const environments = [...config.environments.values()].map(({ name, directory, engine }) => ({
    name,
    directory,
    engine,
  }));
  await writeFile(configFile, text, { flag: force ? 'w' : 'wx' }).catch((error: unknown) => {
    throw hasCode(error, 'EEXIST') ? new UserError(`${configFile} exists. Use --force to replace it.`) : error;
  });
  return { file: resolve(configFile), environments };
}

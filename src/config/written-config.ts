import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { z } from 'zod';
import { UserError } from '../domain/errors.js';
import { leavesOf, type Json, type JsonObject } from '../domain/json.js';
import { unique } from '../domain/lists.js';
import { exactText } from '../domain/plan/meaning.js';
import { explainIssue } from '../infra/settings/problems.js';
import { YamlFile } from '../infra/settings/yaml-file.js';
import { engineNamed } from '../modules/engines/index.js';
import { NOTIFIERS } from '../modules/notifiers/index.js';
import type { Environment, EnvironmentBlock, Glob, ListedRoot, RootsOf } from '../ports/environment.js';
import type { Problem } from '../ports/module.js';
import { listOpenAccess } from './access.js';
import { BadSettings, GlobBlock, readBlock } from './blocks.js';
import { NEEDS_OIDC } from './console.js';
import { listSecretVariables, MODULES } from './modules.js';
import { ConfigFile, type Config } from './schema.js';
import { isUrl } from './store.js';

const SOUNDS_LIKE_PRODUCTION = /(?<![a-z]|(?:non|pre)[-_.])(?:prod(?:uction)?|prd)(?![a-z])/i;

const isGitUrl = (repo: string): boolean => /^(?:[a-z+]+:\/\/|[^/]+:)/i.test(repo);

/** Two environments with the same target would compare the same code with the same state or deployment. */
function identifyTarget(environment: Environment): string {
  const { repo, directory, env } = environment;
  const targets = MODULES.flatMap((module) => module.target?.(environment) ?? []);
  return exactText([repo, directory, env, ...targets].map((setting) => (setting ?? '') as Json));
}

/** A copy of `settings` in which the text at `path`, if there is any, is changed. */
function withText<T extends object>(settings: T, [key = '', ...rest]: string[], change: (text: string) => string): T {
  const value: unknown = Reflect.get(settings, key);
  if (typeof value === 'string') return { ...settings, [key]: change(value) };
  return typeof value === 'object' && value ? { ...settings, [key]: withText(value, rest, change) } : settings;
}

/** Without `variants`, a folder is one root however many ways it is applied in. */
function listEachOnce(listed: (string | ListedRoot)[], takesVariants: boolean): ListedRoot[] {
  const roots = listed.map((root) => (typeof root === 'string' ? { directory: root } : root));
  return takesVariants ? roots : [...new Map(roots.map((root) => [root.directory, root])).values()];
}

/** Whether a block of its own describes this root. For a variant, it has the same name, or its files and workspace. */
function standsFor(
  own: Environment,
  { directory, variant, selection, doubt, isGroup }: ListedRoot,
  name: string,
): boolean {
  if (isGroup) return directory === '.' || own.directory.startsWith(`${directory}/`);
  if (own.directory !== directory) return false;
  if (variant === undefined || own.name.toLowerCase() === name.toLowerCase()) return true;
  const hasAll = (settings: JsonObject): boolean =>
    Object.entries(settings).every(([key, wanted]) => {
      const given = leavesOf(Reflect.get(own, key) as Json).map(({ value }) => value);
      return leavesOf(wanted).every(({ value }) => given.includes(value));
    });
  const hasOwnFiles = doubt?.settledBy.length !== 1 && Object.keys(selection ?? {}).length > 0;
  return hasAll((hasOwnFiles ? selection : { ...selection, ...doubt?.guess }) ?? {});
}

/** The validated file. Which environments its globs stand for is decided later, by `resolve`. */
export class WrittenConfig {
  private readonly yaml: YamlFile;
  private readonly top: Omit<z.output<typeof ConfigFile>, 'environments' | 'defaults'>;
  private readonly named: Environment[];
  private readonly globs: GlobBlock[];
  /** A notifier's secrets are withheld from every environment, including those that do not use the notifier. */
  private readonly channelSecrets: string[];

  constructor(
    text: string,
    private readonly file: string,
  ) {
    this.yaml = new YamlFile(text, file);
    if (this.yaml.content === undefined)
      throw new UserError(`${file}:1: the file is empty. "driftwarden init --force" writes one.`);
    const { data, error } = ConfigFile.safeParse(this.yaml.content, { reportInput: true });
    const keysAt = (path: PropertyKey[]): string[] => (path.length ? [] : Object.keys(ConfigFile.shape));
    if (error) throw this.yaml.toError(error.issues.flatMap((issue) => explainIssue(issue, keysAt(issue.path))));
    const { environments, defaults, ...top } = data;
    this.top = top;

    const problems: Problem[] = [];
    const blocks = Object.entries(environments).flatMap(([name, content]) => {
      try {
        return [{ name, block: readBlock(name, content, defaults) }];
      } catch (thrown) {
        if (!(thrown instanceof BadSettings)) throw thrown;
        problems.push(...thrown.problems);
        return [];
      }
    });
    const all = blocks.flatMap(({ block }) => (block instanceof GlobBlock ? block.variants : [block]));
    this.channelSecrets = unique(all.flatMap((block) => listSecretVariables(NOTIFIERS, block)));
    this.globs = blocks.flatMap(({ block }) => (block instanceof GlobBlock ? [block] : []));
    this.named = blocks.flatMap(({ name, block }) =>
      block instanceof GlobBlock ? [] : [this.toEnvironment(name, block)],
    );
    for (const { name, block } of top.console.oidc ? [] : blocks) {
      if ((block instanceof GlobBlock ? block.variants : [block]).some(({ access }) => access.requireSignIn))
        problems.push({ path: ['environments', name, 'access', 'requireSignIn'], message: NEEDS_OIDC });
    }
    problems.push(...listOpenAccess(top.console.oidc, [top.console.access], ['console', 'access']));
    for (const { name, block } of blocks) {
      const accesses = (block instanceof GlobBlock ? block.variants : [block]).map(({ access }) => access);
      problems.push(...listOpenAccess(top.console.oidc, accesses, ['environments', name, 'access']));
    }
    problems.push(...this.conflicts());
    if (problems.length) throw this.yaml.toError(problems);
  }

  /** Expands the globs. A glob skips a root that has its own block, or to which an earlier glob gave the same settings. */
  resolve(rootsOf: RootsOf = () => undefined): Config {
    const environments = [...this.named];
    const seenTargets = new Set<string>();
    const directories = new Map(environments.map(({ name, directory }) => [name.toLowerCase(), directory]));

    const globs = this.globs.map((block): Glob => {
      const source = this.toEnvironment(block.key, block.variants[0]);
      const roots = rootsOf(source);
      const matches = listEachOnce(roots ?? [], block.takesVariants).flatMap((root) => {
        const name = block.nameRoot(root);
        return name === undefined ? [] : [{ name, root }];
      });
      const ownTargets = new Map<string, string>();
      const problems = matches.flatMap(({ name, root }) => {
        const { directory, variant, isGroup } = root;
        const isOwn = (other: Environment): boolean =>
          other.repo === source.repo && standsFor(other, block.takesVariants || isGroup ? root : { directory }, name);
        if (this.named.some(isOwn)) return [];
        const what = block.takesVariants && variant ? `${directory}@${variant}` : directory;
        const leftOut = (why: string): string[] => [`leaves out ${what}: ${why}. Give it a block of its own`];
        const doubt = block.doubtAbout(root);
        if (doubt) return [`leaves out ${what}: ${doubt}. Or list it under exclude`];
        try {
          const environment = this.toEnvironment(name, block.settingsFor(name, root));
          const target = identifyTarget(environment);
          const sameState = ownTargets.get(target);
          if (sameState !== undefined) return leftOut(`it would have the same state as ${sameState}`);
          ownTargets.set(target, name);
          const sameName = directories.get(name.toLowerCase());
          if (seenTargets.has(target)) return [];
          if (sameName !== undefined) return leftOut(`${name} is already the name of ${sameName}`);
          seenTargets.add(target);
          directories.set(name.toLowerCase(), directory);
          environments.push(environment);
          return [];
        } catch (thrown) {
          if (!(thrown instanceof BadSettings)) throw thrown;
          return leftOut(thrown.problems.map(({ path, message }) => `${String(path.at(-1))} ${message}`).join('; '));
        }
      });
      if (!roots) problems.push('is not expanded yet. A worker does that, and so does "driftwarden doctor"');
      else if (matches.length === 0) problems.push(`matches no ${source.engine} root on the default branch`);
      const place = (): string => this.yaml.locate(['environments', block.key, 'directory']);
      return {
        key: block.key,
        source,
        taskQueues: unique(block.variants.map(({ taskQueue }) => taskQueue ?? this.top.taskQueue)),
        isExpanded: roots !== undefined,
        problems: problems.map((problem) => `${place()}: ${source.directory} ${problem}.`),
      };
    });

    const { owners, store, ...rest } = this.top;
    const dataFolder = this.local('.driftwarden');
    return {
      ...rest,
      file: resolve(this.file),
      dataFolder,
      store: store ? (isUrl(store) ? store : this.local(store)) : join(dataFolder, 'store'),
      environments: new Map(environments.map((environment) => [environment.name, environment])),
      globs,
      owners: new Map(Object.entries(owners).map(([name, week]) => [name.toLowerCase(), week])),
    };
  }

  private local(path: string): string {
    return resolve(dirname(this.file), path.replace(/^~(?=\/)/, homedir()));
  }

  private withAbsolutePaths(settings: EnvironmentBlock): EnvironmentBlock {
    let result = settings;
    for (const key of MODULES.flatMap(({ localFiles = [] }) => localFiles))
      result = withText(result, key.split('.'), (path) => this.local(path));
    for (const key of ['binary', ...MODULES.flatMap(({ localPrograms = [] }) => localPrograms)])
      result = withText(result, key.split('.'), (program) => (program.includes('/') ? this.local(program) : program));
    if (result.secrets)
      result = { ...result, secrets: result.secrets.map((command) => ({ ...command, folder: this.local('.') })) };
    return { ...result, repo: isGitUrl(settings.repo) ? settings.repo : this.local(settings.repo) };
  }

  private toEnvironment(name: string, settings: EnvironmentBlock): Environment {
    const { principals } = this.top;
    const ownSecrets = [settings.repoTokenEnv ?? [], listSecretVariables(MODULES, settings)].flat();
    return {
      ...this.withAbsolutePaths(settings),
      name,
      secretVariables: unique([...ownSecrets, ...this.channelSecrets]),
      production: settings.production ?? SOUNDS_LIKE_PRODUCTION.test(name),
      requireTriage: settings.requireTriage ?? engineNamed(settings.engine).requireTriage,
      principals: {
        pipeline: [...principals.pipeline, ...settings.principals.pipeline],
        service: [...principals.service, ...settings.principals.service],
        person: [...principals.person, ...settings.principals.person],
      },
    };
  }

  private conflicts(): Problem[] {
    const problems: Problem[] = [];
    const first = new Map<string, string>();
    for (const environment of this.named) {
      const { name } = environment;
      const claims: [string, string][] = [
        [name.toLowerCase(), 'differs only in letter case from'],
        [identifyTarget(environment), 'has the same code and settings, and so the same resources or state, as'],
      ];
      for (const [key, message] of claims) {
        if (first.has(key))
          problems.push({ path: ['environments', name], message: `${message} ${first.get(key) ?? ''}` });
        else first.set(key, name);
      }
    }
    return problems;
  }
}

import { dirname, join } from 'node:path';
import which from 'which';
import { CheckFailure } from '../../domain/errors.js';
import { listSome } from '../../domain/text.js';
import type { SessionContext } from '../../ports/engine-session.js';
import { withLock } from '../files/locks.js';
import { childEnvironment } from '../process/environment.js';
import { findVersionRequest, isExact, satisfies, type VersionedTool, type VersionRequest } from './version-files.js';
import {
  defaultOfMise,
  findManagers,
  MANAGER_SETTINGS,
  miseBehind,
  type InstalledVersion,
  type ManagerOptions,
  type VersionManager,
} from './version-managers.js';

export type ChoiceContext = Pick<
  SessionContext,
  'environment' | 'checkout' | 'workFolder' | 'parentEnv' | 'signal' | 'progress'
>;

export interface WantedProgram {
  tool: VersionedTool;
  /** What the configuration says, which goes before the repository's files. */
  binary: string | undefined;
  version: string | undefined;
  /** What the names of those two settings start with. */
  keyPrefix: string;
  /** The `PATH` of the plan. */
  searchPath: string | undefined;
  /** Asks the program for its version. It throws a `CheckFailure` if there is no answer. */
  versionOf: (path: string) => Promise<string>;
  /** False for a version that driftwarden cannot use. */
  supports?: (version: string) => boolean;
}

export interface ChosenProgram extends InstalledVersion {
  /** Whether the repository has a file for its version. If so, the warnings say all that is wrong with that. */
  hasVersionFile: boolean;
  warnings: string[];
}

/** One search for a program, on `PATH` and among the versions that the managers have or can install. */
class Search {
  private readonly options: ManagerOptions;

  constructor(
    private readonly context: ChoiceContext,
    private readonly wanted: WantedProgram,
    private readonly onPath: string | null,
    private readonly mise: string | undefined,
  ) {
    const { environment, parentEnv, signal } = context;
    const inherited = Object.entries(parentEnv).filter(([name]) => !environment.secretVariables.includes(name));
    this.options = { env: childEnvironment(Object.fromEntries(inherited), MANAGER_SETTINGS, environment.env), signal };
  }

  /** The program that runs if nothing asks for a version. */
  async usual(): Promise<InstalledVersion> {
    const { tool, binary = tool.program, keyPrefix } = this.wanted;
    if (!this.onPath) {
      const fix = `Install it, or give its path as "${keyPrefix}binary".`;
      throw new CheckFailure('configuration', `${binary} was not found. ${fix}`);
    }
    return this.examine(this.mise ? await defaultOfMise(this.mise, tool, this.options) : this.onPath);
  }

  /** Without a manager this is the usual program, whatever its version. */
  async find(version: string, source: string): Promise<InstalledVersion> {
    const { workFolder, signal, progress } = this.context;
    const { tool } = this.wanted;
    const managers = await findManagers(tool, this.options, this.mise);
    if (managers.length === 0) return this.usual();
    // A program that another check is still unpacking must not be found.
    const lock = join(dirname(workFolder), `.install-${tool.name}`);
    const listed = await withLock(lock, signal, async () => {
      const found = (await this.newest(managers, version)) ?? (await this.usualIf(version));
      if (found) return found;
      progress(`installing ${tool.name} ${version}`);
      return this.install(managers, version, source);
    });
    const found = await this.examine(listed.path);
    // A build from source may not know its own version, and then only its manager does.
    if (!isExact(found.version)) return listed;
    if (satisfies(found.version, version)) return found;
    const differs = `${source} asks for ${tool.name} ${version}, but ${found.path} is ${found.version}.`;
    throw new CheckFailure('pin', `${differs} Install that version again.`);
  }

  private async examine(path: string): Promise<InstalledVersion> {
    return { path, version: await this.wanted.versionOf(path) };
  }

  /** A manager's own shim fails if the version is not installed. */
  private async usualIf(version: string): Promise<InstalledVersion | undefined> {
    const usual = await this.usual().catch(ignoreFailure);
    return usual && satisfies(usual.version, version) ? usual : undefined;
  }

  private async newest(managers: VersionManager[], wanted: string): Promise<InstalledVersion | undefined> {
    const lists = await Promise.all(managers.map((manager) => manager.installed().catch(ignoreFailure)));
    return lists
      .flatMap((list) => list ?? [])
      .filter(({ version }) => satisfies(version, wanted))
      .sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }))[0];
  }

  private async install(managers: VersionManager[], version: string, source: string): Promise<InstalledVersion> {
    const { tool, keyPrefix } = this.wanted;
    const failures: CheckFailure[] = [];
    for (const manager of managers) {
      await manager.install(version).catch((error: unknown) => {
        if (!(error instanceof CheckFailure)) throw error;
        failures.push(error);
      });
      const found = await this.newest([manager], version);
      if (found) return found;
    }
    const tried = managers.map(({ name }) => name).join(' and ');
    const fix = `Install it on the worker, or set "${keyPrefix}version" to the version that is to plan.`;
    throw new CheckFailure(
      'pin',
      `${source} asks for ${tool.name} ${version}, which ${tried} could not install. ${fix}`,
      {
        diagnostics: failures.flatMap(({ details }) => details.diagnostics ?? []),
        transient: failures.some(({ details }) => details.transient),
      },
    );
  }
}

function ignoreFailure(error: unknown): undefined {
  if (!(error instanceof CheckFailure)) throw error;
  return undefined;
}

function warningsAbout(
  { file, version: asked, disagreeing }: VersionRequest,
  used: string,
  { tool: { name }, binary, version: pinned, keyPrefix, supports }: WantedProgram,
): string[] {
  const overridingKey = pinned ? 'version' : binary && 'binary';
  if (asked === undefined) {
    const problem = `driftwarden cannot read a version of ${name} in ${file}, so ${used} made the plan.`;
    return overridingKey ? [] : [`${problem} Write an exact version there, or set "${keyPrefix}version".`];
  }
  if (!satisfies(used, asked)) {
    const differs = `${file} asks for ${name} ${asked}, but ${used} made the plan`;
    if (overridingKey) return [`${differs}, because the configuration sets "${keyPrefix}${overridingKey}".`];
    if (supports?.(asked) === false) return [`${differs}, because driftwarden cannot use that version.`];
    return [`${differs}. Install tenv or mise on the worker, or that version.`];
  }
  if (overridingKey) return [];
  return [
    ...(isExact(asked) ? [] : [`${file} does not pin ${name} to an exact version. ${used} made the plan.`]),
    ...(disagreeing.length ? [`${file} was followed, and ${listSome(disagreeing)} asks for another ${name}.`] : []),
  ];
}

/**
 * Finds the program that the configuration names, or else the version that the repository asks for. The caller must
 * still refuse a version other than the one that the configuration pins.
 */
export async function chooseProgram(context: ChoiceContext, wanted: WantedProgram): Promise<ChosenProgram> {
  const { tool, binary, version: pinned, supports } = wanted;
  const request = await findVersionRequest(context.checkout, context.environment.directory, tool);
  const onPath = await which(binary ?? tool.program, { path: wanted.searchPath, nothrow: true });
  const mise = onPath ? await miseBehind(onPath) : undefined;
  const search = new Search(context, wanted, onPath, mise);
  const version = pinned ?? request?.version;
  // To name a shim of mise is to leave the version to the repository.
  const isLookedFor = version !== undefined && (!binary || mise !== undefined) && supports?.(version) !== false;
  const source = pinned ? 'The configuration' : (request?.file ?? '');
  const found = isLookedFor ? await search.find(version, source) : await search.usual();
  const warnings = request ? warningsAbout(request, found.version, wanted) : [];
  return { ...found, hasVersionFile: request !== undefined, warnings };
}

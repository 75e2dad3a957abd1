// The repository's code as a draft has it so far, and everything that is deployed from it.
import { posix } from 'node:path';
import { CheckFailure } from '../../../../../domain/errors.js';
import { embeddedJson, type Json } from '../../../../../domain/json.js';
import { groupBy } from '../../../../../domain/lists.js';
import type { RawComparison } from '../../../../../domain/plan/comparison.js';
import type { Environment } from '../../../../../ports/environment.js';
import type { FixRequest } from '../../../../../ports/fix-context.js';
import { Compiler } from '../../run/compiler.js';
import { readRoot, type BicepRoot } from '../../run/root.js';
import { bicepSettings } from '../../settings.js';
import { enclosing } from '../../source/deployment.js';
import { parseSource, readSource, sourcesFrom, type Sources } from '../../source/files.js';
import { findPairings, readBicepFiles } from '../../source/find-roots.js';
import { Locator } from '../../source/locate.js';
import { propertyOf, statementsOf, stringOf, type Source } from '../../source/parse.js';
import { callsRegistry, withRegistryModules } from '../../source/registry.js';
import { jsonOf, type Entry } from '../../source/values.js';
import { isSame } from './goals.js';
import { applySplices, type Splice } from './writing.js';

/** An environment, or a parameter file or template that nobody watches. */
export interface Deployment {
  name: string;
  isWatched: boolean;
  entry: Entry;
  files: Set<string>;
}

/** What a deployment's code says of each resource. */
export class Evaluation {
  readonly locator: Locator;
  private readonly texts = new Map<string, string>();

  constructor(sources: Sources, entry: Entry) {
    this.locator = new Locator(sources, entry);
  }

  /** A condition that is not known is a part of the resource, so that a change of it shows. */
  resource(key: string): Json | undefined {
    const declared = this.locator.resources.get(key);
    if (declared?.body.kind !== 'object') return declared && jsonOf(declared.body);
    const conditions = enclosing(declared).flatMap(({ condition }) =>
      condition?.kind === 'unknown' ? condition.text : [],
    );
    const fields = [...declared.body.fields.values()].filter(({ name }) => name !== 'dependsOn');
    return { ...Object.fromEntries(fields.map(({ name, value }) => [name, jsonOf(value())])), '(if)': conditions };
  }

  changedIn(later: Evaluation): string[] {
    const keys = new Set([...this.locator.resources.keys(), ...later.locator.resources.keys()]);
    return [...keys].filter(
      (key) => this.textOf(key) !== later.textOf(key) && !isSame(this.resource(key), later.resource(key)),
    );
  }

  private textOf(key: string): string {
    const text = this.texts.get(key) ?? JSON.stringify([this.resource(key)]);
    this.texts.set(key, text);
    return text;
  }
}

export class Code {
  private readonly evaluations = new Map<Deployment, Evaluation>();

  constructor(
    readonly sources: Sources,
    /** The files that differ from the code that this was made from. */
    readonly edited: string[] = [],
  ) {}

  evaluate(deployment: Deployment): Evaluation {
    const evaluation = this.evaluations.get(deployment) ?? new Evaluation(this.sources, deployment.entry);
    this.evaluations.set(deployment, evaluation);
    return evaluation;
  }

  /** Undefined if the splices break a file's syntax. */
  with(splices: Splice[]): Code | undefined {
    const sources = new Map(this.sources);
    const byFile = groupBy(splices, ({ source }) => source.path ?? '');
    const unreadable = (source: Source): number => statementsOf(source, 'unreadable').length;
    for (const [path, own] of byFile) {
      const before = this.sources.get(path);
      const after = parseSource(applySplices(before?.text ?? '', own), path);
      if (!before || unreadable(after) > unreadable(before)) return undefined;
      sources.set(path, after);
    }
    return new Code(sources, [...byFile.keys()]);
  }
}

export interface Repository {
  code: Code;
  own: Deployment;
  others: Deployment[];
}

/** The configuration's values are text until the template types them, and a condition needs them typed. */
function typedAsDeclared(parameters: Entry['parameters'], template: Source | undefined): Entry['parameters'] {
  const declared = template ? statementsOf(template, 'param') : [];
  const typed = Object.entries(parameters).map(([name, value]): [string, Json] => {
    const { type } = declared.find((own) => own.name.toLowerCase() === name.toLowerCase()) ?? {};
    const kind = /^(?:bool|int|array|object)\b/.exec(template?.text.slice(type?.start ?? 0, type?.end ?? 0) ?? '')?.[0];
    if (typeof value !== 'string' || !kind) return [name, value];
    return [
      name,
      kind === 'bool'
        ? value.trim().toLowerCase() === 'true'
        : kind === 'int'
          ? Number(value)
          : (embeddedJson(value) ?? value),
    ];
  });
  return Object.fromEntries(typed);
}

function deploymentOf(environment: Environment, { template, parameterFile, sources }: BicepRoot): Deployment {
  const { parameters, resourceGroup } = bicepSettings.read(environment);
  const entry = {
    template,
    parameterFile,
    resourceGroup,
    parameters: typedAsDeclared(parameters, sources.get(template)),
  };
  return { name: environment.name, isWatched: true, entry, files: new Set(sources.keys()) };
}

function unlessCheckFails(error: unknown): undefined {
  if (error instanceof CheckFailure) return undefined;
  throw error;
}

/** Only the compiler knows a registry's modules. If it fails, their resources cannot be located. */
async function compile({ environment, top, parentEnv }: FixRequest, template: string): Promise<Json> {
  const signal = AbortSignal.timeout(environment.timeout);
  const compiler = new Compiler({ environment, checkout: top, parentEnv, signal, progress: () => undefined });
  await compiler.find();
  return compiler.build(template);
}

/** A JSON parameter file does not name its template. Those that lie beside this environment's are taken to be for the same. */
async function findNeighbours({ top, files }: FixRequest, { parameterFile = '' }: Entry): Promise<string[]> {
  const isBeside = (file: string): boolean =>
    /\.jsonc?$/i.test(file) && posix.dirname(file) === posix.dirname(parameterFile);
  const sources = await Promise.all(files.filter(isBeside).map((file) => readSource(top, file)));
  const isParameters = ({ json }: Source): boolean =>
    /deploymentParameters/i.test(stringOf(propertyOf(json, '$schema')?.value) ?? '');
  return isBeside(parameterFile) ? sources.filter(isParameters).flatMap(({ path }) => path ?? []) : [];
}

async function read(request: FixRequest): Promise<Repository> {
  const { top, files, environment, siblings } = request;
  const sources = await readBicepFiles(top, files);
  const sourceOf = async (path: string): Promise<Source> => {
    const source = sources.get(path) ?? (await readSource(top, path));
    sources.set(path, source);
    return source;
  };
  const root = await readRoot(top, environment, sourceOf);
  const own = deploymentOf(environment, root);
  const pairings: Pick<Entry, 'template' | 'parameterFile'>[] = findPairings(sources, files);
  const watched = [own];
  for (const sibling of siblings.filter(({ engine }) => engine === environment.engine)) {
    const other = await readRoot(top, sibling, sourceOf).catch(unlessCheckFails);
    if (other) watched.push(deploymentOf(sibling, other));
  }

  const paired = new Set([...pairings, ...watched.map(({ entry }) => entry)].map(({ parameterFile }) => parameterFile));
  const neighbours = (await findNeighbours(request, own.entry)).filter((file) => !paired.has(file));
  const others = watched.slice(1);
  for (const { template, parameterFile } of [
    ...pairings,
    ...neighbours.map((file) => ({ ...root, parameterFile: file })),
  ]) {
    const isIt = ({ entry }: Deployment): boolean =>
      parameterFile ? entry.parameterFile === parameterFile : entry.template === template;
    if (watched.some(isIt)) continue;
    const reached = await sourcesFrom([template, parameterFile ?? template], sourceOf);
    const entry = { template, parameterFile, parameters: {} };
    others.push({ name: parameterFile ?? template, isWatched: false, entry, files: new Set(reached.keys()) });
  }

  const template = callsRegistry(root.sources)
    ? await compile(request, root.template).catch(unlessCheckFails)
    : undefined;
  return { code: new Code(withRegistryModules(sources, root.template, template)), own, others };
}

const repositories = new WeakMap<RawComparison, Promise<Repository>>();

/** A comparison is of one commit, so all its cases are drafted from one reading. */
export function readRepository(request: FixRequest): Promise<Repository> {
  const repository = repositories.get(request.comparison) ?? read(request);
  repositories.set(request.comparison, repository);
  return repository;
}

import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { groupBy } from '../../../../../domain/lists.js';
import { realigned } from '../../../../../infra/hcl/alignment.js';
import { applySplices, type Splice } from '../../../../../infra/hcl/splices.js';
import type { Block, Expression, HclFile, Place, Source } from '../../../../../infra/hcl/syntax.js';
import { readDeployments, type Deployment, type ReadsWrapped } from '../../code/model/deployments.js';
import { evaluateRoot, type EvaluatedRoot } from '../../code/model/evaluated-root.js';
import { ModuleInstance } from '../../code/model/module-instance.js';
import { chainOf, downloadOf } from '../../code/model/module-instance.js';
import { Planned } from '../../code/model/planned.js';
import {
  DOCUMENT_FILE,
  parseFile,
  variableFileBody,
  variableHolder,
  type Code,
} from '../../code/model/repository-code.js';
import { entriesOf, MISSING, termOf } from '../../code/model/value.js';
import { CODE_FILE, VAR_FILE } from '../../code/module-files.js';
import type { FixContext } from '../context.js';
import type { Goal } from './goals.js';
import { sideEffectsIn } from './side-effects.js';

interface Deployments {
  own: Deployment;
  others: Deployment[];
  planned: Planned;
}

/** The code after some edits, with its evaluation. It is immutable: an edit returns a new `EditedCode`. */
export class EditedCode {
  readonly evaluated: EvaluatedRoot;
  private readonly otherRoots = new Map<Deployment, EvaluatedRoot>();

  private constructor(
    private readonly deployments: Deployments,
    private readonly code: Code,
  ) {
    this.evaluated = evaluateRoot({ code, deployment: deployments.own, planned: deployments.planned });
  }

  static async open(context: FixContext, readWrapped?: ReadsWrapped): Promise<EditedCode> {
    const { code, own, others } = await readDeployments(context, readWrapped);
    return new EditedCode({ own, others, planned: new Planned(context.plan.resources) }, code);
  }

  /** Undefined if the result does not parse. */
  async after(splices: Splice[]): Promise<EditedCode | undefined> {
    // An activity has to go on sending heartbeats through a large case.
    await yieldToEventLoop();
    let { code } = this;
    for (const [path, own] of groupBy(splices, ({ source }) => source.path)) {
      const file = own[0] && (await parseFile(applySplices(own[0].source, own)));
      if (!file || !(file.parsed ?? Object.values(file.documents).find(Boolean))) return undefined;
      code = code.files.has(path) ? code.with(file) : code.withNew(file);
    }
    return new EditedCode(this.deployments, code);
  }

  parsed({ path }: Source): HclFile | undefined {
    return this.code.files.get(path)?.parsed;
  }

  isInVariable({ source, start }: Place): boolean {
    const blocks = this.parsed(source)?.blocks ?? [];
    return blocks.some((block) => block.type === 'variable' && block.start <= start && start < block.end);
  }

  /** The other deployments of this very root. */
  get twins(): Deployment[] {
    return this.deployments.others.filter(({ root }) => root === this.deployments.own.root);
  }

  rootModule(deployment = this.deployments.own): ModuleInstance {
    return new ModuleInstance({ code: this.code, deployment, planned: new Planned() }, deployment.root);
  }

  get workspace(): string {
    return this.deployments.own.workspace;
  }

  /** What a new value for a root variable can be added to: a wrapper's inputs, then the variable files from the last. */
  get valueHolders(): (Block | Expression<'object'>)[] {
    const { inputHolder, varFiles } = this.deployments.own;
    const files = varFiles.flatMap((path) => this.code.at(path) ?? []).toReversed();
    const holders = [inputHolder?.(this.code), ...files.map(variableHolder)].filter((holder) => !!holder);
    // Such a file is often encrypted or closely guarded, so it comes last.
    const isForSecrets = ({ source }: Place): boolean => /secret/i.test(basename(source.path));
    return holders
      .filter(({ source }) => source.isEditable)
      .sort((a, b) => Number(isForSecrets(a)) - Number(isForSecrets(b)));
  }

  /** Whether any deployment gives a value to this name, which a new variable of the root would then take. */
  isGivenAnywhere(name: string): boolean {
    const { own, others } = this.deployments;
    const isInFile = (path: string): boolean => {
      const file = this.code.at(path);
      return (file && variableFileBody(file)?.attributes.has(name)) ?? false;
    };
    return [own, ...others].some(
      ({ root, env, varFiles, inputs }) =>
        root === own.root &&
        (`TF_VAR_${name}` in env ||
          varFiles.some(isInFile) ||
          (inputs !== undefined && entriesOf(inputs(this.code)).some(([key]) => key === name))),
    );
  }

  /** Whether a file is in this folder itself, and not linked into it. */
  isInFolder({ path }: Source, folder: string): boolean {
    return dirname(join(this.code.top, path)) === folder;
  }

  /** An empty file. Undefined if the name is taken. */
  newFile(folder: string, name: string, lineEnd: Source['lineEnd']): Source | undefined {
    const path = relative(this.code.top, join(folder, name));
    if (this.code.files.has(path) || existsSync(join(folder, name))) return undefined;
    return { path, text: '', lineEnd, isEditable: true, asSaved: (text) => text.replaceAll('\n', lineEnd) };
  }

  /** A file of the root, or a file of its variables, as against one of a module. */
  belongsToRoot({ path }: Source): boolean {
    const { root, isTofu, varFiles } = this.deployments.own;
    const files = [...(this.code.filesOf(root, isTofu) ?? []), ...varFiles.map((file) => this.code.at(file))];
    return files.some((file) => file?.source.path === path);
  }

  /** Where a block that could not be read seems to be. */
  findUnreadBlock(type: string, name: string): Place | undefined {
    const files = [...this.evaluated.paths].flatMap((path) => this.code.files.get(path) ?? []);
    const unread = files.filter(({ source, parsed }) => parsed?.source !== source);
    return unread.flatMap(({ source }) => {
      const typeAt = source.text.indexOf(`"${type}"`);
      const start = typeAt < 0 ? -1 : source.text.indexOf(`"${name}"`, typeAt);
      return start < 0 ? [] : [{ source, start, end: start }];
    })[0];
  }

  /** The addresses in this environment that the edits which led to `next` change, though no goal asks for it. */
  sideEffectsOf(next: EditedCode, goals: Map<string, Goal>): string[] {
    return sideEffectsIn(this.evaluated, next.evaluated, goals);
  }

  /** The other deployments that those edits change. */
  othersChangedBy(next: EditedCode, splices: Splice[]): Deployment[] {
    const paths = splices.map(({ source }) => source.path);
    // A document may be read from anywhere.
    const mayRead = (other: Deployment, path: string): boolean =>
      this.reads(other, path) || (DOCUMENT_FILE.test(path) && !CODE_FILE.test(path) && !VAR_FILE.test(path));
    return this.deployments.others.filter((other) => {
      const inputsIn = ({ code }: EditedCode): string => termOf(other.inputs?.(code) ?? MISSING);
      const hasOtherInputs = inputsIn(this) !== inputsIn(next);
      if (hasOtherInputs && other.isBlind) return true;
      return (
        (hasOtherInputs || paths.some((path) => mayRead(other, path))) &&
        sideEffectsIn(this.evaluateOther(other), next.evaluateOther(other), new Map()).length > 0
      );
    });
  }

  /** The deployments that read any of these files and that nobody watches, so that no plan will be made for them. */
  unwatchedReadersOf(paths: string[]): Deployment[] {
    return this.deployments.others.filter(
      (other) => !other.environment && paths.some((path) => this.reads(other, path)),
    );
  }

  private reads(other: Deployment, path: string): boolean {
    if (CODE_FILE.test(path)) return this.evaluateOther(other).paths.has(path);
    return other.varFiles.some((file) => this.code.at(file)?.source.path === path);
  }

  async editsSince(start: EditedCode): Promise<FileEdits> {
    const edits: FileEdits = new Map();
    for (const [path, { source, parsed }] of this.code.files) {
      const original = start.code.files.get(path)?.source ?? { ...source, text: '' };
      if (original.text === source.text) continue;
      edits.set(path, source.asSaved((parsed ? await realigned(original, source) : source).text));
    }
    return edits;
  }

  /** No other root has been initialised here, but it may call the modules that this one has downloaded. */
  private get downloads(): Map<string, string> {
    const modules = [...this.evaluated.declared.values()].flatMap(chainOf).map(({ module }) => module);
    // A source that is worked out may be another one in another root.
    const isPinned = ({ attributes }: Block): boolean =>
      ['source', 'version'].every((name) => (attributes.get(name)?.value.kind ?? 'literal') === 'literal');
    return new Map(
      modules.flatMap(({ call, folder }) => (call && isPinned(call.block) ? [[downloadOf(call.block), folder]] : [])),
    );
  }

  private evaluateOther(deployment: Deployment): EvaluatedRoot {
    const installed =
      deployment.root === this.deployments.own.root ? this.deployments.own.installed : deployment.installed;
    const evaluated =
      this.otherRoots.get(deployment) ??
      evaluateRoot({
        code: this.code,
        deployment: { ...deployment, installed },
        planned: new Planned(),
        downloads: this.downloads,
      });
    this.otherRoots.set(deployment, evaluated);
    return evaluated;
  }
}

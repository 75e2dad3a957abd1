import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { realigned } from '../../../../../infra/hcl/alignment.js';
import { applySplices, type Splice } from '../../../../../infra/hcl/splices.js';
import type { Place, Source } from '../../../../../infra/hcl/syntax.js';
import { readDeployments, type Deployment } from '../../code/model/deployments.js';
import { evaluateRoot, type EvaluatedRoot } from '../../code/model/evaluated-root.js';
import { Planned } from '../../code/model/planned.js';
import { parseFile, type Code } from '../../code/model/repository-code.js';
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

  static async open(context: FixContext): Promise<EditedCode> {
    const { code, own, others } = await readDeployments(context);
    return new EditedCode({ own, others, planned: new Planned(context.plan.resources) }, code);
  }

  /** Undefined if the result does not parse. */
  async after(source: Source, splices: Splice[]): Promise<EditedCode | undefined> {
    // An activity has to go on sending heartbeats through a large case.
    await yieldToEventLoop();
    const file = await parseFile(applySplices(source, splices));
    const isRead = file.parsed ?? file.documents.json ?? file.documents['json-template'];
    return isRead && new EditedCode(this.deployments, this.code.with(file));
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

  /**
   * What the edit of `source` that led to `next` changes and no goal asks for, in this root or in any other deployment.
   */
  sideEffectsOf(next: EditedCode, { path }: Source, goals: Map<string, Goal>): string[] {
    const here = sideEffectsIn(this.evaluated, next.evaluated, goals);
    const elsewhere = this.deployments.others.flatMap((other) => {
      const before = this.evaluateOther(other);
      const isCode = /\.(?:tf|tofu)$/.test(path);
      if (isCode && !before.paths.has(path)) return [];
      return sideEffectsIn(before, next.evaluateOther(other), new Map()).length ? [other.name] : [];
    });
    return [...here, ...new Set(elsewhere)];
  }

  async editsSince(start: EditedCode): Promise<FileEdits> {
    const edits: FileEdits = new Map();
    for (const [path, { source, parsed }] of this.code.files) {
      const original = start.code.files.get(path)?.source;
      if (!original || original.text === source.text) continue;
      edits.set(path, source.asSaved((parsed ? await realigned(original, source) : source).text));
    }
    return edits;
  }

  private evaluateOther(deployment: Deployment): EvaluatedRoot {
    const installed =
      deployment.root === this.deployments.own.root ? this.deployments.own.installed : deployment.installed;
    const evaluated =
      this.otherRoots.get(deployment) ??
      evaluateRoot({ code: this.code, deployment: { ...deployment, installed }, planned: new Planned() });
    this.otherRoots.set(deployment, evaluated);
    return evaluated;
  }
}

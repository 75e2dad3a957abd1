import { setImmediate as breathe } from 'node:timers/promises';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { realigned } from '../../../../../infra/hcl/alignment.js';
import { applySplices, type Splice } from '../../../../../infra/hcl/splices.js';
import type { Place, Source } from '../../../../../infra/hcl/syntax.js';
import type { FixContext } from '../../../../../ports/fix-context.js';
import type { Goal } from './goals.js';
import { parseFile, type Code } from '../../code/model/repository-code.js';
import { readDeployments, type Deployment } from '../../code/model/deployments.js';
import { estateOf, type Estate } from '../../code/model/evaluated-root.js';
import { Planned } from '../../code/model/planned.js';
import { strayChanges } from './reach.js';

interface Site {
  own: Deployment;
  others: Deployment[];
  planned: Planned;
}

/** The code after some edits, and what it says. It never changes: an edit gives another. */
export class Workbench {
  readonly estate: Estate;
  private readonly otherEstates = new Map<Deployment, Estate>();

  private constructor(
    private readonly site: Site,
    private readonly code: Code,
  ) {
    this.estate = estateOf({ code, deployment: site.own, planned: site.planned });
  }

  static async open(context: FixContext): Promise<Workbench> {
    const { code, own, others } = await readDeployments(context);
    return new Workbench({ own, others, planned: new Planned(context.plan.resources) }, code);
  }

  /** Undefined if the result does not parse. */
  async after(source: Source, splices: Splice[]): Promise<Workbench | undefined> {
    // An activity has to go on sending heartbeats through a large case.
    await breathe();
    const file = await parseFile(applySplices(source, splices));
    const isRead = file.parsed ?? file.documents.json ?? file.documents['json-template'];
    return isRead && new Workbench(this.site, this.code.with(file));
  }

  /** A file of the root, or a file of its variables, as against one of a module. */
  isRoots({ path }: Source): boolean {
    const { root, isTofu, varFiles } = this.site.own;
    const files = [...(this.code.filesOf(root, isTofu) ?? []), ...varFiles.map((file) => this.code.at(file))];
    return files.some((file) => file?.source.path === path);
  }

  /** Where a block that could not be read seems to be. */
  labelsOf(type: string, name: string): Place | undefined {
    const files = [...this.estate.paths].flatMap((path) => this.code.files.get(path) ?? []);
    const unread = files.filter(({ source, parsed }) => parsed?.source !== source);
    return unread.flatMap(({ source }) => {
      const typeAt = source.text.indexOf(`"${type}"`);
      const start = typeAt < 0 ? -1 : source.text.indexOf(`"${name}"`, typeAt);
      return start < 0 ? [] : [{ source, start, end: start }];
    })[0];
  }

  /** What `next`, which has another `source`, changes that nobody asked for: here, or where no plan of ours can see. */
  straysOf(next: Workbench, { path }: Source, goals: Map<string, Goal>): string[] {
    const here = strayChanges(this.estate, next.estate, goals);
    const elsewhere = this.site.others.flatMap((other) => {
      const before = this.estateOf(other);
      const isCode = /\.(?:tf|tofu)$/.test(path);
      if (isCode && !before.paths.has(path)) return [];
      return strayChanges(before, next.estateOf(other), new Map()).length ? [other.name] : [];
    });
    return [...here, ...new Set(elsewhere)];
  }

  async editsSince(start: Workbench): Promise<FileEdits> {
    const edits: FileEdits = new Map();
    for (const [path, { source, parsed }] of this.code.files) {
      const original = start.code.files.get(path)?.source;
      if (!original || original.text === source.text) continue;
      edits.set(path, source.asSaved((parsed ? await realigned(original, source) : source).text));
    }
    return edits;
  }

  private estateOf(deployment: Deployment): Estate {
    const installed = deployment.root === this.site.own.root ? this.site.own.installed : deployment.installed;
    const estate =
      this.otherEstates.get(deployment) ??
      estateOf({ code: this.code, deployment: { ...deployment, installed }, planned: new Planned() });
    this.otherEstates.set(deployment, estate);
    return estate;
  }
}

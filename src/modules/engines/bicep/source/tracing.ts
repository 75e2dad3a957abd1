import type { Origin } from '../../../../domain/estate/facts.js';
import type { AttributeChange, CodePlace, Finding } from '../../../../domain/findings/finding.js';
import { withAnyIndex } from '../../../../domain/json-paths.js';
import { cutText } from '../../../../domain/text.js';
import { earliest, type Instant } from '../../../../domain/time.js';
import { savedText } from '../../../../infra/files/read.js';
import type { Commit, History } from '../../../../infra/git/history.js';
import { isEvaluated, type WhatIfChange } from '../../../clouds/azure/what-if.js';
import type { WhatIfAnalysis } from '../rules/analyse.js';
import type { Sides } from '../rules/sides.js';
import type { BicepRoot } from '../run/root.js';
import { parseSource } from './files.js';
import { Locator, stepsOf } from './locate.js';
import { lazy, type Entry } from './values.js';

/** The last check that gave a verdict. */
export interface LastRun {
  sides: Sides;
  findings: Map<string, Finding>;
  startedAt: Instant;
}

/**
 * Whether the template has changed a value since the last check, while the live value stayed the same. Undefined if
 * that check cannot tell, so that only the repository's history can. An empty path stands for a resource that does not
 * exist.
 */
function hasCodeMoved(address: string, path: string, now: Sides, last: LastRun | undefined): boolean | undefined {
  const kind = last?.sides.kindOf(address);
  if (!last || !kind || !isEvaluated({ kind })) return path === '' && kind ? false : undefined;
  const earlier = last.findings.get(address);
  if (path === '') return kind === 'Create' && earlier?.codeMovedAfter !== undefined;
  const moved = (side: 'before' | 'after'): boolean =>
    last.sides.valueOf(side, address, path) !== now.valueOf(side, address, path);
  const drifted = earlier?.attributes.find((attribute) => attribute.path === path);
  if (moved('before')) return moved('after') ? undefined : false;
  return drifted ? drifted.codeMoved === true : moved('after');
}

const MOST_COMMITS = 10;
/** Each earlier version of a file is read from git and parsed once, for all the findings of a check. */
const MOST_VERSIONS = 100;
const LONGEST_SUBJECT = 200;

export interface TracedPast {
  history: History;
  now: Sides;
  last: (LastRun & { commit: string }) | undefined;
}

/** Gives findings their place in the code, and says of each value whether the template has moved on from it. */
export class Tracer {
  /** A check without findings has nothing to locate. */
  private readonly locator = lazy(() => new Locator(this.root.sources, this.entry));
  private readonly commits = new Map<string, Promise<Commit[]>>();
  private readonly versions = new Map<string, Locator>();

  constructor(
    private readonly root: BicepRoot,
    private readonly entry: Entry,
    private readonly analysis: WhatIfAnalysis,
    private readonly past?: TracedPast,
  ) {}

  async findings(): Promise<Finding[]> {
    const { findings, likelyNoise = [] } = this.analysis.report;
    const noisy = new Set(
      likelyNoise.flatMap(({ addresses, path }) => addresses.map((address) => `${address} ${withAnyIndex(path)}`)),
    );
    const traced: Finding[] = [];
    for (const finding of findings) {
      const { address, attributes } = finding;
      const isNoisy =
        attributes.length > 0 && attributes.every(({ path }) => noisy.has(`${address} ${withAnyIndex(path)}`));
      const change = this.analysis.changes.get(address);
      traced.push({ ...(change ? await this.trace(finding, change) : finding), likelyNoise: isNoisy || undefined });
    }
    return traced;
  }

  private async trace(finding: Finding, change: WhatIfChange): Promise<Finding> {
    const { id, deltas, after } = change;
    const declaredAt = this.locator().declarationOf(id, after);
    const attributes: AttributeChange[] = [];
    const moves =
      finding.action === 'create' ? [await this.moveOf(finding, '', declaredAt, (old) => !old.mayDeclare(id))] : [];
    for (const [index, attribute] of finding.attributes.entries()) {
      const delta = deltas[index];
      const steps = delta ? stepsOf(change, delta) : [];
      const setting = this.locator().settingOf(id, steps, after);
      const live = delta?.before ?? null;
      const literal = typeof live === 'object' ? live && undefined : String(live).toLowerCase();
      const isLive = (code: Locator): boolean => {
        const set = code.settingOf(id, steps, after)?.literal;
        return literal !== undefined && (set ? set.toLowerCase() : set) === literal;
      };
      const move = await this.moveOf(finding, delta?.path ?? attribute.path, setting?.place, isLive);
      moves.push(move);
      attributes.push({ ...attribute, setAt: setting?.place, codeMoved: move && true });
    }
    const codeMovedAfter = earliest(moves.map((move) => move?.after));
    return { ...finding, attributes, declaredAt, codeMovedAfter, origin: moves.find((move) => move?.origin)?.origin };
  }

  private async moveOf(
    { address }: Finding,
    path: string,
    place: CodePlace | undefined,
    isAsLive: (code: Locator) => boolean,
  ): Promise<{ after: string; origin: Origin | undefined } | undefined> {
    if (!this.past) return undefined;
    const { now, last } = this.past;
    const moved = hasCodeMoved(address, path, now, last);
    if (moved === false) return undefined;
    const commit = place && !isAsLive(this.locator()) ? await this.commitAfter(place.file, isAsLive) : undefined;
    const origin =
      commit && this.originOf(commit, 'found', path ? 'changed it from the value that is live' : 'declared it');
    const earlier = last?.findings.get(address);
    if (moved && last)
      return {
        after: earlier?.codeMovedAfter ?? last.startedAt,
        origin: origin ?? earlier?.origin ?? (await this.latestSince(last.commit)),
      };
    return commit && { after: commit.date, origin };
  }

  /** The newest commit before which the file satisfied `wasSo`. */
  private async commitAfter(file: string, wasSo: (code: Locator) => boolean): Promise<Commit | undefined> {
    for (const commit of await this.commitsTouching([file])) {
      const key = `${commit.commit} ${file}`;
      if (!this.versions.has(key) && this.versions.size < MOST_VERSIONS) {
        const text = (await this.past?.history.fileAt(`${commit.commit}^`, file)) ?? '';
        const sources = new Map(this.root.sources).set(file, parseSource(savedText(text).text, file));
        this.versions.set(key, new Locator(sources, this.entry));
      }
      const before = this.versions.get(key);
      if (before && wasSo(before)) return commit;
    }
    return undefined;
  }

  /** After a forced push, the earlier commit may be gone. */
  private async latestSince(earlier: string): Promise<Origin | undefined> {
    const [latest] = await this.commitsTouching(this.root.paths, earlier).catch(() => []);
    return latest && this.originOf(latest, 'likely', 'is the last to change the template or its parameters');
  }

  private commitsTouching(paths: string[], after?: string): Promise<Commit[]> {
    const key = [after, ...paths].join();
    const found =
      this.commits.get(key) ?? this.past?.history.commitsTouching(paths, MOST_COMMITS, after) ?? Promise.resolve([]);
    this.commits.set(key, found);
    return found;
  }

  private originOf({ files, subject, ...commit }: Commit, status: 'found' | 'likely', basis: string): Origin {
    const shown = cutText(this.analysis.redactor.text(subject), LONGEST_SUBJECT);
    return { ...commit, status, basis, subject: shown, file: files[0] ?? '' };
  }
}

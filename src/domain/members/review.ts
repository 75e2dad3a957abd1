import type { CloudRules } from '../cloud-rules.js';
import type { StateAddress } from '../estate/facts.js';
import type { Tracked } from '../estate/tracked.js';
import { findingKey, type Finding } from '../findings/finding.js';
import type { Report } from '../findings/report.js';
import { field, type Json } from '../json.js';
import { flatMap, groupBy } from '../lists.js';
import type { Analysis } from '../plan/analyse.js';
import type { MarkedFinding } from '../plan/finding-writer.js';
import { meaningText } from '../plan/meaning.js';
import { isComputedOnly } from '../plan/plan.js';
import type { KeyedHash } from '../secrets/redactor.js';
import { judgeEffects, type Candidate } from './candidate.js';
import { withConflicts, withReplaced } from './conflicts.js';
import { MemberWriter } from './findings.js';
import { isChangedByPlan } from './inline.js';
import type { ParentCollection } from './member.js';
import { Owners } from './owners.js';
import {
  attributeCandidate,
  attributeKey,
  ignoredAttributes,
  isRisky,
  objectKey,
  refreshedAttributes,
  type Refreshed,
} from './refresh-only.js';
import { againstCode, isParent, refreshedCollections, subtractDeclared, type Subtraction } from './subtract.js';

/** The value that the code gives a candidate's attribute, or what an earlier check concluded from that. */
type Answer = { value: Json | undefined } | { isDeclared: boolean };

export interface ReviewContext {
  analysis: Analysis;
  state: Tracked[];
  rules: CloudRules;
  keyedHash: KeyedHash;
  /** The collections that were read from the cloud. */
  listed?: ParentCollection[];
  managersElsewhere?: (key: string) => StateAddress[];
  /** The earlier value of an attribute that was a finding, which an apply may since have copied into the state. */
  rememberedValue?: (key: string, live: Json) => Json | undefined;
}

/**
 * Compares the live members with what one plan declares. It finds the candidates, and its caller decides which are
 * drift.
 */
export class MemberReview {
  readonly writer: MemberWriter;
  readonly owners: Owners;
  readonly collections: ParentCollection[];
  readonly declared: Subtraction['declared'];
  /** The keys of the attributes that are back at their earlier value, while the state still has the edit. */
  readonly reverted = new Set<string>();
  candidates: Candidate[];
  private readonly underExclusive: Subtraction['underExclusive'];
  private readonly leftAlone: Refreshed[];

  constructor(private readonly context: ReviewContext) {
    const { analysis, state, rules, keyedHash, listed = [], managersElsewhere } = context;
    const parents = state.filter(isParent);
    this.writer = new MemberWriter(analysis, keyedHash);
    this.owners = new Owners(state, rules, managersElsewhere);
    this.collections = [...refreshedCollections(parents, rules), ...listed];
    const subtraction = subtractDeclared(this.collections, this.owners, rules, (parent) =>
      analysis.index.changes.get(this.writer.address(parent)),
    );
    this.declared = subtraction.declared;
    this.underExclusive = subtraction.underExclusive;
    const untouched = new Map(analysis.report.refreshOnly.map(({ address, paths }) => [address, paths]));
    this.leftAlone = untouched.size
      ? refreshedAttributes(parents, rules).filter(({ resource, attribute }) =>
          untouched.get(this.writer.address(resource))?.includes(attribute),
        )
      : [];
    this.candidates = [...subtraction.candidates, ...this.riskyAttributes(parents)];
  }

  /** The keys of the collections that were read. Each resource stands for its own attributes. */
  get readKeys(): string[] {
    const read = this.collections.filter(({ notChecked }) => !notChecked).map(({ key }) => key);
    return [...read, ...this.context.state.filter(isParent).map(objectKey)];
  }

  get deletedParents(): string[] {
    return this.context.state.filter(({ isDeleted }) => isDeleted).map((parent) => this.writer.address(parent));
  }

  /** Whether the plan removes this parent. Its code is then gone, so nothing shows which members it declared. */
  isLeaving(parent: Tracked): boolean {
    return this.context.analysis.index.changes.get(this.writer.address(parent))?.after === null;
  }

  /** Drops the unsure candidates that the code declares. `answerFor` returns undefined if it cannot tell. */
  resolveUnsure(answerFor: (candidate: Candidate) => Answer | undefined): void {
    const { rules, analysis } = this.context;
    this.candidates = flatMap(this.candidates, (candidate) => {
      const answer = candidate.isUnsure ? answerFor(candidate) : undefined;
      if (!answer) return [candidate];
      const known = 'isDeclared' in answer && !answer.isDeclared ? { ...candidate, isUnsure: false } : undefined;
      const settled = 'value' in answer ? againstCode(candidate, answer.value, rules, analysis.redactor) : known;
      if (!settled) this.declared.set(candidate.member.key, 'code');
      return settled ? [settled] : [];
    });
  }

  finding(candidate: Candidate, predates = false): MarkedFinding {
    const { finding, marks } = this.writer.finding(candidate, predates);
    return { finding: withReplaced(finding, candidate, this.owners, this.context.analysis.index), marks };
  }

  /** The plan's report with `added` appended, and with its existing findings annotated from the members. */
  reportWith(added: Finding[]): Report {
    const { analysis, rules } = this.context;
    const { report, index } = analysis;
    const own = withConflicts(report.findings, this.collections, this.owners, rules, index);
    const findings = [...own.map((finding) => this.withEffectsOfMembers(finding)), ...added];
    const hasVerdict = report.verdict !== 'unknown' || (report.error?.kind === 'incomplete' && added.length > 0);
    return {
      ...report,
      ...(hasVerdict && findings.length > 0 && { verdict: 'drift', error: null }),
      findings,
      refreshOnly: this.leftAloneBeside(added),
    };
  }

  private riskyAttributes(parents: Tracked[]): Candidate[] {
    const { analysis, rules, rememberedValue } = this.context;
    const found = new Map<string, Candidate>();
    const consider = (resource: Tracked, attribute: string, earlier: Json | undefined): void => {
      const candidate = attributeCandidate(resource, attribute, earlier);
      const change = analysis.index.changes.get(this.writer.address(resource));
      const isPlanned = isChangedByPlan(change, attribute) || change?.after === null;
      if (!isPlanned && !found.has(candidate.member.key) && isRisky(candidate, analysis.redactor, this.context.rules))
        found.set(candidate.member.key, candidate);
    };
    for (const resource of rememberedValue ? parents : []) {
      for (const [attribute, live] of Object.entries(resource.values ?? {}) as [string, Json][]) {
        const earlier = rememberedValue?.(attributeKey(resource, attribute), live);
        if (earlier === undefined) continue;
        // Once an apply has copied the edit into the state, reverting it would look like another edit.
        if (
          meaningText(earlier) === meaningText(live) &&
          meaningText(live) !== meaningText(field(resource.stored, attribute) ?? null)
        )
          this.reverted.add(attributeKey(resource, attribute));
        consider(resource, attribute, earlier);
      }
    }
    for (const { resource, attribute, state } of this.leftAlone) {
      if (!this.reverted.has(attributeKey(resource, attribute))) consider(resource, attribute, state);
    }
    for (const resource of parents) {
      for (const attribute of ignoredAttributes(resource, rules)) consider(resource, attribute, undefined);
    }
    return [...found.values()];
  }

  /**
   * The plan of an exclusive resource names an extra rule only by its id. The rule's live values show what it opens.
   */
  private withEffectsOfMembers(finding: Finding): Finding {
    const extras = this.underExclusive
      .filter(({ owner }) => this.writer.address(owner) === findingKey(finding))
      .map(({ candidate }) => candidate);
    if (extras.length === 0) return finding;
    const exposure = extras
      .map((extra) => judgeEffects(extra, this.context.analysis.redactor, this.context.rules).exposure)
      .find(Boolean);
    const note = `live, but not managed by any rule resource: ${extras.map((extra) => this.writer.name(extra)).join(', ')}`;
    return { ...finding, exposure: finding.exposure ?? exposure, note };
  }

  private leftAloneBeside(added: Finding[]): Report['refreshOnly'] {
    const reported = new Set(
      added.flatMap(({ address, attributes }) => attributes.map(({ path }) => `${address} ${path}`)),
    );
    const rest = this.leftAlone
      .filter(({ resource, attribute }) => !isComputedOnly(this.context.analysis.index, resource.type, attribute))
      .filter(({ resource, attribute }) => !reported.has(`${this.writer.address(resource)} ${attribute}`));
    const edited = [...groupBy(rest, ({ resource }) => this.writer.address(resource))].map(([address, own]) => ({
      address,
      paths: own.map(({ attribute }) => attribute),
      values: own.map(({ resource, attribute }) => ({
        path: attribute,
        state: this.writer.value(resource, attribute, field(resource.stored, attribute) ?? null),
        live: this.writer.value(resource, attribute, field(resource.values, attribute) ?? null),
      })),
    }));
    return [...edited, ...this.context.analysis.report.refreshOnly.filter(({ paths }) => paths.includes('(deleted)'))];
  }
}

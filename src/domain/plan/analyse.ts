import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type ComparedFinding } from '../findings/finding.js';
import { emptyReport, unknownReport, type Report } from '../findings/report.js';
import { field, keysWhere } from '../json.js';
import { byText, unique } from '../lists.js';
import { withoutKnockOnsOf } from '../noise/knock-ons.js';
import type { Muter } from '../noise/rules.js';
import { secretsOfPlan } from '../secrets/collect.js';
import { Redactor, type KeyedHash } from '../secrets/redactor.js';
import { listSome } from '../text.js';
import { classify, type Classification } from './classify.js';
import { compare, type CompareContext } from './compare.js';
import type { ComparisonIndex, RawComparison } from './comparison.js';
import { attributeIn } from './differences.js';
import { FindingWriter, type MarkedFinding } from './finding-writer.js';
import { IndexedPlan } from './indexed-plan.js';
import { meansTheSame } from './meaning.js';
import { schemaOfType, type Plan, type ResourceChange } from './plan.js';
import { Sources } from './sources.js';

export interface AnalyseOptions {
  keyedHash: KeyedHash;
  /** False if the code may have moved since the last clean check. Undefined where no check can tell, as in `inspect`. */
  codeUnchanged?: boolean;
  /** Secrets that the plan does not mark, such as credentials. */
  otherSecrets?: string[];
  muter?: Muter;
}

export interface Analysis extends OpenedPlan {
  report: Report;
  /** By finding key: a keyed hash of each change that an approval of the finding covers. */
  marks: Record<string, string[]>;
  /** Where a schema was used: a heading, then one mark for each element as the finding shows it. */
  elementMarks?: Record<string, string[]>;
  /** Where an engine can skip a resource: the addresses, in lower case, that it did not skip. */
  evaluated?: string[];
  /** Two addresses that differ only in letter case name one resource. */
  ignoresCase?: true;
  /** For a run with overrides: what differs without them. Cases follow this, so that no override ends a case. */
  withoutOverrides?: Pick<Report, 'findings'> & Pick<Analysis, 'marks'>;
}

/** A plan, with what it takes to go between its raw values and what may be shown of them. */
export interface OpenedPlan {
  index: ComparisonIndex;
  redactor: Redactor;
}

export interface PlanAnalysis extends Analysis {
  index: IndexedPlan;
}

export interface PlanComparison extends RawComparison {
  plan: Plan;
}

export function comparisonOfPlan(plan: Plan): PlanComparison {
  return { plan, secrets: () => secretsOfPlan(plan) };
}

export function openPlan(
  plan: Plan,
  keyedHash: KeyedHash,
  rules: CloudRules,
): Pick<PlanAnalysis, 'index' | 'redactor'> {
  const redactor = new Redactor(secretsOfPlan(plan));
  const writer = new FindingWriter(redactor, keyedHash, rules);
  return { redactor, index: new IndexedPlan(plan, (address) => writer.address(address), rules) };
}

const READ_REASONS: Record<string, string> = {
  read_because_config_unknown: 'its arguments are known only after an apply',
  read_because_dependency_pending: 'it depends on a resource that the plan changes',
  read_because_check_nested: 'it is in a check block',
};

/**
 * An approval must hold whether or not a later check has the provider's schema, so its marks come from a comparison
 * without one. Where a noise rule mutes a part of an attribute, they come from what is left of it.
 */
function withoutSchema(
  result: Classification,
  [change, drift]: [ResourceChange, ResourceChange | undefined],
  muted: { path: string }[],
  context: CompareContext,
): Classification {
  const mutedNames = new Set(muted.map(({ path }) => attributeIn(path)));
  const guessed = compare(change, drift, { ...context, schemas: undefined });
  const attributes = [
    ...guessed.attributes.filter(({ path }) => !mutedNames.has(path)),
    ...(result.comparison?.attributes.filter(({ path }) => mutedNames.has(path)) ?? []),
  ];
  return { ...result, comparison: { ...guessed, attributes: attributes.sort(byText(({ path }) => path)) } };
}

function withDataSources(finding: ComparedFinding, { comparison }: Classification): ComparedFinding {
  const read = comparison?.attributes.flatMap(({ differences }) =>
    differences.flatMap((item) => item.dataSources ?? []),
  );
  return read?.length ? { ...finding, dataSources: unique(read) } : finding;
}

type FoundInPlan = MarkedFinding & { elementMarks?: string[] };

function resourceFindings(
  plan: Plan,
  context: CompareContext,
  writer: FindingWriter,
  report: Report,
  silenced: Set<string>,
): FoundInPlan[] {
  const drifts = new Map(plan.drift.map((drift) => [findingKey(drift), drift]));
  const found: FoundInPlan[] = [];
  for (const change of plan.resources.filter(({ managed }) => managed)) {
    const drift = drifts.get(findingKey(change));
    const { result, equivalent, muted = [] } = classify(change, drift, context);
    for (const entry of equivalent) report.suppressed.push({ address: writer.address(change.address), ...entry });
    for (const { path, reason } of muted)
      report.suppressed.push({ address: writer.address(change.address), path: writer.path(path), reason });
    if (muted.length)
      report.zeroOutOfReach.push(`a noise rule mutes a difference in ${writer.address(change.address)}`);
    if (muted.length && !result) silenced.add(writer.address(change.address));
    if (result) {
      const { finding, marks: elementMarks } = writer.resource(change, drift, result);
      const marks =
        result.comparison && schemaOfType(context.schemas, change.type)
          ? writer.resource(change, drift, withoutSchema(result, [change, drift], muted, context)).marks
          : elementMarks;
      found.push({ finding: withDataSources(finding, result), marks, elementMarks });
    } else if (equivalent.length) {
      const paths = listSome(equivalent.map(({ path }) => path));
      report.zeroOutOfReach.push(`${writer.address(change.address)} rewrites ${paths} to a value of the same meaning`);
    }
  }
  return found;
}

function outputFindings(plan: Plan, sources: Sources, writer: FindingWriter, report: Report): MarkedFinding[] {
  const changed = plan.outputs.filter(({ action }) => action !== 'no-op');
  if (/^0\.1[23]\./.test(plan.engineVersion ?? '')) {
    const reason = 'before 0.14, Terraform lists every output as new and does not count it as a change';
    report.suppressed.push(...changed.map(({ name }) => ({ address: `output.${name}`, path: 'value', reason })));
    return [];
  }
  return changed.map((output) => writer.output(output, sources.ofArgument(`output.${output.name}`, 'value', null)));
}

function refreshedPaths({ action, before, after }: ResourceChange): string[] {
  if (action === 'delete') return ['(deleted)'];
  const differs = (key: string): boolean => !meansTheSame(field(before, key) ?? null, field(after, key) ?? null);
  return keysWhere(before, after, differs);
}

/** What differs between the state and live, and is in none of the report's findings or suppressions. */
function leftAloneIn(plan: Plan, report: Report, writer: FindingWriter): Report['refreshOnly'] {
  const muted = new Set(report.suppressed.map(({ address, path }) => `${address} ${attributeIn(path)}`));
  const reported = new Map(report.findings.map((finding) => [findingKey(finding), finding]));
  return plan.drift
    .filter(({ managed }) => managed)
    .flatMap((drift) => {
      const address = writer.address(drift.address);
      const finding = reported.get(findingKey({ ...drift, address }));
      if (finding?.action === 'create' || finding?.action === 'delete') return [];
      const shown = [...(finding?.attributes.map(({ path }) => path) ?? []), ...(finding?.follows ?? [])];
      const paths = refreshedPaths(drift).filter((path) => !shown.includes(path) && !muted.has(`${address} ${path}`));
      return paths.length ? [{ address, paths }] : [];
    });
}

function addObservations(plan: Plan, writer: FindingWriter, redactor: Redactor, report: Report): void {
  for (const { address, reason } of plan.resources.filter(({ managed, action }) => !managed && action === 'read')) {
    report.dataReads.push({ address: writer.address(address), reason: READ_REASONS[reason ?? ''] ?? 'it is deferred' });
    if (reason === 'read_because_check_nested') {
      report.zeroOutOfReach.push(`${writer.address(address)} is in a check block, so every plan reads it and exits 2`);
    }
  }
  report.failedChecks = plan.failedChecks.map(({ address, messages }) => ({
    address: writer.address(address),
    messages: messages.map((message) => redactor.text(message)),
  }));
  report.refreshOnly = leftAloneIn(plan, report, writer);
  for (const failure of plan.schemaFailures ?? []) {
    report.warnings.push(
      `${redactor.text(failure)} Without it, sets and computed attributes are told by their values alone.`,
    );
  }
  if (plan.invokedActions.length) {
    report.warnings.push(
      `An apply would also invoke ${listSome(plan.invokedActions.map((invokedAction) => writer.address(invokedAction)))}.`,
    );
  }
}

function withVerdict(plan: Plan, report: Report): Report {
  if (plan.errored) {
    const message =
      'This plan errored: the engine stopped part-way, so it says nothing about drift. Fix the error that the plan printed, and plan again.';
    return { ...unknownReport({ kind: 'plan', message }), failedChecks: report.failedChecks };
  }
  if (plan.partialBecause === null) return { ...report, verdict: report.findings.length ? 'drift' : 'clean' };
  const partial = `This plan is incomplete: ${plan.partialBecause}.`;
  if (report.findings.length) {
    return { ...report, verdict: 'drift', warnings: [...report.warnings, `${partial} There may be more findings.`] };
  }
  const message = `${partial} It cannot show that nothing has drifted. Run a plain plan of the whole root.`;
  return { ...report, verdict: 'unknown', error: { kind: 'incomplete', message } };
}

/** Whether any resource differs in meaning, before noise rules. */
export function hasResourceFinding(plan: Plan, rules: CloudRules): boolean {
  const context = { rules, sources: new Sources(plan, rules), codeUnchanged: false };
  const drifts = new Map(plan.drift.map((drift) => [findingKey(drift), drift]));
  return plan.resources.some(
    (change) => change.managed && classify(change, drifts.get(findingKey(change)), context).result !== null,
  );
}

export function analyse(
  plan: Plan,
  { keyedHash, codeUnchanged, otherSecrets = [], muter }: AnalyseOptions,
  rules: CloudRules,
): PlanAnalysis {
  const secrets = secretsOfPlan(plan);
  const keys = new Redactor(secrets);
  const redactor = otherSecrets.length ? new Redactor([...secrets, ...otherSecrets]) : keys;
  const writer = new FindingWriter(redactor, keyedHash, rules, keys);
  const sources = new Sources(plan, rules);
  const report = emptyReport('unknown');
  const silenced = new Set<string>();
  const all: FoundInPlan[] = [
    ...resourceFindings(
      plan,
      { rules, sources, codeUnchanged, muter, schemas: plan.schemas },
      writer,
      report,
      silenced,
    ),
    ...outputFindings(plan, sources, writer, report),
  ];
  const found = withoutKnockOnsOf(silenced, all, report, rules).sort(byText(({ finding }) => findingKey(finding)));
  report.noiseRules = muter?.notes;

  report.findings = found.map(({ finding }) => finding);
  report.coverage = {
    evaluated: plan.resources.filter(({ managed }) => managed).length,
    ignored: 0,
    shortCircuited: plan.deferred.map((address) => writer.address(address)),
    complete: plan.partialBecause === null,
  };
  addObservations(plan, writer, redactor, report);
  const marks = Object.fromEntries(found.map(({ finding, marks }) => [findingKey(finding), marks]));
  let index: IndexedPlan | undefined;
  return {
    report: withVerdict(plan, report),
    marks,
    elementMarks:
      plan.schemas &&
      Object.fromEntries(all.map((item) => [findingKey(item.finding), item.elementMarks ?? item.marks])),
    redactor,
    // Most plans are never looked into again.
    get index() {
      return (index ??= new IndexedPlan(plan, (address) => writer.address(address), rules));
    },
  };
}

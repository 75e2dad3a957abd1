import { field, type Json } from '../json.js';
import { groupBy, unique } from '../lists.js';
import type { IndexedPlan } from '../plan/indexed-plan.js';
import { exactText } from '../plan/meaning.js';
import type { Plan } from '../plan/plan.js';
import type { Finding, Report } from '../report.js';
import { isWhatIfPlan, type WhatIfPlan } from '../../modules/engines/bicep/rules/plan.js';

/** A what-if's plan also has a digest of what goes into each nested deployment, by its name in lower case. */
export interface NestedDigests {
  nested?: Record<string, string>;
}

/** The key of the deployments whose names only ARM can work out. */
export const COMPUTED_NAME = '*';

interface Compared {
  plan: Plan & NestedDigests;
  index: Pick<IndexedPlan, 'changes' | 'shown'>;
  findings: Finding[];
}

/** What the code gives a place. An empty path is the whole resource. Raw. */
type CodeAt = (address: string, path: string) => Json | undefined;

const topOf = (path: string): string => /^[\w-]*/.exec(path)?.[0] ?? '';

function codeInWhatIf({ whatIf }: WhatIfPlan, { shown }: Compared['index']): CodeAt {
  const all = [...(whatIf.changes ?? []), ...whatIf.potentialChanges].filter(({ kind }) => kind !== 'Ignore');
  const byAddress = groupBy(all, ({ id }) => shown(id).toLowerCase());
  return (address, path) =>
    byAddress
      .get(address.toLowerCase())
      ?.flatMap(({ after, deltas }) =>
        path === '' ? [after] : deltas.filter((delta) => delta.path === path).map((delta) => [delta.after]),
      );
}

function codeIn({ plan, index }: Compared): CodeAt {
  if (isWhatIfPlan(plan)) return codeInWhatIf(plan, index);
  return (address, path) => field(index.changes.get(address)?.after, topOf(path));
}

function changedModules(base: Compared, ref: Compared, shortCircuited: string[]): string[] {
  const digestOf = ({ plan: { nested } }: Compared, name: string): Json | undefined =>
    field(nested, name.toLowerCase()) ?? field(nested, COMPUTED_NAME);
  return unique(shortCircuited).flatMap((name) => {
    const before = digestOf(base, name);
    if (before === undefined)
      return `perhaps the module ${name}, which what-if skips and the last check did not record`;
    return before === digestOf(ref, name) ? [] : `the module ${name}, which what-if skips`;
  });
}

function dropped(base: Compared, ref: Compared): string[] {
  const kept = new Set([...ref.index.changes.keys()].map((address) => address.toLowerCase()));
  const drifted = new Set(base.findings.map(({ address }) => address.toLowerCase()));
  return [...base.index.changes.keys()].filter(
    (key) => !kept.has(key.toLowerCase()) && !drifted.has(key.toLowerCase()),
  );
}

/**
 * What the code changes between two plans where no finding can show it: in what is suppressed, not compared or
 * skipped. `report` is the second plan's. Resources in `except` are the caller's to judge.
 */
export function unseenChanges(base: Compared, ref: Compared, report: Report, except: string[] = []): string[] {
  const isWhatIf = isWhatIfPlan(ref.plan);
  const placeOf = (address: string, path: string): string =>
    isWhatIf ? `${address.toLowerCase()} ${path}` : `${address} ${topOf(path)}`;
  const shown = new Set(
    [...base.findings, ...ref.findings].flatMap(({ address, attributes }) =>
      ['', ...attributes.map(({ path }) => path)].map((path) => placeOf(address, path)),
    ),
  );
  const excepted = new Set(except.map((address) => address.toLowerCase()));
  const isJudged = (address: string): boolean => !excepted.has(address.toLowerCase());
  const [before, after] = [codeIn(base), codeIn(ref)];
  const changedAmong = (places: { address: string; path: string }[], why: string): string[] =>
    places
      .filter(({ address, path }) => isJudged(address) && !shown.has(placeOf(address, path)))
      // To Terraform, a resource that one side lacks is a finding.
      .filter(({ address }) => isWhatIf || base.index.changes.has(address))
      .filter(
        ({ address, path }) => exactText(before(address, path) ?? null) !== exactText(after(address, path) ?? null),
      )
      .map(({ address, path }) => `${path ? `${path} of ` : ''}${address}, ${why}`);
  const gone = isWhatIf ? dropped(base, ref).filter(isJudged) : [];
  return unique([
    ...changedAmong(report.suppressed, 'whose difference is suppressed'),
    ...changedAmong(report.notCompared ?? [], 'which what-if cannot compare'),
    ...(isWhatIf ? changedModules(base, ref, report.coverage.shortCircuited) : []),
    ...gone.map((address) => `${address}, which its what-if no longer compares`),
  ]);
}

// The cases of many environments as one list, for deciding on several at once.
import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import type { Recommendation } from '../domain/advice/situation.js';
import { isOpen, type Approval, type Case, type CaseKind, type Rejection } from '../domain/cases/case.js';
import { differencesIn, matchesAnyOf, matchOfCase, type Difference, type Filter } from '../domain/cases/selection.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import type { CasePhase } from '../domain/cases/status.js';
import { stopOf } from '../domain/cases/stops.js';
import { messageOf } from '../domain/errors.js';
import { findingKey, type Action, type Cause } from '../domain/findings/finding.js';
import { outlookText, patchOutlook, sharersText, type PatchOutlook } from '../domain/fixes/case-draft.js';
import { byText, groupBy, unique } from '../domain/lists.js';
import type { Risk } from '../domain/risk/effect.js';
import { byRisk, weightOf } from '../domain/risk/risk.js';
import { listSome } from '../domain/text.js';
import { HOUR, instant, later, type Instant } from '../domain/time.js';
import { recommend } from '../domain/triage/recommend.js';
import { findingsOf, type SnapshotCase } from '../domain/triage/snapshot.js';
import type { Store } from '../infra/store/store.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { formatPair, formatValue } from '../report/values.js';
import { snapshotReader } from '../services/cases.js';
import { hashTerms } from '../domain/cases/terms.js';
import { listChoices, type Offer } from './choices.js';
import { PARALLEL_READS } from './fleet/records.js';

const MOST_CHANGES = 50;
const UNDECIDED: CasePhase[] = ['awaiting-approval', 'awaiting-second-approval'];

/** One line of what changed. Its values are redacted, and formatted for a person. */
export interface Change {
  address: string;
  action: Action;
  cause: Cause;
  destructive: boolean;
  /** These three are null where the whole resource is meant. */
  attribute: string | null;
  live: string | null;
  code: string | null;
}

/** A case as somebody saw it. A decision on a selection is for exactly these. */
export interface SeenCase {
  environment: string;
  id: string;
  digest: string;
  /** A hash of what the digest does not cover: the callers, the price, the destroys and other people's decisions. */
  seen: string;
}

export interface InboxCase extends SeenCase {
  title: string;
  kind: CaseKind;
  phase: CasePhase;
  owner: string;
  production: boolean;
  dueAt: Instant;
  callers: string[];
  needsCaller: boolean;
  /** When the first and the last of its changes were made, by the audit log. */
  changed: { from: Instant; to: Instant } | null;
  /** The tags, attributes or resource types that differ. */
  subjects: string[];
  risks: Risk[];
  recommended: Recommendation;
  offers: Offer[];
  /** Whether `update-code` has a patch. Null if the case does not take that path, or has been approved. */
  patch: {
    outlook: PatchOutlook;
    summary: string;
    /** The other environments that the patch for all would change, if there is such a patch. */
    forAll: string | null;
  } | null;
  approval: Approval | null;
  rejection: Rejection | null;
  /** Highest risk first. */
  changes: Change[];
  changeCount: number;
}

export interface Inbox {
  cases: InboxCase[];
  /** The cases that also hold something that the filter does not ask for. They are not selected. */
  partly: InboxCase[];
  /** Why the list may be incomplete. */
  problems: string[];
}

export function hashSeen(driftCase: Case): string {
  const text = JSON.stringify([hashTerms(driftCase), driftCase.callers, driftCase.callerMissing]);
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

function describeChange({ finding, element }: Difference): Change {
  const { action, cause, destructive } = finding;
  const resource = { address: findingKey(finding), action, cause, destructive };
  if (!element) return { ...resource, attribute: null, live: null, code: null };
  const [live, code] =
    element.live === undefined || element.code === undefined
      ? [formatValue(element.live), formatValue(element.code)]
      : formatPair(element.live, element.code);
  return { ...resource, attribute: element.path, live, code };
}

function subjectOf({ finding, element, tag }: Difference): string {
  if (tag !== undefined) return `tag ${tag}`;
  return element ? `${finding.type} ${element.path.replace(/\[.*/s, '')}` : `${finding.type} (${finding.cause})`;
}

interface Entry {
  shown: InboxCase;
  differences: Difference[];
}

function buildEntry(state: EnvironmentState, driftCase: Case, snapshot: SnapshotCase | undefined): Entry {
  const { id, digest, title, kind, owner, production, dueAt, callers, risks, approval, rejection } = driftCase;
  const { phase } = stopOf(driftCase, state);
  const { offers, needsCaller } = listChoices(driftCase, { open: true, phase });
  const findings = byRisk(snapshot ? findingsOf(snapshot) : [], CLOUD_RULES);
  const rank = new Map(findings.map((finding, index) => [findingKey(finding), index]));
  const rankOf = ({ finding }: Difference): number => rank.get(findingKey(finding)) ?? 0;
  const differences = differencesIn(snapshot?.members ?? []).sort((a, b) => rankOf(a) - rankOf(b));
  const times = findings
    .flatMap(({ attribution }) => attribution?.callers.map(({ time }) => instant(time)) ?? [])
    .sort();
  const [from] = times;
  const draft = snapshot?.draft ?? null;
  const forAll = draft?.forAll?.patch ? sharersText(draft) : null;
  const takesPatch = !approval && offers.some(({ path }) => path === 'update-code');
  const shown = {
    environment: state.environment,
    id,
    digest,
    seen: hashSeen(driftCase),
    title,
    kind,
    phase,
    owner,
    production,
    dueAt,
    callers,
    needsCaller,
    changed: from ? { from, to: times.at(-1) ?? from } : null,
    subjects: unique(differences.filter(({ finding }) => finding.cause !== 'knock-on').map(subjectOf))
      .sort()
      .slice(0, MOST_CHANGES),
    risks,
    recommended: recommend(kind, findings, CLOUD_RULES),
    offers,
    patch: takesPatch ? { outlook: patchOutlook(draft), summary: outlookText(draft), forAll } : null,
    approval,
    rejection,
    changes: differences.slice(0, MOST_CHANGES).map(describeChange),
    changeCount: differences.length,
  };
  return { shown, differences };
}

/** The console keeps a state until its environment changes, so a request reads only the snapshots of what changed. */
const knownEntries = new WeakMap<EnvironmentState, Entry[]>();

async function readEntries(store: Store, state: EnvironmentState): Promise<Entry[]> {
  const known = knownEntries.get(state);
  if (known) return known;
  const read = snapshotReader(store);
  const entries = await Promise.all(
    state.cases.filter(isOpen).map(async (driftCase) => {
      const snapshot = await read(driftCase);
      if (driftCase.ledger && !snapshot) throw new Error(`The store has lost the findings of case ${driftCase.id}.`);
      return buildEntry(state, driftCase, snapshot);
    }),
  );
  knownEntries.set(state, entries);
  return entries;
}

const nameOf = ({ environment, id }: SeenCase): string => `${environment} ${id}`;

/** Reads only the store, so it takes no worker. `stateOf` is asked for each of `environments` that the filter takes. */
export async function readInbox(
  store: Store,
  environments: string[],
  stateOf: (environment: string) => EnvironmentState | Promise<EnvironmentState>,
  filter: Filter,
): Promise<Inbox> {
  const problems = filter.environment
    .filter((pattern) => !environments.some((name) => matchesAnyOf([pattern], name)))
    .map((pattern) => `No environment matches "${pattern}".`);
  const read = async (name: string): Promise<Entry[]> => {
    try {
      return await readEntries(store, await stateOf(name));
    } catch (error) {
      problems.push(`The cases of ${name} are not listed: ${messageOf(error)}`);
      return [];
    }
  };
  const wanted = environments.filter((name) => matchesAnyOf(filter.environment, name));
  const limit = pLimit(PARALLEL_READS);
  const entries = (await Promise.all(wanted.map((name) => limit(read, name))))
    .flat()
    .filter(({ shown }) => filter.open || UNDECIDED.includes(shown.phase))
    .sort(byText(({ shown }) => nameOf(shown)));
  const byMatch = groupBy(entries, ({ shown, differences }) => {
    const match = matchOfCase(shown, differences, filter);
    return match === 'part' && filter.partly ? 'whole' : match;
  });
  const casesOf = (match: string): InboxCase[] => (byMatch.get(match) ?? []).map(({ shown }) => shown);
  return { cases: casesOf('whole'), partly: casesOf('part'), problems: problems.sort() };
}

export const GROUPINGS = ['caller', 'change', 'path', 'environment', 'owner'] as const;
export type Grouping = (typeof GROUPINGS)[number];

export interface Group {
  title: string;
  /** For a caller's run of edits: when it began and ended. */
  changed?: InboxCase['changed'];
  cases: InboxCase[];
}

const UNCALLED: Record<CaseKind, string> = {
  live: 'Not known who made the change',
  unmanaged: 'Not known who made the change',
  code: 'Merged, not applied',
  orphan: 'Gone from the code',
  failing: 'Checks failing',
};

const GROUP_TITLES: Record<Grouping, (driftCase: InboxCase) => string> = {
  caller: ({ callers, needsCaller, kind }) =>
    callers.length
      ? [...callers.toSorted(), ...(needsCaller ? ['somebody who is not named'] : [])].join(' and ')
      : UNCALLED[kind],
  change: ({ subjects, title }) => listSome(subjects) || title,
  path: ({ recommended: { path } }) => (path ? `${path} is recommended` : 'No path is recommended'),
  environment: ({ environment }) => environment,
  owner: ({ owner }) => owner,
};

/** Splits one caller's cases wherever more than an hour passed without a change. */
function splitIntoRuns({ title, cases }: Group): Group[] {
  const runs: Group[] = [];
  for (const driftCase of cases.toSorted(byText(({ changed }) => changed?.from ?? ''))) {
    const { changed } = driftCase;
    const last = runs.at(-1);
    const continues = last?.changed && changed ? changed.from <= later(last.changed.to, HOUR) : !changed;
    if (!last || !continues) runs.push({ title, changed: changed && { ...changed }, cases: [driftCase] });
    else {
      last.cases.push(driftCase);
      if (last.changed && changed && changed.to > last.changed.to) last.changed.to = changed.to;
    }
  }
  return runs;
}

/** The group with the gravest risk comes first, and then the largest. */
export function groupCases(cases: InboxCase[], grouping: Grouping): Group[] {
  const groups = [...groupBy(cases, GROUP_TITLES[grouping])].map(([title, own]) => ({ title, cases: own }));
  const gravest = (group: Group): number => Math.max(...group.cases.map(({ risks }) => weightOf(risks)));
  return (grouping === 'caller' ? groups.flatMap(splitIntoRuns) : groups)
    .map((group) => ({ ...group, cases: group.cases.toSorted((a, b) => weightOf(b.risks) - weightOf(a.risks)) }))
    .sort((a, b) => gravest(b) - gravest(a) || b.cases.length - a.cases.length);
}

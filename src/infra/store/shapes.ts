import { z } from 'zod';
import type { Case, EndedReconcile } from '../../domain/cases/case.js';
import type { JournalEntry } from '../../domain/cases/journal.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import type { ResourceIndex } from '../../domain/estate/resource-index.js';
import type { ScopeListings, StoredListing } from '../../domain/estate/scope-listing.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { CheckReport } from '../../domain/findings/report.js';
import type { Fix } from '../../domain/fixes/fix.js';
import type { PendingImports } from '../../domain/fixes/imports.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import type { Impact, Proposal } from '../../domain/impact/impact.js';
import { isObject } from '../../domain/json.js';
import type { MemberMemory } from '../../domain/members/memory.js';
import type { ChannelRecord } from '../../domain/notify/channel.js';
import type { Notice } from '../../domain/notify/notice.js';
import type { LockNote } from '../../domain/own-lock.js';
import type { KeptValues } from '../../domain/plan/kept-values.js';
import type { Rate } from '../../domain/price/price-list.js';
import type { TriageSnapshot } from '../../domain/triage/snapshot.js';
import type { Feed } from '../../domain/watch/feed.js';
import type { Listening } from '../../domain/watch/listening.js';
import type { KeptWrite } from '../../domain/attribution/pushed.js';
import type { DriftHistory, PlanFacts, RootList, SavedObjects } from './document-types.js';

// Each schema asks for what readers rely on, and no more: another build may add fields, and values to an enumeration.

/** Builds a schema when it is first needed. It compiles only if the schema accepts every value of type `Stored`. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it ties the schema to the stored type
function shapeOf<Stored>() {
  return <Schema extends z.ZodType>(
    build: () => Schema & (Stored extends z.input<Schema> ? unknown : never),
  ): z.ZodType => z.lazy(build);
}

const text = z.string();
const maybeText = text.nullable();
const count = z.number();
const texts = z.array(text);
const anyObject = z.custom<object>(isObject);
const listOf = <Fields extends z.ZodRawShape>(fields: Fields): z.ZodArray<z.ZodObject<Fields>> =>
  z.array(z.object(fields));
const mapOf = <Value extends z.ZodType>(value: Value): z.ZodRecord<z.ZodString, Value> => z.record(text, value);

/** The only closed enumeration, because a verdict that is neither `drift` nor `unknown` would be shown as clean. */
const verdict = z.enum(['clean', 'drift', 'unknown']);

const finding = z.lazy(() =>
  z.object({
    address: text,
    type: text,
    action: text,
    cause: text,
    attributes: listOf({ path: text, elements: z.array(anyObject) }),
  }),
);

const stateObject = z.lazy(() => z.object({ address: text, type: text, ids: mapOf(text) }));

const driftCase = z.lazy(() =>
  z.object({
    id: text,
    kind: text,
    title: text,
    digest: text,
    owner: text,
    openedAt: text,
    dueAt: text,
    addresses: texts,
    callers: texts,
    destroys: texts,
    destroyCount: count,
    findingCount: count,
    ledger: maybeText,
    present: z.boolean(),
    approval: z.object({ path: text, actor: text, digest: text, at: text, allowDestroy: texts }).nullable(),
    rejection: z.object({ actor: text }).nullable(),
    question: z.object({ kind: text }).nullable(),
    ending: z.object({ as: text, at: text }).nullable(),
  }),
);

const checkSummary = z.lazy(() => z.object({ id: text, number: count, verdict, startedAt: text }));
const endedReconcile = z.lazy(() => z.object({ id: text, endedAt: text, outcome: text, cases: z.array(driftCase) }));
const journalEntries = z.lazy(() => listOf({ number: count, at: text, type: text, text }));

export const CHECKPOINT = shapeOf<EnvironmentState>()(() =>
  z.object({
    environment: text,
    revision: count,
    checksStarted: count,
    journalLength: count,
    lastCheck: checkSummary.nullable(),
    lastCleanCheck: checkSummary.nullable(),
    lastComparedAt: maybeText,
    ledger: maybeText,
    lookAgainAt: maybeText,
    request: anyObject.nullable(),
    pause: z.object({ until: text }).nullable(),
    failures: z.object({ count, since: text }).nullable(),
    grace: z.object({ endsAt: text }).nullable(),
    reconcile: z.object({ id: text, openedAt: text, endings: texts }).nullable(),
    cases: z.array(driftCase),
    lastReconcile: endedReconcile.nullable(),
    refusals: listOf({ at: text, reason: text }),
    unsavedJournal: journalEntries,
    overrides: listOf({ name: text }).optional(),
    managedElsewhere: listOf({ case: text }).optional(),
    withdrawals: listOf({ case: text }).optional(),
    seenSignals: z.array(anyObject).optional(),
  }),
);

export const JOURNAL = shapeOf<{ entries: JournalEntry[] }>()(() => z.object({ entries: journalEntries }));
export const ENDED_CASE = shapeOf<{ case: Case }>()(() => z.object({ case: driftCase }));
export const ENDED_RECONCILE = shapeOf<EndedReconcile>()(() => endedReconcile);

const report = z.lazy(() =>
  z.object({
    verdict,
    findings: z.array(finding),
    coverage: z.object({ evaluated: count, shortCircuited: texts }),
    suppressed: z.array(anyObject),
    dataReads: z.array(anyObject),
    failedChecks: z.array(anyObject),
    refreshOnly: z.array(anyObject),
    zeroOutOfReach: texts,
    warnings: texts,
    error: z.object({ message: text }).nullable(),
    check: z.object({ id: text, startedAt: text, finishedAt: text }),
  }),
);

export const REPORT = shapeOf<CheckReport>()(() => report);

export const PLAN_FACTS = shapeOf<PlanFacts>()(() =>
  z.object({
    marks: mapOf(texts),
    forgotten: texts,
    withoutOverrides: z.array(finding).optional(),
    cleared: mapOf(text).optional(),
    root: anyObject,
    state: anyObject.optional(),
    losses: z.array(stateObject).optional(),
    untriaged: z.object({ report, historyLine: z.object({ id: text, number: count }).nullable() }).optional(),
    members: z.object({ collections: texts, deletedParents: texts, live: mapOf(text) }).optional(),
  }),
);

export const SNAPSHOT = shapeOf<TriageSnapshot>()(() =>
  z.object({
    checkId: text,
    inGrace: mapOf(text),
    survivors: listOf({ case: text, key: text, whereabouts: anyObject }).optional(),
    promises: listOf({
      case: text,
      key: text,
      ids: mapOf(text),
      values: listOf({ has: texts, lacks: texts }),
    }).optional(),
    cases: listOf({
      id: text,
      kind: text,
      members: listOf({ finding, marks: texts }),
      departures: listOf({ finding, fates: texts, checkId: text }),
      draft: z
        .object({ key: text, patch: maybeText, obstacles: listOf({ address: text, why: text }), notes: texts })
        .nullish(),
    }),
  }),
);

export const FIX = shapeOf<Fix>()(() =>
  z.object({
    outcome: text,
    patch: maybeText,
    commands: texts,
    notes: texts,
    destroys: texts,
    checks: z.array(anyObject),
    obstacles: z.array(anyObject),
    proof: z.object({ findings: z.array(finding) }).nullable(),
    elsewhere: listOf({ findings: z.array(finding) }).optional(),
    basis: z.object({ digest: text, commit: text, changedFiles: texts, paths: texts }).optional(),
  }),
);

export const PROPOSAL = shapeOf<Proposal & { findings: Finding[] }>()(() =>
  z.object({ repository: text, branch: text, patches: texts, secrets: texts, findings: z.array(finding) }),
);

export const IMPACT = shapeOf<Impact>()(() =>
  z.union([
    z.object({
      environment: text,
      changes: z.array(finding),
      resolved: z.array(finding),
      hidden: z.array(finding),
      unseen: texts,
    }),
    z.object({ environment: text, error: z.object({ message: text }) }),
  ]),
);

export const HISTORY = shapeOf<{ checks: CheckRecord[] }>()(() =>
  z.object({
    checks: listOf({
      id: text,
      number: count,
      verdict,
      startedAt: text,
      finishedAt: text,
      coverage: anyObject,
      noiseRules: z.array(anyObject),
    }),
  }),
);

export const DRIFTED = shapeOf<{ addresses: DriftHistory }>()(() =>
  z.object({ addresses: mapOf(z.object({ case: text })) }),
);

export const KEPT = shapeOf<{ version: string; values: KeptValues }>()(() =>
  z.object({ version: text, values: mapOf(z.object({ checkId: text, paths: texts })) }),
);

export const MEMBERS = shapeOf<MemberMemory>()(() =>
  z.object({
    members: mapOf(z.object({ collection: text, mark: text })),
    owners: mapOf(text),
    exempt: mapOf(texts),
    neverListed: texts,
    listed: texts.optional(),
    safeguards: texts,
    declared: texts,
    undeclared: texts,
    clean: z.object({ fingerprint: text, lists: z.object({ suppressed: z.array(anyObject) }) }).optional(),
  }),
);

const objectList = z.lazy(() => z.object({ checkId: text, lineage: maybeText, objects: z.array(stateObject) }));

export const OBJECTS = shapeOf<SavedObjects>()(() => z.object({ latest: objectList, before: objectList.optional() }));

export const ACCESS = z.lazy(() =>
  z.object({ environments: mapOf(z.object({ viewers: texts.optional(), approvers: texts.optional() })) }),
);

export const PERSON = z.lazy(() => z.object({ name: text }));

export const STATE_KEY = z.lazy(() => z.object({ stateKey: text }));

export const LOCK_NOTE = shapeOf<LockNote>()(() => z.object({ work: text, who: text, pid: count, startedAt: text }));

export const NOTICE = shapeOf<{ notice: Notice }>()(() =>
  z.object({
    notice: z.object({
      id: text,
      environment: text,
      number: count,
      at: text,
      counts: anyObject,
      events: listOf({ type: text, text }),
    }),
  }),
);

export const CHANNEL = shapeOf<ChannelRecord>()(() =>
  z.object({
    done: texts,
    receipt: anyObject,
    page: anyObject.nullable(),
    heldUntil: maybeText,
    failure: z.object({ problem: text, since: text, attempts: count, retryAt: text }).nullable(),
    givenUp: z.object({ count, lastAt: text }).nullable(),
    incidents: listOf({
      key: text,
      level: text,
      openedAt: text,
      cases: texts,
      via: z.object({ kind: text, settings: anyObject, destination: text }),
    }).optional(),
  }),
);

export const DESTINATION = z.lazy(() =>
  z.union([
    z.object({ calls: listOf({ group: text, at: text }), rungAt: mapOf(text) }),
    z.object({ postedAt: texts }),
    z.object({
      sentAt: maybeText,
      sent: mapOf(texts),
      sending: z.object({ by: text, ids: texts, until: text }).nullable(),
    }),
  ]),
);

export const INDEX = shapeOf<ResourceIndex>()(() =>
  z.object({
    environment: text,
    fingerprint: text,
    feeds: texts,
    undeclared: texts.optional(),
    entries: listOf({ address: text, id: text, claim: text, keys: texts, mentions: texts }),
  }),
);

export const LISTENING = shapeOf<Listening>()(() =>
  z.object({ address: text, notedAt: text, problem: maybeText, lastEventAt: maybeText, lastForeignAt: maybeText }),
);

export const KEPT_WRITES = shapeOf<KeptWrite[]>()(() =>
  listOf({ id: text, time: text, name: text, actor: z.object({ aliases: texts }).nullable() }),
);

export const FEED = shapeOf<Feed>()(() =>
  z.object({
    key: text,
    environments: texts,
    readUntil: maybeText,
    problem: maybeText,
    seen: mapOf(text),
    asked: mapOf(texts),
    owed: mapOf(z.object({ lastWriteAt: text })),
    asking: mapOf(z.object({ lastWriteAt: text, takenAt: text })).optional(),
    deleted: mapOf(text).optional(),
    unindexed: mapOf(z.object({ near: texts })),
    creations: listOf({
      id: text,
      key: text,
      type: text,
      name: text,
      environment: text,
      feed: text,
      place: z.object({ list: text, name: text }),
      creator: z.object({ time: text }),
    }),
  }),
);

export const PENDING_IMPORTS = shapeOf<PendingImports>()(() =>
  z.object({
    from: z.union([z.object({ case: text }), z.object({ pick: text, actor: text })]),
    items: listOf({ key: text }),
  }),
);

export const SCOPE_LISTINGS = shapeOf<ScopeListings>()(() =>
  z.object({ listedAt: text, places: text, listings: texts, problems: texts }),
);

export const LISTING = shapeOf<StoredListing>()(() =>
  z.object({
    label: text,
    feed: text,
    scopeList: text,
    source: text,
    listedAt: text,
    gaps: texts,
    problems: texts,
    isCut: z.boolean(),
    onlyPlaces: texts.optional(),
    resources: listOf({
      id: text,
      key: text,
      type: text,
      name: text,
      place: z.object({ list: text, name: text }),
      hashes: texts,
      target: text,
      apart: z.object({ as: text, why: text }).optional(),
    }),
  }),
);

export const ROOTS = shapeOf<RootList>()(() =>
  z.object({ commit: text, directories: texts, details: listOf({ directory: text }).optional() }),
);

export const PRICES = shapeOf<{ fetchedAt: string; rates: Rate[] }>()(() =>
  z.object({ fetchedAt: text, rates: listOf({ attributes: anyObject, unit: text, from: count, price: count }) }),
);

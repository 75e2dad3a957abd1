import type { Config } from '../../config/schema.js';
import type { Finding } from '../../domain/findings/finding.js';
import { ignoringIn, type Ignoring } from '../../domain/proof/approved-values.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import { later, type Instant } from '../../domain/time.js';
import { withKnownCauses } from '../../domain/triage/known-causes.js';
import type { TriageSnapshot } from '../../domain/triage/snapshot.js';
import type { PlanFacts, UntriagedReport } from '../../infra/store/document-types.js';
import type { CheckRef } from '../../infra/store/layout.js';
import type { Store } from '../../infra/store/store.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Cloud } from '../../ports/cloud.js';
import type { Environment } from '../../ports/environment.js';
import type { Dependencies } from '../dependencies.js';
import type { Job } from '../job.js';
import type { LookRequest, TriageRequest } from '../requests.js';
import { environmentIn } from '../settings.js';
import { StoredPlans } from '../stored-plans.js';

/** What every step of a triage, or of a later look at the audit log, works with. */
export interface TriageContext {
  dependencies: Dependencies;
  store: Store;
  config: Config;
  environment: Environment;
  keyedHash: KeyedHash;
  plans: StoredPlans;
  clouds: Cloud[];
  signal: AbortSignal;
}

/** The check that is being triaged, and what came before it. */
export interface CheckInTriage extends CheckRef {
  inputs: string | null;
  startedAt: Instant;
  finishedAt: Instant;
  facts: PlanFacts & { untriaged: UntriagedReport };
  /** The findings that cases follow: without the effect of overrides, and with the causes that open cases know. */
  findings: Finding[];
  ignoring: Ignoring[];
  /** A change that this check is the first to show was made after this time. */
  newSince: Instant;
  isReconciling: boolean;
  /** The previous triage's open cases. Undefined if there were none, or they were of another state. */
  previous: TriageSnapshot | undefined;
  /** The state has been written since the previous triage's check, or may have been. */
  mayBeApplied: boolean;
}

export async function openContext(dependencies: Dependencies, name: string, { signal }: Job): Promise<TriageContext> {
  const { store, cloudsOf, parentEnv } = dependencies;
  const config = await dependencies.config();
  const environment = environmentIn(config, name);
  const keyedHash = await store.keyedHash();
  const plans = new StoredPlans(store, name, keyedHash);
  return {
    dependencies,
    store,
    config,
    environment,
    keyedHash,
    plans,
    clouds: cloudsOf(environment, parentEnv),
    signal,
  };
}

/**
 * The last snapshot, with only the cases that are still open. Undefined if its files are gone: triage then starts
 * afresh, and the workflow flags the cases that it has lost.
 */
export async function readOpenCases(
  store: Store,
  { environment, ledger: key, openCases }: TriageRequest | LookRequest,
): Promise<TriageSnapshot | undefined> {
  const snapshot = key ? await store.snapshot(key) : undefined;
  if (!snapshot || !(await store.hasPlan({ environment, checkId: snapshot.checkId }))) return undefined;
  return { ...snapshot, cases: snapshot.cases.filter(({ id }) => openCases.includes(id)) };
}

export async function readCheck({ store, environment }: TriageContext, request: TriageRequest): Promise<CheckInTriage> {
  const { checkId, inputs, isReconciling } = request;
  const last = await readOpenCases(store, request);
  const earlier = last && (await store.planFacts({ environment: environment.name, checkId: last.checkId }));
  const facts = await store.factsForTriage(request, earlier);
  const { report } = facts.untriaged;
  const { startedAt, finishedAt } = report.check;
  const previous = facts.isOtherState ? undefined : last;
  return {
    environment: environment.name,
    checkId,
    inputs,
    startedAt,
    finishedAt,
    facts,
    findings: withKnownCauses(facts.withoutOverrides ?? report.findings, previous?.cases ?? []),
    ignoring: ignoringIn(facts.root.ignoredChanges, finishedAt, CLOUD_RULES),
    newSince: request.newSince ?? later(startedAt, -environment.lookback),
    isReconciling,
    previous,
    mayBeApplied: !facts.state?.serial || facts.state.serial !== earlier?.state?.serial,
  };
}

const CASE_ID_LENGTH = 8;

/** The same check and group always give the same id, so a retry opens no second case. */
export function newCaseId({ keyedHash }: TriageContext, { environment, checkId }: CheckRef, group: string): string {
  return keyedHash(`${environment} ${checkId} ${group}`).slice(0, CASE_ID_LENGTH);
}

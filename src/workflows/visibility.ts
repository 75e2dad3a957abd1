import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { patched, setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { deciderText } from '../domain/cases/deciders.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { statusOf, type EnvironmentStatus } from '../domain/cases/status.js';
import { unique } from '../domain/lists.js';
import { cutText } from '../domain/text.js';
import type { Instant } from '../domain/time.js';
import { OWNERS_ATTRIBUTE, SEARCH_ATTRIBUTES, type VisibilitySettings } from './contracts.js';
import { currentDetails } from './details.js';

const LONGEST_WAITING_FOR = 200;
/** By default, Temporal fails a workflow that sets a search attribute of more than 2 KiB. */
const MOST_OWNER_BYTES = 2000;

/** The attribute names a rejecter bare. A history holds an upsert exactly where that text changed. */
function waitingFor({ waiting, cases }: EnvironmentStatus, state: EnvironmentState): string | null {
  if (!waiting) return null;
  const rejection = state.cases.find(({ id }) => id === cases[0]?.id)?.rejection;
  const text = rejection ? waiting.for.replace(deciderText(rejection), () => rejection.actor) : waiting.for;
  return cutText(text, LONGEST_WAITING_FOR);
}

/** If they do not all fit, the owners of the most urgent cases are kept. */
function ownersOfOpenCases({ cases }: EnvironmentStatus): string[] {
  const owners = unique(cases.filter(({ open }) => open).map(({ owner }) => owner));
  while (new TextEncoder().encode(JSON.stringify(owners)).length > MOST_OWNER_BYTES) owners.pop();
  return owners.sort();
}

/** Keeps the workflow's search attributes and Current Details in step with its state. */
export class Visibility {
  private settings: VisibilitySettings | undefined;
  private publishedAttributes = '';
  /** Set in a run that was started with its attributes: the latest id in `DriftCheck`. */
  private shownCheck: string | undefined;
  /** A run that continues another inherits its owners. */
  private publishedOwners = workflowInfo().continuedFromExecutionRunId ? undefined : '[]';

  /** Takes the attributes that the run was started with as published. Gives the check's id among them. */
  adoptStartAttributes(): string | undefined {
    const { typedSearchAttributes } = workflowInfo();
    const values = Object.fromEntries(
      Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => [
        name,
        typedSearchAttributes.get({ name, type }) ?? null,
      ]),
    );
    this.publishedAttributes = JSON.stringify(values);
    this.shownCheck = typedSearchAttributes.get({ name: 'DriftCheck', type: 'KEYWORD' });
    return this.shownCheck;
  }

  publish(state: EnvironmentState, now: Instant): void {
    const status = statusOf(state, now);
    this.publishAttributes(status, state);
    this.publishWithSettings(status, state);
  }

  /** The settings come with each saved checkpoint, so an edit of the configuration reaches a run that is open. */
  configure(settings: VisibilitySettings, state: EnvironmentState, now: Instant): void {
    this.settings = settings;
    this.publishWithSettings(statusOf(state, now), state);
  }

  private publishAttributes(status: EnvironmentStatus, state: EnvironmentState): void {
    const { environment, phase, waiting, checking } = status;
    // With nothing open, the run is about to check or to end. Taking the id away would only cost an upsert.
    this.shownCheck &&= state.reconcile ? undefined : (checking?.id ?? this.shownCheck);
    const values: Record<keyof typeof SEARCH_ATTRIBUTES, string | Date | null> = {
      DriftEnvironment: environment,
      DriftPhase: phase,
      DriftOwner: waiting?.on ?? null,
      DriftWaitingFor: waitingFor(status, state),
      DriftWaitingSince: waiting ? new Date(waiting.since) : null,
      DriftDue: waiting?.due ? new Date(waiting.due) : null,
      DriftCheck: checking?.id ?? this.shownCheck ?? null,
    };
    if (JSON.stringify(values) === this.publishedAttributes) return;
    this.publishedAttributes = JSON.stringify(values);
    const pairs = Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => ({
      key: { name, type },
      value: values[name as keyof typeof values],
    }));
    upsertSearchAttributes(pairs as SearchAttributeUpdatePair[]);
  }

  private publishWithSettings(status: EnvironmentStatus, state: EnvironmentState): void {
    setCurrentDetails(currentDetails(status, state, { ...this.settings, namespace: workflowInfo().namespace }));
    if (!this.settings?.hasOwnersAttribute) return;
    const owners = ownersOfOpenCases(status);
    if (JSON.stringify(owners) === this.publishedOwners || !patched('owners-attribute')) return;
    this.publishedOwners = JSON.stringify(owners);
    upsertSearchAttributes([{ key: OWNERS_ATTRIBUTE, value: owners.length ? owners : null }]);
  }
}

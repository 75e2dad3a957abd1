import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import { deciderText } from '../domain/cases/deciders.js';
import type { EnvironmentStatus, Waiting } from '../domain/cases/status.js';
import { cutText } from '../domain/text.js';
import { SEARCH_ATTRIBUTES } from './contracts.js';

const MOST_CASES_SHOWN = 10;

/** A code span, so that a tag or a name cannot become a link or an image in the UI. */
const literal = (text: string): string => `\`${text.replace(/[`\r\n]/g, ' ')}\``;

function describeWait({ for: what, on, since, due }: Waiting): string {
  return `waits for ${literal(what)}, on ${literal(on)}, since ${since}${due ? `, due ${due}` : ''}`;
}

function detailsOf({ environment, phase, cases, waiting, paused, lastCheck, refused }: EnvironmentStatus): string {
  const open = cases.flatMap((driftCase) => (driftCase.waiting ? [{ ...driftCase, waiting: driftCase.waiting }] : []));
  const refusal = refused.at(-1);
  return [
    `**${phase}**: ${literal(environment)}${waiting ? ` ${describeWait(waiting)}` : ''}`,
    '',
    ...open
      .slice(0, MOST_CASES_SHOWN)
      .map(
        (one) =>
          `- Case ${literal(one.id)}, ${one.phase}, digest ${literal(one.digest || 'none')}: ${literal(one.title)}. It ${describeWait(one.waiting)}.`,
      ),
    ...(open.length > MOST_CASES_SHOWN
      ? [`- ${open.length - MOST_CASES_SHOWN} more cases are in the status query.`]
      : []),
    ...(paused ? [`- Paused by ${literal(deciderText(paused))} until ${paused.until}.`] : []),
    ...(lastCheck
      ? [
          `- Last check: ${lastCheck.verdict}, ${lastCheck.finishedAt}${lastCheck.error ? `: ${literal(lastCheck.error.message)}` : ''}.`,
        ]
      : []),
    ...(refusal ? [`- Last refused: ${literal(refusal.message)} at ${refusal.at}: ${literal(refusal.reason)}.`] : []),
  ].join('\n');
}

/** Keeps Temporal's own list and UI in step with the status. */
export class Visibility {
  private published = '';

  publish(status: EnvironmentStatus): void {
    setCurrentDetails(detailsOf(status));
    const { environment, phase, waiting } = status;
    const values: Record<keyof typeof SEARCH_ATTRIBUTES, string | Date | null> = {
      DriftEnvironment: environment,
      DriftPhase: phase,
      DriftOwner: waiting?.on ?? null,
      DriftWaitingFor: waiting ? cutText(waiting.for, 200) : null,
      DriftWaitingSince: waiting ? new Date(waiting.since) : null,
      DriftDue: waiting?.due ? new Date(waiting.due) : null,
      DriftCheck: status.checking?.id ?? null,
    };
    if (JSON.stringify(values) === this.published) return;
    this.published = JSON.stringify(values);
    const pairs = Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => ({
      key: { name, type },
      value: values[name as keyof typeof values],
    }));
    upsertSearchAttributes(pairs as SearchAttributeUpdatePair[]);
  }
}

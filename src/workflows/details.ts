// The Markdown that Temporal's UI shows as a workflow's Current Details.
import { firstApprovalOptions, offeredPaths, secondApprovalOptions } from '../domain/cases/approval.js';
import type { Case } from '../domain/cases/case.js';
import { deciderText, isProgram } from '../domain/cases/deciders.js';
import { PLACEHOLDERS, type MessageName, type Messages } from '../domain/cases/messages.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import type { CaseStatus, EnvironmentStatus, Phase, Waiting } from '../domain/cases/status.js';
import { caseUrl, environmentUrl } from '../domain/console-paths.js';
import { plural, printableText } from '../domain/text.js';
import { signalCommand, type VisibilitySettings } from './contracts.js';

const MOST_CASES_SHOWN = 10;

/** The settings are missing until the run has saved a checkpoint. */
type Site = Partial<VisibilitySettings> & { namespace: string };

/** A signal that moves things on, and the sentence that leads up to it. */
type Offer = { [Name in MessageName]: { lead: string; name: Name; payload: Messages[Name] } }[MessageName];

const { actor, reason } = PLACEHOLDERS;

const VERIFY: Offer = { lead: 'Once that is done, ask for the verification plan', name: 'verify', payload: {} };
const CHECK: Offer = { lead: 'Once that is done, check again', name: 'check', payload: {} };
const ACCEPT: Offer = { lead: 'To accept', name: 'accept', payload: { actor, reason } };

/** A code span, so that a tag or a name cannot become a link or an image. */
const literal = (text: string): string => `\`${printableText(text).replaceAll('`', "'")}\``;

function describeWait({ for: what, on, since, due }: Waiting): string {
  return `waits for ${literal(what)}, on ${literal(on)}, since ${since}${due ? `, due ${due}` : ''}`;
}

function approval({ id, digest }: Case, lead: string, path: string, options: Partial<Messages['approve']>): Offer {
  return { lead, name: 'approve', payload: { case: id, path, digest, actor, reason, ...options } };
}

/** The recommended path rests on the findings, which are in the store. So the approver has to fill in the path. */
function firstApproval(driftCase: Case): Offer {
  const paths = offeredPaths(driftCase).map((path) => {
    const set = path === 'override' ? { NAME: PLACEHOLDERS.value } : undefined;
    const added = JSON.stringify({ ...firstApprovalOptions(driftCase, path), set, caller: undefined }).slice(1, -1);
    return literal(path) + (added && ` (add ${literal(added)})`);
  });
  const caller = driftCase.callerMissing ? PLACEHOLDERS.caller : undefined;
  return approval(driftCase, `To approve, fill in one of the paths ${paths.join(', ')}`, PLACEHOLDERS.path, { caller });
}

function approvalAgain(driftCase: Case, phase: Phase): Offer | undefined {
  if (!driftCase.approval) return undefined;
  const { path, ref, into, forAll, expires } = driftCase.approval;
  const options = { ...firstApprovalOptions(driftCase, path), ref, into, forAll, expires };
  if (phase !== 'awaiting-second-approval')
    return approval(driftCase, 'To have your own branch checked', path, { ...options, ref: PLACEHOLDERS.ref });
  return isProgram(driftCase.approval)
    ? approval(driftCase, 'A token gave the first approval, so a person has to give it again', path, options)
    : approval(driftCase, 'To name each destroy, as a second person', path, secondApprovalOptions(driftCase, path));
}

function offerFor(driftCase: Case, phase: Phase): Offer | undefined {
  switch (phase) {
    case 'awaiting-approval':
      return firstApproval(driftCase);
    case 'awaiting-second-approval':
    case 'awaiting-branch':
    case 'refused':
      return approvalAgain(driftCase, phase);
    case 'awaiting-merge':
    case 'awaiting-apply':
    case 'awaiting-revert':
    case 'awaiting-state-rm':
    case 'overridden':
      return VERIFY;
    case 'awaiting-grant':
    case 'failing':
      return CHECK;
    case 'overtaken':
    case 'awaiting-note':
    case 'out-of-sight':
      return { lead: 'To record what happened', name: 'note', payload: { case: driftCase.id, text: reason, actor } };
    default:
      return undefined;
  }
}

function describeOffer(offer: Offer | undefined, environment: string, site: Site): string[] {
  if (!offer) return [];
  if (offer.name === 'approve' && site.requiresSignIn) return ['Approvers have to sign in, so approve in the console.'];
  const command = signalCommand({ address: site.temporalAddress, namespace: site.namespace }, environment, offer);
  // The UI cuts off a code block at the edge of the page. It wraps a code span, which is still copied as one line.
  return [`${offer.lead}:`, literal(command)];
}

function consoleLink({ consoleUrl }: Site, path: string): string {
  return consoleUrl ? ` [Open in the console](<${consoleUrl}${path}>)` : '';
}

function describeCase(
  { id, phase, digest, title, waiting }: CaseStatus,
  state: EnvironmentState,
  site: Site,
): string[] {
  const driftCase = state.cases.find((candidate) => candidate.id === id);
  if (!driftCase || !waiting) return [];
  const heading = `Case ${literal(id)}, ${phase}, digest ${literal(digest || 'none')}: ${literal(title)}.`;
  return [
    `${heading} It ${describeWait(waiting)}.${consoleLink(site, caseUrl(state.environment, id))}`,
    ...describeOffer(offerFor(driftCase, phase), state.environment, site),
  ];
}

function recentEvents({ paused, lastCheck, refused }: EnvironmentStatus): string[] {
  const refusal = refused.at(-1);
  const error = lastCheck?.error ? `: ${literal(lastCheck.error.message)}` : '';
  return [
    paused && `- Paused by ${literal(deciderText(paused))} until ${paused.until}.`,
    lastCheck && `- Last check: ${lastCheck.verdict}, ${lastCheck.finishedAt}${error}.`,
    refusal && `- Last refused: ${literal(refusal.message)} at ${refusal.at}: ${literal(refusal.reason)}.`,
  ].filter((line) => typeof line === 'string');
}

export function currentDetails(status: EnvironmentStatus, state: EnvironmentState, site: Site): string {
  const { environment, phase, waiting } = status;
  const open = status.cases.filter((driftCase) => driftCase.open);
  const hidden = open.length - MOST_CASES_SHOWN;
  const finalWait = open.length === 0 ? waiting : null;
  const progress = finalWait
    ? ` ${describeWait(finalWait)}`
    : open.length
      ? ` has ${plural(open.length, 'open case')}`
      : '';
  return [
    `**${phase}**: ${literal(environment)}${progress}.${open.length ? '' : consoleLink(site, environmentUrl(environment))}`,
    ...(finalWait ? describeOffer(phase === 'awaiting-accept' ? ACCEPT : VERIFY, environment, site) : []),
    ...open.slice(0, MOST_CASES_SHOWN).flatMap((driftCase) => describeCase(driftCase, state, site)),
    ...(hidden > 0 ? [`The status query has ${plural(hidden, 'more case')}.`] : []),
    recentEvents(status).join('\n'),
  ].join('\n\n');
}

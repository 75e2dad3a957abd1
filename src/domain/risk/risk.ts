import { differsOnlyInSpelling } from '../advice/spelling.js';
import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { Finding, RankedFinding } from '../findings/finding.js';
import { flatMap, unique } from '../lists.js';
import { listSome, plural } from '../text.js';
import { RISK_KINDS, type Risk } from './effect.js';
import { changesOnlyLabels, isLabel } from './labels.js';

function untrackedReason({ contents }: Finding): string | undefined {
  if (!contents?.items.length) return undefined;
  const { items, more } = contents;
  const taken = items.filter(({ effect }) => effect === 'destroyed');
  const count = plural(items.length + more, 'live resource');
  const data = taken.some(({ holdsData }) => holdsData) ? ', with data' : '';
  return `its destroy would ${taken.length ? 'take' : 'be blocked by'} ${count} that this state does not know${data}`;
}

/**
 * Unapplied code that closes or protects something is no risk. This is asked late, because an engine without a state
 * finds a finding's effects before its cause is known.
 */
function isBeingFixed({ cause }: Finding, side: 'live' | 'code'): boolean {
  return side === 'live' && cause === 'unapplied-code';
}

export function isExposure(finding: Finding): boolean {
  return finding.exposure !== undefined && !isBeingFixed(finding, finding.exposure.side);
}

function exposureReason(finding: Finding): string | undefined {
  if (!finding.exposure || !isExposure(finding)) return undefined;
  const { side, what, notPublic } = finding.exposure;
  if (notPublic) return `${side === 'live' ? 'it admits more than it should' : 'an apply would admit more'}: ${what}`;
  return `${side === 'live' ? 'it is open' : 'an apply would open it'} to the internet: ${what}`;
}

/** Judges by the resource's type and the attributes' names alone, not by their values. */
function accessChange(finding: Finding, rules: CloudRules): string | undefined {
  const { type, cause, action, attributes } = finding;
  if (cause === 'state-only' || cause === 'knock-on' || changesOnlyLabels(finding, rules)) return undefined;
  const paths = attributes.filter((attribute) => !isLabel(attribute, rules)).map(({ path }) => path);
  const isByType = matchesAny(rules.identityTypes, type) && (action !== 'update' || paths.length > 0);
  const names = cause === 'undeclared' ? rules.identityCollections : rules.identityAttributes;
  const own = paths.filter((path) => matchesAny(names, path));
  if ((!isByType && own.length === 0) || differsOnlyInSpelling(finding, rules)) return undefined;
  return `${isByType ? 'it' : listSome(own)} changes who may do what`;
}

function identityReason(finding: Finding, rules: CloudRules): string | undefined {
  const { grants } = finding;
  const change = accessChange(finding, rules);
  if (!grants || isBeingFixed(finding, grants.side)) return change;
  // Creating a deleted resource again only gives back the role that it had.
  if (!change && finding.cause === 'live-delete' && !grants.everything) return undefined;
  const verb = grants.side === 'live' ? 'it grants' : 'an apply would grant';
  const extent = grants.everything ? 'full control, with ' : '';
  return `${change ?? 'it changes who may do what'}: ${verb} ${extent}${grants.what}`;
}

function protectionReason(finding: Finding): string | undefined {
  const { weakens, cause } = finding;
  if (!weakens || isBeingFixed(finding, weakens.side)) return undefined;
  if (weakens.side === 'live') return `it is less protected: ${weakens.what}`;
  // After a live edit, this only means that somebody made the resource safer than its code.
  return cause === 'live-edit' ? undefined : `an apply would leave it less protected: ${weakens.what}`;
}

function callerReason({ attribution }: Finding): string | undefined {
  const strangers = attribution?.callers.filter(({ kind }) => kind === 'unrecognised').map(({ name }) => name) ?? [];
  if (strangers.length === 0) return undefined;
  return `${listSome(unique(strangers))} is not a person, a service or a pipeline that the configuration names`;
}

const REASONS: Record<Risk['kind'], (finding: Finding, rules: CloudRules) => string | undefined> = {
  untracked: untrackedReason,
  exposure: exposureReason,
  identity: identityReason,
  protection: protectionReason,
  caller: callerReason,
  data: ({ holdsData }) => holdsData && 'an apply would destroy it, and it can hold data',
  destroy: ({ destructive, holdsData }) => (destructive && !holdsData ? 'an apply would destroy it' : undefined),
};

export function risksOf(finding: Finding, rules: CloudRules): Risk[] {
  return flatMap(RISK_KINDS, (kind) => {
    const reason = REASONS[kind](finding, rules);
    return reason ? [{ kind, reason }] : [];
  });
}

/** Higher is graver. A graver kind outweighs any number of lesser ones. */
export function weightOf(risks: Risk[] = []): number {
  return RISK_KINDS.reduce((weight, kind) => weight * 2 + Number(risks.some((risk) => risk.kind === kind)), 0);
}

/** Orders findings that carry their risks. Among equals, live changes come before the rest. */
export function gravestFirst<T extends Finding>(findings: T[]): T[] {
  return findings
    .map((finding) => ({ finding, weight: weightOf(finding.risks) }))
    .sort((a, b) => b.weight - a.weight || Number(!!b.finding.attribution) - Number(!!a.finding.attribution))
    .map(({ finding }) => finding);
}

/** The findings with their risks, gravest first. */
export function byRisk(findings: Finding[], rules: CloudRules): RankedFinding[] {
  return gravestFirst(findings.map((finding) => ({ ...finding, risks: risksOf(finding, rules) })));
}

/** The gravest reason of each kind, each with the address that it is about. */
export function gravestRisks(findings: Finding[], rules: CloudRules): Risk[] {
  const ordered = byRisk(findings, rules);
  return RISK_KINDS.flatMap((kind) => {
    const having = ordered.filter(({ risks }) => risks.some((risk) => risk.kind === kind));
    const [first] = having;
    const reason = first?.risks.find((risk) => risk.kind === kind)?.reason;
    const others = having.length > 1 ? ` (and ${having.length - 1} more)` : '';
    return first && reason ? [{ kind, reason: `${first.address}: ${reason}${others}` }] : [];
  });
}

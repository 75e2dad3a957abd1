import { overrideText, settingText } from '../domain/findings/parameters.js';
import type { Coverage, LikelyNoise, Report, Suppression } from '../domain/findings/report.js';
import { groupBy } from '../domain/lists.js';
import { listSome, plural } from '../domain/text.js';
import { indent, section, truncated, type Paint } from './style.js';

const MOST_DRAFTS = 20;

export function isOfWhatIf({ changeTypes, parameters }: Report): boolean {
  // A what-if that failed has no change types, but still lists its parameters.
  return (changeTypes ?? parameters) !== undefined;
}

export function whatIfCoverage({ evaluated, ignored, shortCircuited }: Coverage): string {
  return `evaluated ${evaluated}; ${ignored} Ignore; ${shortCircuited.length} nested deployment(s) short-circuited`;
}

export function likelyNoiseText({ type, path, addresses }: LikelyNoise): string {
  if (addresses.length === 1) return `a resource of type ${type} has a tag that the platform adds, ${path}`;
  return `${addresses.length} resources of type ${type} report the same deleted path, ${path}`;
}

export const DRAFT_ADVICE = 'If the service sets it, add this rule to the allowlist, and write why in its reason';

/** The rule as it would be written under `resourceTypes` in the allowlist. */
export function draftText({ type, rule }: LikelyNoise): string {
  return `${JSON.stringify(type)}: [${JSON.stringify(rule)}]`;
}

/** Lists each reason once, with all that it covers below it, because one rule covers many resources. */
function byReason(entries: Suppression[], paint: Paint): string[] {
  return [...groupBy(entries, ({ reason }) => reason)].flatMap(([reason, own]) => [
    reason,
    ...indent(own.map(({ address, path }) => paint('dim', `${address}${path && ` ${path}`}`))),
  ]);
}

/** Lists in full what the verdict leaves out, and the likely noise that a new rule could leave out too. */
export function whatIfLines(
  { suppressed, notCompared = [], likelyNoise = [], coverage, parameters = [], overrides = [] }: Report,
  paint: Paint,
): string[] {
  const draft = (noise: LikelyNoise): string[] => [
    `${likelyNoiseText(noise)}: ${listSome(noise.addresses.map((address) => address.split('/').at(-1) ?? ''))}`,
    ...indent([paint('dim', `${DRAFT_ADVICE}:`), draftText(noise)]),
  ];
  const resources = plural(new Set(suppressed.map(({ address }) => address)).size, 'resource');
  return [
    ...section(paint, 'Parameters', parameters.map(settingText)),
    ...section(paint, 'Overrides, with which nothing is verified', overrides.map(overrideText)),
    ...section(paint, 'Likely noise', truncated(likelyNoise, MOST_DRAFTS, draft, paint)),
    ...section(paint, `Suppressed, in ${resources}`, byReason(suppressed, paint)),
    ...section(paint, 'Not compared', byReason(notCompared, paint)),
    ...section(
      paint,
      'Short-circuited modules, whose resources were not compared',
      coverage.shortCircuited.length ? [coverage.shortCircuited.join(', ')] : [],
    ),
  ];
}

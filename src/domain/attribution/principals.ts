import type { CallerKind } from '../report.js';
import { matchesPattern } from '../text.js';
import type { Actor } from './audit-log.js';

export interface KnownPrincipals {
  pipeline: string[];
  service: string[];
  person: string[];
}

export const NO_KNOWN_PRINCIPALS: KnownPrincipals = { pipeline: [], service: [], person: [] };

export function kindOfActor(actor: Actor, known: KnownPrincipals): CallerKind {
  const matches = (pattern: string): boolean =>
    actor.aliases.some((alias) => matchesPattern(pattern.toLowerCase(), alias.toLowerCase()));
  return (['pipeline', 'service', 'person'] as const).find((kind) => known[kind].some(matches)) ?? actor.kind;
}

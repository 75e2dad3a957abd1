import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { Json } from '../json.js';
import { unique } from '../lists.js';
import type { Redactor } from '../secrets/redactor.js';
import { listSome } from '../text.js';
import type { Effect, Effects, Side } from './effect.js';
import { effectsOfChange } from './judge.js';

/** What each side does and the other does not. The texts are not yet redacted. */
export type SidedEffects = Record<Side, Effect[]>;

/** The first few effects of each kind, gravest first and redacted. Where both sides have a kind, live's is given. */
export function summarise(sides: Partial<SidedEffects>, redactor: Redactor): Effects {
  const effects: Effects = {};
  if (!sides.live?.length && !sides.code?.length) return effects;
  for (const kind of ['exposure', 'grants', 'weakens'] as const) {
    for (const side of ['code', 'live'] as const) {
      const own = (sides[side] ?? []).filter((effect) => effect.kind === kind);
      if (own.length === 0) continue;
      const weight = ({ everything, notPublic }: Effect): number => (everything ? 2 : notPublic ? 0 : 1);
      const texts = unique(own.sort((a, b) => weight(b) - weight(a)).map(({ what }) => what));
      effects[kind] = {
        side,
        what: listSome(
          texts.slice(0, 3).map((text) => redactor.text(text)),
          texts.length,
        ),
        ...(own.some(({ everything }) => everything) && { everything: true }),
        ...(own.every(({ notPublic }) => notPublic) && { notPublic: true }),
      };
    }
  }
  return effects;
}

/** What a new resource would open or grant. A new resource turns nothing off, since nothing was on. */
export function effectsOfCreate(type: string, values: Json, rules: CloudRules): Effect[] {
  return effectsOfChange(type, null, values, rules).filter(({ kind, isUsual }) => kind !== 'weakens' && !isUsual);
}

/**
 * What the live values of a resource open, grant or turn off that `declared` does not. `declared` is null for a
 * resource that no code declares. `type` is the provider's or the cloud API's, and the values are in that type's shape.
 */
export function liveEffects(type: string, declared: Json, live: Json, redactor: Redactor, rules: CloudRules): Effects {
  const isAllJudged = declared !== null || matchesAny(rules.strictTypes, type.toLowerCase());
  const effects = effectsOfChange(type, declared, live, rules).filter(({ isUsual }) => isAllJudged || !isUsual);
  return summarise({ live: effects }, redactor);
}

/** Whether no noise rule may mute the difference that has this effect. */
export const isNeverMuted = ({ kind }: Effect): boolean => kind !== 'weakens';

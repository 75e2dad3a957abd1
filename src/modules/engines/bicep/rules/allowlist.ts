import type { WrittenRule } from '../../../../domain/findings/report.js';
import { valuesAt } from '../../../../domain/json-paths.js';
import { isObject, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { expiresSoon, OPENS_OR_GRANTS, type NoiseNote } from '../../../../domain/noise/rules.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import type { Instant } from '../../../../domain/time.js';
import type { Delta, WhatIfChange } from '../../../clouds/azure/what-if.js';

export interface AllowlistRule extends WrittenRule {
  type: string;
  /** The rule's file and line. */
  where: string;
}

/** `*` stands for digits alone, so that no rule can cover a name that its author never saw. */
function patternOf(path: string): RegExp {
  const literal = (text: string): string => text.replace(/[.+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${path.split('*').map(literal).join('\\d+')}$`);
}

function guardsHold(
  { whenBeforeKeysSubsetOf: keys, whenBeforeEquals, whenBeforeIn }: WrittenRule,
  before: Json,
): boolean {
  const isBefore = (value: Json): boolean => exactText(value) === exactText(before);
  return (
    (!keys || (isObject(before) && Object.keys(before).every((key) => keys.includes(key)))) &&
    (whenBeforeEquals === undefined || isBefore(whenBeforeEquals)) &&
    (!whenBeforeIn || whenBeforeIn.some(isBefore))
  );
}

/** A `Create` or a `Modify` is a conflict between the template and the estate, which no rule hides. */
function isSuppressible({ kind }: Delta): boolean {
  return kind === 'Delete' || kind === 'NoEffect';
}

/** Applies rules to one what-if, and remembers which rules were used, refused or stopped by a guard. */
export class Allowlist {
  private readonly byType: Map<string, { rule: AllowlistRule; pattern: RegExp }[]>;
  private readonly used = new Set<AllowlistRule>();
  private readonly guarded = new Set<AllowlistRule>();
  private readonly refused = new Set<AllowlistRule>();

  constructor(
    private readonly rules: AllowlistRule[],
    private readonly now: Instant,
  ) {
    const current = rules.filter((rule) => !this.hasExpired(rule));
    this.byType = groupBy(
      current.map((rule) => ({ rule, pattern: patternOf(rule.path) })),
      ({ rule }) => rule.type.toLowerCase(),
    );
  }

  /** Whether a rule would suppress the delta, if nothing forbade it. */
  matches(type: string, delta: Delta): boolean {
    return this.onPathOf(type, delta).some((rule) => guardsHold(rule, delta.before));
  }

  ruleFor(type: string, delta: Delta, opensOrGrants: boolean): AllowlistRule | undefined {
    const onPath = this.onPathOf(type, delta);
    const holding = onPath.filter((rule) => guardsHold(rule, delta.before));
    for (const rule of onPath)
      (!holding.includes(rule) ? this.guarded : opensOrGrants ? this.refused : this.used).add(rule);
    return opensOrGrants ? undefined : holding[0];
  }

  /** The rules that need attention, once every delta has been through `ruleFor`. */
  notesOn(evaluated: WhatIfChange[]): NoiseNote[] {
    const byType = groupBy(evaluated, ({ type }) => type.toLowerCase());
    return this.rules
      .filter((rule) => !this.used.has(rule) || this.refused.has(rule) || expiresSoon(rule.expires, this.now))
      .map((rule) => {
        const [problem, what] = this.refused.has(rule)
          ? (['protected', `was refused: ${OPENS_OR_GRANTS}`] as const)
          : this.used.has(rule)
            ? (['expiring', `suppresses until ${rule.expires ?? ''}`] as const)
            : this.whyIdle(rule, byType.get(rule.type.toLowerCase()) ?? []);
        return {
          where: rule.where,
          problem,
          note: `the rule for ${rule.type} ${rule.path} ${what}`,
          expires: rule.expires,
        };
      });
  }

  private onPathOf(type: string, delta: Delta): AllowlistRule[] {
    const ofType = isSuppressible(delta) ? (this.byType.get(type.toLowerCase()) ?? []) : [];
    return ofType.filter(({ pattern }) => pattern.test(delta.path)).map(({ rule }) => rule);
  }

  private whyIdle(rule: AllowlistRule, changes: WhatIfChange[]): [NoiseNote['problem'], string] {
    if (this.hasExpired(rule)) return ['expired', `expired on ${rule.expires ?? ''}, and suppresses nothing`];
    if (changes.length === 0) return ['unused', 'matched nothing: no resource of that type was evaluated'];
    if (this.guarded.has(rule)) return ['unused', 'no longer matches: the live value is not one that it allows'];
    const pattern = patternOf(rule.path);
    const sets = ({ after, deltas }: WhatIfChange): boolean =>
      valuesAt(after, rule.path).length > 0 ||
      deltas.some((delta) => !isSuppressible(delta) && pattern.test(delta.path));
    return changes.some(sets)
      ? ['now-set', 'matched nothing, and the template now sets that property: remove the rule']
      : ['unused', 'matched nothing in this what-if'];
  }

  private hasExpired({ expires }: AllowlistRule): boolean {
    return expires !== undefined && this.now.slice(0, expires.length) > expires;
  }
}

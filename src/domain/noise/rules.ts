import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { matchesPattern } from '../globs.js';
import { DAY, later, type Instant } from '../time.js';

export interface NoiseRule {
  type?: string;
  address?: string;
  attribute: string;
  reason: string;
  /** The last day, in UTC, on which the rule mutes anything. */
  expires: string;
  /** The rule's file and line. */
  where: string;
}

export interface NoiseNote {
  where: string;
  problem: 'expired' | 'expiring' | 'unused' | 'protected' | 'now-set';
  note: string;
  expires?: string;
}

const EXPIRY_NOTICE = 14 * DAY;

export const expiresSoon = (expires: string | undefined, now: Instant): boolean =>
  expires !== undefined && expires < later(now, EXPIRY_NOTICE);

export const NEVER_MUTED =
  'no rule covers a security group, a firewall or network security rule, a route, a role assignment or an IAM policy';

export const OPENS_OR_GRANTS = 'no rule hides a difference that opens a resource or grants access';

export function isProtected(type: string, path: string, rules: CloudRules): boolean {
  return (
    matchesAny(rules.protectedTypes, type) || (!/^tags(?:_all)?\b/.test(path) && matchesAny(rules.protectedPaths, path))
  );
}

/** `tags["a"]` and `tags.a` are one path, and a provider with default tags repeats each tag in `tags_all`. */
export const plainPath = (path: string): string =>
  path.replace(/\["((?:[^"\\]|\\.)*)"\]/g, '.$1').replace(/^tags_all\b/, 'tags');

const STEP = /\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|[^.[]+/g;

/**
 * The path and each path above it. A dot inside a key starts no step: the tag "app.example.com/name" is not below the
 * tag "app".
 */
function pathsDownTo(path: string): string[] {
  return [...path.matchAll(STEP)].map(({ index, 0: step }) => path.slice(0, index + step.length));
}

export function covers(
  rule: Pick<NoiseRule, 'type' | 'address' | 'attribute'>,
  resource: { type: string; address: string },
  path: string,
): boolean {
  const matches = (pattern: string | undefined, text: string): boolean => !pattern || matchesPattern(pattern, text);
  return (
    matches(rule.type, resource.type) &&
    matches(rule.address, resource.address) &&
    pathsDownTo(path).some((above) => matchesPattern(plainPath(rule.attribute), plainPath(above)))
  );
}

/** Applies rules to one plan, and remembers which rules were used or refused. */
export class Muter {
  private readonly used = new Set<NoiseRule>();
  private readonly refused = new Map<NoiseRule, string>();

  constructor(
    private readonly rules: NoiseRule[],
    private readonly now: Instant,
  ) {}

  get notes(): NoiseNote[] {
    return this.rules.flatMap((rule): NoiseNote[] => {
      const { where, attribute, expires } = rule;
      const noted = (problem: NoiseNote['problem'], note: string): NoiseNote[] => [{ where, problem, note, expires }];
      if (this.hasExpired(rule))
        return noted('expired', `the rule for ${attribute} expired on ${expires}, and mutes nothing`);
      const refusal = this.refused.get(rule);
      if (refusal) return noted('protected', refusal);
      if (!this.used.has(rule)) return noted('unused', `the rule for ${attribute} muted nothing in this plan`);
      return expiresSoon(expires, this.now)
        ? noted('expiring', `the rule for ${attribute} mutes until ${expires}`)
        : [];
    });
  }

  /** `opensOrGrants` is called only if some rule matches, because it is costly. */
  ruleFor(
    resource: { type: string; address: string },
    path: string,
    rules: CloudRules,
    opensOrGrants?: () => boolean,
  ): NoiseRule | undefined {
    const matching = this.rules.filter((rule) => !this.hasExpired(rule) && covers(rule, resource, path));
    if (matching.length === 0) return undefined;
    const refusal = isProtected(resource.type, path, rules) ? NEVER_MUTED : opensOrGrants?.() && OPENS_OR_GRANTS;
    for (const rule of matching) {
      if (refusal) this.refused.set(rule, refusal);
      else this.used.add(rule);
    }
    return refusal ? undefined : matching[0];
  }

  private hasExpired({ expires }: NoiseRule): boolean {
    return this.now.slice(0, expires.length) > expires;
  }
}

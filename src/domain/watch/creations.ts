import type { CloudRules } from '../cloud-rules.js';
import type { Fleet } from '../estate/resource-index.js';
import type { Finding } from '../findings/finding.js';
import type { Json, JsonObject } from '../json.js';
import type { Effects } from '../risk/effect.js';
import { liveEffects } from '../risk/effects.js';
import type { Redactor } from '../secrets/redactor.js';
import { DAY, HOUR, later, type Instant } from '../time.js';
import type { Creation, Feed, Presence } from './feed.js';
import { queueCheck } from './pending-checks.js';
import type { Scope } from './scope.js';

/** A deletion normally shows in the log. The cloud is asked this often in case the log missed it. */
const PROBE_INTERVAL = HOUR;
/** Long enough for a check to learn what happened to the resource. */
const ENDED_KEPT_FOR = 90 * DAY;
const UNANNOUNCED_KEPT_FOR = DAY;

export function maturesAt({ creator }: Creation, { minAge }: Scope): Instant {
  return later(creator.time, minAge);
}

export function wantsProbe(creation: Creation, scope: Scope, now: Instant): boolean {
  const { ended, probedAt } = creation;
  return !ended && maturesAt(creation, scope) <= now && (!probedAt || later(probedAt, PROBE_INTERVAL) <= now);
}

/**
 * Whether the resource counts as existing. If the cloud cannot be asked, the log must show for certain that the write
 * was a create.
 */
export function isThere({ certain, announced }: Creation, presence: Presence): boolean {
  return presence === 'exists' || (presence === 'unknown' && (certain || announced));
}

export function applyProbe(feed: Feed, creation: Creation, presence: Presence, now: Instant): void {
  const { environment, type, announced, creator } = creation;
  creation.probedAt = now;
  if (isThere(creation, presence)) {
    creation.announced = true;
    if (!announced) queueCheck(feed, environment, `${creator.name} created a ${type} that no state knows`, now, now);
  } else if (presence !== 'unknown') {
    creation.ended = { as: presence === 'gone' ? 'gone' : 'dismissed', at: now };
    if (announced) queueCheck(feed, environment, `a ${type} is no longer unmanaged`, now, now);
  }
}

/** Ends the creations that a state now manages, and drops those that ended long ago. */
export function tidyCreations(feed: Feed, fleet: Fleet, now: Instant): void {
  for (const creation of feed.creations.filter(({ ended }) => !ended)) {
    const [manager] = fleet.managersOf(creation.key);
    if (!manager) continue;
    creation.ended = { as: 'imported', at: now };
    // If its own environment manages the resource now, the check that indexed it has already cleared the finding.
    if (creation.announced && manager.environment !== creation.environment)
      queueCheck(
        feed,
        creation.environment,
        `${manager.environment} now manages an unmanaged ${creation.type}`,
        now,
        now,
      );
  }
  feed.creations = feed.creations.filter(
    ({ ended, announced, environment }) =>
      feed.environments.includes(environment) &&
      (!ended || later(ended.at, announced ? ENDED_KEPT_FOR : UNANNOUNCED_KEPT_FOR) > now),
  );
}

/** Redacts effects that were worked out from the create call, before any plan had shown which texts are secret. */
function redacted({ exposure, grants, weakens }: Effects, redactor: Redactor): Effects {
  const shown = <T extends { what: string }>(effect: T): T => ({ ...effect, what: redactor.text(effect.what) });
  return {
    ...(exposure && { exposure: shown(exposure) }),
    ...(grants && { grants: shown(grants) }),
    ...(weakens && { weakens: shown(weakens) }),
  };
}

/** `values` are the resource's live values, not redacted, if the cloud returned them. */
export function unmanagedFinding(
  { id, type, name, creator: raw, byEngine, createdWith }: Creation,
  { presence, isImporting, values }: { presence: Presence; isImporting: boolean; values?: Json },
  redactor: Redactor,
  rules: CloudRules,
): Finding {
  const creator = { ...raw, evidence: redactor.value(raw.evidence) as JsonObject };
  const note = [
    isImporting ? 'an import of it is merged, and waits for an apply' : "it is live, and in no environment's state",
    ...(byEngine
      ? [
          'Terraform or OpenTofu made it, so it may be in a state that driftwarden does not check, or that has not been checked since',
        ]
      : []),
    ...(presence === 'unknown' ? ['the log shows no deletion, and the cloud was not asked or did not answer'] : []),
    ...(values === undefined
      ? [createdWith ? 'its risks are those of the call that created it' : 'what it opens or grants was not checked']
      : []),
  ].join('; ');
  return {
    address: redactor.text(id),
    type,
    action: 'import',
    cause: 'unmanaged',
    destructive: false,
    attributes: [],
    follows: [],
    identity: { id: redactor.text(id), name: redactor.text(name) },
    note,
    caller: creator,
    attribution: { status: 'named', note: 'named by the audit log', callers: [creator], leads: [] },
    untracked: [],
    ...(values === undefined
      ? redacted(createdWith ?? {}, redactor)
      : liveEffects(type, null, values, redactor, rules)),
  };
}

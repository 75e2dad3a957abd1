import type { AuditEvent, LogWindow } from '../attribution/audit-log.js';
import type { Caller } from '../findings/finding.js';
import type { Json, JsonObject } from '../json.js';
import type { Effects } from '../risk/effect.js';
import type { Instant } from '../time.js';
import type { NewResource, Scope } from './scope.js';

export interface CreatedResource extends NewResource {
  /** What the create call's values opened or granted. The values themselves are not kept. */
  createdWith?: Effects;
}

/** A successful write, with what it concerns. */
export interface WatchedWrite {
  event: AuditEvent;
  /** Compared with the `mentions` of tracked resources. */
  targets: string[];
  creates: CreatedResource[];
  /** The keys of the resources that the write deleted. */
  deletes: string[];
  /** The log line, without what the caller sent: no plan says which parts of that are secret. */
  evidence: JsonObject;
}

/**
 * `not-new`: the write only changed an existing resource. `service-made`: a cloud service manages it. `unknown`: the
 * cloud could not be asked.
 */
export type Presence = 'exists' | 'gone' | 'not-new' | 'service-made' | 'unknown';

/** A resource to ask a cloud about. With `creator`, the answer also says whether that write made it. */
export type Probed = Pick<Creation, 'id' | 'key' | 'type' | 'name' | 'feed'> & Partial<Pick<Creation, 'creator'>>;

/** One cloud's logs, as a stream. A feed is the log of one account and region, or of one subscription. */
export interface LogFeeds {
  /** `indexed` are the feeds of the state's resources, in every cloud. */
  feedsFor(indexed: string[], scope: Scope): string[];
  /** Throws a `UserError` that says why the log could not be read. */
  read(feed: string, window: LogWindow, signal?: AbortSignal): Promise<{ writes: WatchedWrite[]; complete: boolean }>;
  /** Never throws, unless aborted. */
  probe(resource: Probed, signal?: AbortSignal): Promise<Presence>;
  /**
   * The resource's live values, not redacted, in a shape that `liveEffects` reads. Undefined if they cannot be read.
   * Never throws, unless aborted.
   */
  describe(resource: Probed, signal?: AbortSignal): Promise<Json | undefined>;
}

/** A resource that was made inside an environment's scope, and that no state knew at the time. */
export interface Creation extends CreatedResource {
  environment: string;
  feed: string;
  creator: Caller;
  /** The resource has outlived `minAge`, and a check was requested for it. */
  announced: boolean;
  probedAt?: Instant;
  ended?: { as: 'imported' | 'gone' | 'dismissed'; at: Instant };
}

export interface PendingCheck {
  since: Instant;
  /** A plan that started after this time has already seen the write, so the check is no longer needed. */
  lastWriteAt: Instant;
  why: string;
  /** When the last pushed write arrived, if any did. */
  pushedAt?: Instant;
}

/** Everything that the watch knows about one feed. Its poll writes it, and so does any worker that is pushed a write. */
export interface Feed {
  key: string;
  /** The task queue that polls the feed, if that is not the default queue. */
  queue?: string;
  environments: string[];
  /** The time of the last poll that could read the log. */
  readUntil: Instant | null;
  /** The events that the next poll will read again, with their times. */
  seen: Record<string, Instant>;
  /** The checks that are waiting to be requested, by environment. `owed` is the stored key. */
  owed: Record<string, PendingCheck>;
  /** The checks that a worker is requesting now. If that worker dies, they are owed again. */
  asking: Record<string, PendingCheck & { takenAt: Instant }>;
  /** When each environment's checks were requested, within the last hour. */
  asked: Record<string, Instant[]>;
  creations: Creation[];
  /** When pushed writes deleted resources, by key, since a deletion can arrive before the creation. */
  deleted: Record<string, Instant>;
  /**
   * The resources that the pipeline has created and no index has yet, by target, each with the environments that it
   * probably belongs to.
   */
  unindexed: Record<string, { madeAt: Instant; near: string[] }>;
  problem: string | null;
}

export function newFeed(key: string): Feed {
  return {
    key,
    environments: [],
    readUntil: null,
    seen: {},
    owed: {},
    asking: {},
    asked: {},
    creations: [],
    deleted: {},
    unindexed: {},
    problem: null,
  };
}

/** A feed's key starts with the name of its cloud. */
export function cloudOfFeed(key: string): string {
  return key.split('.')[0] ?? '';
}

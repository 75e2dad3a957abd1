import type { Json } from '../domain/json.js';
import type { WatchedWrite } from '../domain/watch/feed.js';

export interface PushedWrite extends WatchedWrite {
  /** The key of the log that will have this write too. */
  feed: string;
  /** What `LogReading.including` needs of the event. It may hold secrets. */
  record: Json;
}

export interface QueueMessage {
  receipt: string;
  /** False for a message that is no audit event. It may be somebody else's, so it is never deleted. */
  isEvent: boolean;
  /** Set if the event is a successful write. */
  write?: PushedWrite;
}

/** A queue to which a cloud pushes audit events. Each method throws a `UserError` that gives the fix. */
export interface EventQueue {
  /** Waits a while for messages. One that is not removed is delivered again, perhaps to another worker. */
  receive(signal: AbortSignal): Promise<QueueMessage[]>;
  /** Takes messages of one `receive`. */
  remove(messages: QueueMessage[]): Promise<void>;
  /** For `doctor`. It receives nothing. */
  examine(signal: AbortSignal): Promise<{ found: string; warnings: string[] }>;
  close(): void;
}

export interface NamedQueue {
  /** As it is written in the configuration. */
  address: string;
  /** Signs in as this process does. A queue serves many environments, and their identities may only read. */
  open(parentEnv: NodeJS.ProcessEnv): Promise<EventQueue>;
}

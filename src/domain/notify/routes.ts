// Which of an environment's channels hear of a case, by its owner and its risk.
import { DateTime } from 'luxon';
import type { Case } from '../cases/case.js';
import { groupBy } from '../lists.js';
import { isAtLeast, levelOf, type RiskLevel } from '../risk/effect.js';
import { instant, type Instant } from '../time.js';

export interface DigestTime {
  at: { hour: number; minute: number };
  timeZone?: string;
}

/** The object also holds the settings of each notifier that is turned on, by the notifier's id. */
export interface Route {
  /** Empty or missing for every owner. */
  owners?: string[];
  minRisk?: RiskLevel;
  /** What is below `minRisk` is sent once a day. Without this, it is not sent. */
  digest?: DigestTime;
}

/** An environment's `notify`. It is itself the route of the channels that are directly under it. */
export interface NotifySettings extends Route {
  routes?: Record<string, Route | undefined>;
  /** How many milliseconds after a message the next one waits, to take whatever else comes. */
  groupFor: number;
}

const NOT_CHANNELS: string[] = ['owners', 'minRisk', 'digest', 'routes', 'groupFor'] satisfies (keyof NotifySettings)[];

export interface Channel {
  /** Its key below `notify`, such as `slack` or `routes.network.slack`. The store and workflow ids use it too. */
  name: string;
  /** The notifier's id. */
  kind: string;
  settings: object;
  route: Route;
}

/** A channel is sent messages, keeps a page of all that happens, or keeps incidents open. */
export type Manner = 'messages' | 'page' | 'incidents';
export type OpenChannel = Channel & { manner: Manner };

export function listChannels(notify: NotifySettings): Channel[] {
  const channelsOf = (route: Route, prefix: string): Channel[] =>
    (Object.entries(route) as [string, object | undefined][]).flatMap(([kind, settings]) =>
      settings && !NOT_CHANNELS.includes(kind) ? [{ name: prefix + kind, kind, settings, route }] : [],
    );
  const routed = Object.entries(notify.routes ?? {}).flatMap(([name, route]) =>
    route ? channelsOf(route, `routes.${name}.`) : [],
  );
  return [...channelsOf(notify, ''), ...routed];
}

/** A channel's digest has a queue, a record and a workflow of its own, under this name. */
export const digestOf = (channel: string): string => `${channel}.digest`;
export const withoutDigest = (queue: string): string => queue.replace(/\.digest$/, '');

export function nextDigestAt(after: Instant, { at, timeZone }: DigestTime, usualZone: string): Instant {
  const start = DateTime.fromISO(after, { zone: timeZone ?? usualZone });
  const today = start.startOf('day').set(at);
  const next = today.toMillis() > start.toMillis() ? today : start.plus({ days: 1 }).startOf('day').set(at);
  return instant(next.toMillis());
}

/** Whose an event is, and how grave. `always` is above every `minRisk`: the risk is unknown, or the harm is done. */
export interface Subject {
  owner: string;
  level: RiskLevel | 'always';
}

export function subjectOf({ owner, kind, risks }: Case): Subject {
  return { owner, level: kind === 'failing' ? 'always' : levelOf(risks) };
}

const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
const names = ({ owners = [] }: Route, owner: string): boolean => owners.some((name) => isSame(name, owner));
const isInRoute = ({ name, kind }: Channel): boolean => name !== kind;

function isForNow({ route, manner }: OpenChannel, { level }: Subject): boolean {
  const usual = manner === 'incidents' ? 'high' : route.digest ? 'medium' : 'none';
  return level === 'always' || isAtLeast(level, route.minRisk ?? usual);
}

/** The channels whose own conditions take the subject. A page takes everything, and is not among them. */
export function listTakers(channels: OpenChannel[], subject: Subject): OpenChannel[] {
  const willing = channels.filter((channel) => {
    const { route, manner } = channel;
    if (manner === 'page' || (route.owners?.length && !names(route, subject.owner))) return false;
    return isForNow(channel, subject) || (manner === 'messages' && route.digest !== undefined);
  });
  // A channel directly under `notify` gets what no route gives to a channel of its kind. A digest does not take the
  // place of a message that would be sent at once, unless it is for what has no risk.
  const replacements = willing.filter(
    (channel) => isInRoute(channel) && (subject.level === 'none' || isForNow(channel, subject)),
  );
  const takers = willing.filter(
    (channel) => isInRoute(channel) || !replacements.some(({ kind }) => kind === channel.kind),
  );
  // Two routes may lead to the same place.
  return [...groupBy(takers, ({ kind, settings }) => JSON.stringify([kind, settings])).values()].flatMap(
    (same) => same.find((channel) => isForNow(channel, subject)) ?? same.slice(0, 1),
  );
}

/**
 * The queues that hear of a subject: channels' names, or their digests'. What its owner's routes do not take goes to
 * those of the environment's owner, unless it has no risk and its owner's routes leave it out on purpose.
 */
export function routeSubject(channels: OpenChannel[], subject: Subject, environmentOwner: string): string[] {
  const own = listTakers(channels, subject);
  const isDeclined = subject.level === 'none' && channels.some(({ route }) => names(route, subject.owner));
  const takers = own.length || isDeclined ? own : listTakers(channels, { ...subject, owner: environmentOwner });
  // An incident opens only when checks keep failing, so some channel must be sent the first failure.
  const isUnheard = subject.level === 'always' && !takers.some(({ manner }) => manner === 'messages');
  const everybody = isUnheard ? channels.map((channel) => ({ ...channel, route: {} })) : [];
  const lastResort = listTakers(everybody, subject).filter(({ manner }) => manner === 'messages');
  return [
    ...channels.filter(({ manner }) => manner === 'page').map(({ name }) => name),
    ...[...takers, ...lastResort].map((channel) =>
      isForNow(channel, subject) ? channel.name : digestOf(channel.name),
    ),
  ];
}

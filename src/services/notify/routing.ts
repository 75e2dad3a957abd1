// Applies the rules of routes and incidents to the channels that an environment has open.
import { createHash } from 'node:crypto';
import type { Config } from '../../config/schema.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { unique } from '../../domain/lists.js';
import type { ChannelRecord } from '../../domain/notify/channel.js';
import { isUnresolved, planIncidents, type KeptIncident } from '../../domain/notify/incidents.js';
import {
  listChannels,
  listTakers,
  routeSubject,
  subjectOf,
  type OpenChannel,
  type Subject,
} from '../../domain/notify/routes.js';
import { RISK_LEVELS } from '../../domain/risk/effect.js';
import { instant } from '../../domain/time.js';
import type { Environment } from '../../ports/environment.js';
import type { Notifier } from '../../ports/notifier.js';

export function describeChannels({ notify }: Environment, notifiers: Map<string, Notifier>): OpenChannel[] {
  const routed = listChannels(notify).filter(({ name }) => notifiers.get(name)?.interest !== null);
  return routed.map((channel) => {
    const { pageLimit, incidents } = notifiers.get(channel.name) ?? {};
    return { ...channel, manner: pageLimit ? 'page' : incidents ? 'incidents' : 'messages' };
  });
}

/** Gives the queues that hear of an event. One with no subject, such as a failed check, is the environment's owner's. */
export function routerOf({ owner }: Environment, channels: OpenChannel[]): (subjects: Subject[]) => string[] {
  const whole: Subject[] = [{ owner, level: 'always' }];
  return (subjects) =>
    (subjects.length ? subjects : whole).flatMap((subject) => routeSubject(channels, subject, owner));
}

interface IncidentChannel {
  environment: Environment;
  notifiers: Map<string, Notifier>;
  state: EnvironmentState;
  channel: string;
  record: ChannelRecord;
}

/** The channel's incidents, as the cases now call for them. One that has left the configuration calls for none. */
export function incidentsOf({ environment, notifiers, state, channel, record }: IncidentChannel): KeptIncident[] {
  const channels = describeChannels(environment, notifiers);
  const own = channels.find(({ name }) => name === channel);
  const notifier = notifiers.get(channel);
  if (!own || !notifier) return (record.incidents ?? []).map((incident) => ({ ...incident, cases: [] }));
  const { destination, incidents: { forFailedChecks } = {} } = notifier;
  const queuesOf = routerOf(environment, channels);
  // Two destinations may turn out to be one service, where resolving the old incident must not resolve the new.
  const place = createHash('sha256').update(destination).digest('hex').slice(0, 8);
  const cases = state.cases
    .filter((driftCase) => isUnresolved(driftCase) && (driftCase.kind !== 'failing' || forFailedChecks))
    .filter((driftCase) => queuesOf([subjectOf(driftCase)]).includes(channel));
  return planIncidents(record.incidents ?? [], cases, {
    prefix: `driftwarden/${environment.name}/${channel}/${place}`,
    via: { kind: own.kind, settings: own.settings, destination },
    groupFor: environment.notify.groupFor,
    now: instant(Date.now()),
  });
}

export function listOwners({ owner, ownerRules }: Environment): string[] {
  return unique([owner, ...ownerRules.map((rule) => rule.owner)]);
}

/** A sentence for each owner whom the environment's channels do not reach, or not with all that has a risk. */
function findGaps(environment: Environment, channels: OpenChannel[]): string[] {
  if (channels.some(({ manner }) => manner === 'page')) return [];
  const gaps = listOwners(environment).flatMap((owner) => {
    const missed = RISK_LEVELS.filter((level) => listTakers(channels, { owner, level }).length === 0);
    const level = missed.at(-1);
    if (!level || level === 'none') return [];
    const isPassedOn = routeSubject(channels, { owner, level }, environment.owner).length > 0;
    const what = level === 'high' ? 'their cases' : `their cases of ${level} risk`;
    const instead = isPassedOn ? `the channels of ${environment.owner} get them instead` : 'nobody is told of them';
    return [`No channel reaches ${owner} with ${what}, so ${instead}. Add a route for ${owner} under notify.routes.`];
  });
  const isFirstFailureLost = channels.length > 0 && channels.every(({ manner }) => manner === 'incidents');
  const failure =
    'No channel is sent a check that fails once, or a case that pages nobody. Add one that takes messages.';
  return [...gaps, ...(isFirstFailureLost ? [failure] : [])];
}

/** What `doctor` warns of. A configuration that has no channel anywhere has no gaps between them. */
export function examineRoutes(config: Config, environment: Environment, notifiers: Map<string, Notifier>): string[] {
  const all = [...config.environments.values()];
  if (all.every(({ notify }) => listChannels(notify).length === 0)) return [];
  const channels = describeChannels(environment, notifiers);
  const known = new Set([...config.owners.keys(), ...all.flatMap(listOwners).map((owner) => owner.toLowerCase())]);
  const strangers = unique(channels.flatMap(({ route }) => route.owners ?? [])).filter(
    (owner) => !known.has(owner.toLowerCase()),
  );
  return [
    ...findGaps(environment, channels),
    ...strangers.map(
      (owner) => `A route names ${owner}, who owns nothing. Check the spelling, or list them under owners.`,
    ),
    ...(channels.length && !config.console.url ? ['Set console.url, so that each message links to its case.'] : []),
  ];
}

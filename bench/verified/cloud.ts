import { textOf, type NamedResource, type Tracked } from '../../src/domain/estate/tracked.js';
import type { Presence, Probed } from '../../src/domain/watch/feed.js';
import type { Cloud } from '../../src/ports/cloud.js';
import { worldOnStage } from './stage.js';
import { TYPES, type TypeName } from './world/types.js';

const FEED = 'acme.account';

const isOurs = ({ type }: { type: string }): boolean => type.startsWith('acme_');

function named(resource: Tracked): NamedResource {
  const id = textOf(resource.values, 'id');
  return { ...resource, names: { id, claim: id, keys: [id], mentions: [id], feeds: [FEED] } };
}

function presenceOf({ id, type }: Probed): Presence {
  if (TYPES[type as TypeName].place !== 'cloud') return 'unknown';
  return worldOnStage().live.has(id) ? 'exists' : 'gone';
}

const unmodelled = (): never => {
  throw new Error('The modelled cloud has no such service.');
};

/**
 * The modelled cloud says truly whether an object exists. Its audit log cannot be read, so the plans are the only other
 * evidence.
 */
export const CLOUD: Cloud = {
  name: 'acme',
  users: ['acme'],
  log: {
    covers: isOurs,
    read: () =>
      Promise.resolve({
        subjectOf: () => ({ writes: [], claims: [], gap: 'the log could not be read' }),
        evidenceOf: unmodelled,
      }),
    recentWrites: () => Promise.resolve([]),
  },
  inventory: { list: () => Promise.resolve({ things: [] }) },
  feeds: {
    feedsFor: () => [],
    read: unmodelled,
    probe: (resource) => Promise.resolve(presenceOf(resource)),
    describe: () => Promise.resolve(undefined),
  },
  listMembers: () => Promise.resolve([]),
  priceList: unmodelled,
  examineIdentity: () => Promise.resolve({ cloud: 'acme', principal: 'planner', method: 'a token', notChecked: [] }),
  nameResources: (state) => Promise.resolve(state.filter(isOurs).map(named)),
  readStateStart: unmodelled,
  readStateLock: unmodelled,
  inventoriesOf: unmodelled,
  keyOf: (id) => id,
  describeLogAccess: unmodelled,
};

// Faults at the far end of a connection.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY } from '../../src/domain/time.js';
import type { Mishap, Outage, Reply } from './flaky.js';
import type { Random } from './random.js';
import type { Fault, Scene } from './scene.js';
import { LISTINGS, SERVICES, type Service } from './world.js';

function failing(service: Service, status: 429 | 500): Fault {
  return {
    name: `${status} from ${service}`,
    // Plans wait for the last two, and a run that makes no progress meets no later step.
    weight: service === 'git' || service === 'the state backend' ? 1 : 3,
    strike({ world, random, hit }) {
      const mishap = { status, headers: status === 429 ? { 'retry-after': '1' } : undefined };
      const afterWrite = status === 500 && random.pick([true, false]) && { of: /^(?!GET)/, isCarriedOut: true };
      world.services.get(service)?.fail({ mishap, requests: random.pick([1, 1, 1, 3]), ...afterWrite }, hit);
    },
  };
}

export const OUTAGES = SERVICES.flatMap((service) => [failing(service, 429), failing(service, 500)]);

/** Each of AWS's protocols has its own form of error. */
const inJson = (status: number, code: string): Reply => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1' },
  body: JSON.stringify({ __type: code, message: code }),
});
const inS3 = (status: number, code: string): Reply => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});
const inQuery = (status: number, code: string): Reply => ({
  status,
  body: `<ErrorResponse>${inS3(status, code).body ?? ''}</ErrorResponse>`,
});

interface AwsService {
  name: Service;
  /** How often a deck holds each of its faults. */
  weight: number;
  needs: Fault['needs'];
  refusals: Record<'throttling' | 'a 5xx' | 'a denial', Reply>;
  /** Enough requests in a row for the SDK to give up. */
  enough: number;
  of?: RegExp;
  /** Sees to it that the service will be called. */
  prepare?: (scene: Scene) => Promise<void>;
}

function faultsOf({ name, weight, needs, refusals, enough, of, prepare }: AwsService): Fault[] {
  const lasting = (mishap: Mishap, random: Random): Outage => ({ mishap, requests: random.pick([1, enough]) });
  const outages: Record<string, (random: Random) => Outage> = {
    throttling: (random) => lasting(refusals.throttling, random),
    'a 5xx': (random) => lasting(refusals['a 5xx'], random),
    'a denial': (random) => ({ mishap: refusals['a denial'], requests: random.pick([1, 2]) }),
    'a cut answer': (random) => lasting(random.pick(['cut', 'cut', 'drop']), random),
    'a hang': (random) => ({ mishap: random.pick(['hang', 'stall']), requests: 1 }),
  };
  return Object.entries(outages).map(([what, outage]) => ({
    name: `${what} from ${name}`,
    // A hang holds its caller for as long as a time-out.
    weight: what === 'a hang' ? Math.ceil(weight / 2) : weight,
    needs,
    async strike(scene) {
      scene.world.services.get(name)?.fail({ ...outage(scene.random), of }, scene.hit);
      await prepare?.(scene);
    },
  }));
}

/** A price is kept for a day, so the list is called only if the kept price has been removed, or has grown old. */
async function expirePrices({ world: { files }, random }: Scene): Promise<void> {
  const fetchedAt = new Date(Date.now() - 2 * DAY).toISOString();
  const age = (bytes: Buffer): Buffer =>
    Buffer.from(bytes.toString().replace(/"fetchedAt":"[^"]*"/, `"fetchedAt":"${fetchedAt}"`));
  for (const key of await files.keys('prices'))
    await (random.pick([true, false]) ? files.remove(key) : (await files.alter(key, age))?.leave());
}

/** The log holds its latest events back, and counts as having hit if it is read while one of them is a hand edit. */
async function delayEvents({ world: { cloud }, teams, random, hit, comesTrue }: Scene): Promise<void> {
  if (!cloud) return;
  const { trail } = cloud;
  const usual = trail.delay;
  trail.delay = random.between(20_000, 40_000);
  const isHeldBack = (): boolean =>
    teams.some(({ drifts }) => drifts.some(({ made, from }) => made && from + trail.delay > Date.now()));
  if (await comesTrue(isHeldBack, 60_000)) {
    const { answered } = trail.lookupCounts;
    if (await comesTrue(() => trail.lookupCounts.answered > answered && isHeldBack(), trail.delay)) hit();
    await comesTrue(() => !isHeldBack(), trail.delay);
  }
  trail.delay = usual;
}

const S3_REFUSALS = {
  throttling: inS3(503, 'SlowDown'),
  'a 5xx': inS3(500, 'InternalError'),
  'a denial': inS3(403, 'AccessDenied'),
};

const JSON_REFUSALS = {
  throttling: inJson(400, 'ThrottlingException'),
  'a 5xx': inJson(503, 'ServiceUnavailableException'),
  'a denial': inJson(400, 'AccessDeniedException'),
};

export const AUDIT_LOG: Fault[] = [
  ...faultsOf({ name: 'CloudTrail', weight: 3, needs: 'cloud', refusals: JSON_REFUSALS, enough: 6 }),
  ...faultsOf({ name: "the trail's bucket", weight: 3, needs: 'cloud', refusals: S3_REFUSALS, enough: 6 }),
  { name: 'late events in CloudTrail', weight: 4, on: 'trail', needs: 'cloud', strike: delayEvents },
];

export const INVENTORY = faultsOf({
  name: "IAM's listings",
  weight: 4,
  needs: 'cloud',
  refusals: {
    throttling: inQuery(400, 'Throttling'),
    'a 5xx': inQuery(500, 'ServiceFailure'),
    'a denial': inQuery(403, 'AccessDenied'),
  },
  // A user has three listings, which run side by side.
  enough: 18,
  of: LISTINGS,
});

export const PRICE_LIST = faultsOf({
  name: 'the Price List',
  weight: 4,
  needs: 'cloud',
  refusals: JSON_REFUSALS,
  enough: 2,
  prepare: expirePrices,
});

function inBucket(name: string, weight: number, outage: (random: Random) => Outage): Fault {
  return {
    name,
    weight,
    needs: 's3',
    strike({ world, random, hit }) {
      world.services.get('S3')?.fail(outage(random), hit);
    },
  };
}

const lostReply = (of: RegExp, random: Random): Outage => ({
  mishap: random.pick<Mishap>(['drop', inS3(500, 'InternalError')]),
  requests: random.pick([1, 1, 5]),
  isCarriedOut: true,
  of,
});

export const STORE_IN_S3: Fault[] = [
  ...faultsOf({ name: 'S3', weight: 3, needs: 's3', refusals: S3_REFUSALS, enough: 15 }),
  inBucket('a missing bucket', 2, (random) => ({ mishap: inS3(404, 'NoSuchBucket'), requests: random.between(1, 6) })),
  inBucket('a lost reply to a write to S3', 5, (random) => lostReply(/^(?:PUT|DELETE) \//, random)),
  inBucket('a lost reply to a conditional write to S3', 6, (random) => lostReply(/^PUT IF /, random)),
  inBucket('a conflict on a conditional write to S3', 6, (random) => ({
    mishap: random.pick([inS3(409, 'ConditionalRequestConflict'), inS3(412, 'PreconditionFailed')]),
    requests: random.pick([1, 3, 25]),
    of: /^PUT IF /,
  })),
];

async function fillStore({ world: { workers, files }, random, hit, comesTrue }: Scene): Promise<void> {
  const refused = (): number => workers.reduce((sum, worker) => sum + worker.countOf('ENOSPC'), 0);
  const before = refused();
  for (const worker of workers) worker.order({ full: files.location });
  if (await comesTrue(() => refused() > before, 15_000)) hit();
  await sleep(random.between(0, 4000));
  for (const worker of workers) worker.order({ full: null });
}

/** As when a volume is unmounted: it may leave an empty folder, and what is written in its place meanwhile is hidden when it comes back. */
async function removeStore({ world, team, random, hit, comesTrue }: Scene): Promise<void> {
  if (!(await comesTrue(() => team.state, 30_000))) return;
  const store = world.files.location;
  const id = team.openCase;
  renameSync(store, `${store}-away`);
  if (random.pick([true, false])) mkdirSync(store, { recursive: true });
  hit();
  await Promise.all([
    team.people.decide('note', { case: id, text: 'in an outage' }, 'signal'),
    sleep(random.between(2000, 6000)),
  ]);
  if (existsSync(store)) renameSync(store, `${store}-hidden-${Date.now()}`);
  renameSync(`${store}-away`, store);
}

export const STORE_IN_A_FOLDER: Fault[] = [
  { name: 'a full store', weight: 6, on: 'store', needs: 'folder', strike: fillStore },
  { name: 'a missing store', weight: 6, on: 'store', needs: 'folder', strike: removeStore },
];

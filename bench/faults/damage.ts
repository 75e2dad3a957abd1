// Damages a file of the store, waits for the product to read it, and repairs it as docs/reference/store.md says.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from './random.js';
import type { Fault, Scene } from './scene.js';

interface Target {
  name: string;
  /** The file to damage, if there is one yet. */
  find: (scene: Scene) => Promise<string | null | undefined> | string | null | undefined;
  /** Deleting it loses nothing that a verdict or a decision rests on. Other files are restored from a backup. */
  mayDelete?: true;
  /** A person's command that reads the file, for when no worker has. */
  command?: (scene: Scene, key: string) => string[];
  needs?: 'cloud';
  /** It is seldom there or seldom read, so it is damaged more often, and for longer if no command reads it. */
  isSeldomRead?: true;
}

const HARMS: ((bytes: Buffer, random: Random) => Buffer)[] = [
  () => Buffer.alloc(0),
  (bytes, random) => bytes.subarray(0, random.between(1, Math.max(bytes.length - 2, 1))),
  // A block of zeros, as a crash of the file system leaves.
  (bytes, random) => Buffer.from(bytes).fill(0, random.between(0, bytes.length >> 1), bytes.length - 1),
  () => Buffer.from('{"formatVersion":1}'),
];

const homeOf = ({ team }: Scene): string => `environments/${team.name}`;

const own = (name: string) => (scene: Scene) => `${homeOf(scene)}/${name}`;

const ofLastPlan = (name: string) => (scene: Scene) => {
  const id = scene.team.state?.reconcile && scene.team.state.lastComparedId;
  return id && `${homeOf(scene)}/checks/${id}/${name}`;
};

/** The last file that matches, below a folder in which `ENV` is the environment. */
const lastIn =
  (folder: string, pattern = /./) =>
  async ({ world, team }: Scene) =>
    (await world.files.keys(folder.replace('ENV', team.name))).sort().findLast((key) => pattern.test(key));

const showCase = ({ team }: Scene, id: string): string[] => ['show', team.name, id];
const status = ({ team }: Scene): string[] => ['status', team.name];
const doctor = ({ team }: Scene): string[] => ['doctor', team.name];

const TARGETS: Target[] = [
  { name: 'checkpoint', find: own('checkpoint.json') },
  { name: 'report', find: ofLastPlan('report.json') },
  { name: 'facts.json', find: ofLastPlan('facts.json') },
  { name: 'plan.json', find: ofLastPlan('plan.json') },
  { name: 'snapshot', find: ({ team: { state } }) => state?.reconcile && state.ledger },
  {
    name: 'fix',
    find: ({ team }) => team.state?.cases.find(({ ending, fix }) => !ending && fix)?.fix?.record,
    command: (scene, key) => showCase(scene, key.split('/')[3] ?? ''),
  },
  {
    name: 'journal file',
    find: (scene) => lastIn(`${homeOf(scene)}/reconciles/${scene.team.state?.reconcile?.id ?? 'none'}`)(scene),
    command: (scene) => showCase(scene, scene.team.openCase),
  },
  { name: 'ended case', find: lastIn('environments/ENV/cases'), command: doctor },
  {
    name: 'record of a reconcile',
    find: lastIn('environments/ENV/reconciles', /record\.json$/),
    command: doctor,
  },
  { name: 'members.json', find: own('members.json'), needs: 'cloud' },
  { name: 'kept.json', find: own('kept.json'), isSeldomRead: true, command: status, needs: 'cloud' },
  { name: 'objects.json', find: own('objects.json'), mayDelete: true },
  { name: 'drifted.json', find: own('drifted.json'), command: status, mayDelete: true },
  { name: 'state-key.json', find: own('state-key.json'), mayDelete: true },
  { name: 'history file', find: lastIn('environments/ENV/history'), mayDelete: true },
  { name: 'notice', find: lastIn('environments/ENV/outbox') },
  { name: 'record of a channel', find: lastIn('environments/ENV/channels', /issue/), mayDelete: true },
  {
    name: 'index',
    command: doctor,
    find: (scene) => lastIn('indexes', new RegExp(`${scene.team.name}$`))(scene),
    needs: 'cloud',
    mayDelete: true,
  },
  { name: 'record of a log', find: lastIn('feeds'), needs: 'cloud', mayDelete: true },
  { name: 'price', find: lastIn('prices'), isSeldomRead: true, needs: 'cloud', mayDelete: true },
];

async function damage({ find, mayDelete, command, isSeldomRead }: Target, scene: Scene): Promise<void> {
  const { world, team, random, hit, comesTrue } = scene;
  const { files } = world;
  let key = '';
  if (!(await comesTrue(async () => (key = (await find(scene)) ?? ''), 40_000, 1000))) return;
  const folder = key.replace(/\/[^/]*$/, '');
  // What a reader of a damaged file leaves: a copy, or for a raw plan a marker.
  const traces = async (): Promise<string[]> =>
    (await files.keys(`${key.endsWith('/plan.json') ? 'damaged' : 'set-aside'}/${folder}`)).filter((trace) =>
      trace.includes(key),
    );
  for (const trace of await traces()) await files.remove(trace);
  const altered = await files.alter(key, (bytes) => random.pick(HARMS)(bytes, random));
  if (!altered) return;

  const isRead = async (): Promise<boolean> => (await traces()).length > 0;
  if (!(await comesTrue(isRead, command ? 10_000 : isSeldomRead ? 120_000 : 40_000, 1000)) && command)
    await world.ask(command(scene, key));
  if (await isRead()) {
    hit();
    await sleep(random.between(0, 5000));
    const answer = (await altered.isInPlace()) && (await world.ask(['status']));
    if (answer && (await altered.isInPlace())) team.inquiries.push({ key, answer });
  }
  if (mayDelete && random.pick([true, false]) && (await altered.isInPlace())) await files.remove(key);
  await altered.restore();
}

/** Every command stops, so there is no trace to wait for: the person's own command shows whether it was read. */
async function damageKey({ world, team, hit }: Scene): Promise<void> {
  const key = 'digest.key';
  const altered = await world.files.alter(key, (bytes) => bytes.subarray(0, 16));
  if (!altered) return;
  const { stderr } = await world.command(['status', team.name]);
  if (stderr.includes(`${key} is damaged`)) hit();
  await altered.restore();
}

/** Nobody is told of these, and nobody repairs them. The product makes them again, and the fault counts once it has. */
async function damageCache(folder: string, { world: { files }, random, hit, comesTrue }: Scene): Promise<void> {
  const keys = await files.keys(folder);
  const altered = keys.length && (await files.alter(random.pick(keys), (bytes) => random.pick(HARMS)(bytes, random)));
  if (!altered) return;
  if (await comesTrue(async () => !(await altered.isInPlace()), 60_000, 1000)) hit();
  await altered.leave();
}

export const DAMAGE: Fault[] = [
  ...TARGETS.map((target): Fault => ({
    name: `a damaged ${target.name}`,
    weight: target.isSeldomRead ? 4 : 2,
    on: target.name,
    needs: target.needs,
    strike: (scene) => damage(target, scene),
  })),
  {
    name: 'a damaged index of a trail',
    weight: 4,
    on: 'logs',
    needs: 'cloud',
    strike: (scene) => damageCache('logs', scene),
  },
  {
    name: 'a damaged file of limits',
    weight: 2,
    on: 'limits',
    needs: 'cloud',
    strike: (scene) => damageCache('limits', scene),
  },
  { name: 'a damaged digest.key', weight: 1, on: 'store', strike: damageKey },
];

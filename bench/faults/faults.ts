// Every fault, and those that people cause.
import { setTimeout as sleep } from 'node:timers/promises';
import { DAMAGE } from './damage.js';
import { CRASHES, OUT_OF_MEMORY, OVERLOAD } from './machine-faults.js';
import type { Random } from './random.js';
import type { Fault, Scene } from './scene.js';
import { AUDIT_LOG, INVENTORY, OUTAGES, PRICE_LIST, STORE_IN_A_FOLDER, STORE_IN_S3 } from './service-faults.js';
import { EVENTS_IN_A_RUN } from './world.js';

async function duplicateSignals({ team: { people }, hit, comesTrue }: Scene): Promise<void> {
  await comesTrue(() => people.signalled.length, 30_000);
  const approvals = people.signalled.filter(({ name }) => name === 'approve').slice(-2);
  const answers = [];
  for (const message of [...people.signalled.slice(-3).reverse(), ...approvals])
    answers.push(await people.signal(message));
  if (answers.includes('taken')) hit();
}

async function reorderSignals({ team, random, hit, comesTrue }: Scene): Promise<void> {
  await comesTrue(() => team.openCase !== 'none', 30_000);
  const messages: [string, object][] = [
    ['approve', { path: 'update-code', digest: 'of-an-older-plan', reason: 'late', caller: 'a clean-up job' }],
    ['note', { text: 'on its way' }],
    ...[1, 2].map((): [string, object] => ['assign', { owner: `team-${random.between(0, 1e9)}` }]),
  ];
  const sent = random
    .shuffle(messages)
    .map(([name, fields]) => team.people.decide(name, { case: team.openCase, ...fields }, 'signal'));
  if ((await Promise.all(sent)).includes(true)) hit();
}

/** Sends notes until the run that they began on has closed. */
async function raceRunEnd({ team, random, hit }: Scene, most: number, longestGap: number): Promise<void> {
  const { people } = team;
  const run = await people.run();
  for (let sent = 0; run && sent < most; sent++) {
    await people.decide(
      'note',
      { case: team.openCase, text: 'in a race' },
      random.pick(['signal', 'signal', 'update']),
    );
    await sleep(random.between(0, longestGap));
    if ((await people.run()) === run) continue;
    hit();
    return;
  }
}

async function raceCompletion(scene: Scene): Promise<void> {
  const { team, comesTrue } = scene;
  const isEnding = (): boolean => team.drifts.at(-1)?.cure !== undefined && !team.drifts.at(-1)?.isSettled;
  if (await comesTrue(isEnding, 45_000)) await raceRunEnd(scene, 40, 1200);
}

function editing(name: string, weight: number, change: (random: Random) => object | null): Fault {
  return {
    name,
    weight,
    on: 'team',
    async strike({ world, team, random, hit, comesTrue }) {
      if (!(await comesTrue(() => team.state?.reconcile, 30_000))) return;
      const edit = change(random);
      if (edit && 'directory' in edit) team.repointed.push(Date.now());
      world.edit(team.name, edit);
      hit();
      await Promise.all([team.people.update({ name: 'verify', payload: {} }), sleep(random.between(2000, 6000))]);
      world.edit(team.name, {});
    },
  };
}

/** By the rows of the published table. */
export const GROUPS: Record<string, Fault[]> = {
  '429 or 500 from GitHub, Slack, the webhook, git or the state backend': OUTAGES,
  'The audit log: throttled, failing, denied, cut, hung or late': AUDIT_LOG,
  'The listings of IAM: throttled, failing, denied, cut or hung': INVENTORY,
  'The price list: throttled, failing, denied, cut or hung': PRICE_LIST,
  'A store in S3: failed requests, lost replies to writes, and conflicts': STORE_IN_S3,
  'A store in a folder: full or missing': STORE_IN_A_FOLDER,
  'A damaged document': DAMAGE,
  'Signals that are duplicated or out of order': [
    { name: 'duplicate signals', weight: 6, strike: duplicateSignals },
    { name: 'signals out of order', weight: 5, strike: reorderSignals },
  ],
  'Signals that race completion or continue-as-new': [
    { name: 'a race with completion', weight: 4, strike: raceCompletion },
    { name: 'a race with continue-as-new', weight: 2, strike: (scene) => raceRunEnd(scene, EVENTS_IN_A_RUN / 5, 300) },
  ],
  'Changed settings, another state or a dropped environment, mid-reconcile': [
    editing('changed settings', 2, (random) => ({ owner: 'another-team', timeout: `${random.between(20, 50)}m` })),
    editing('a change to another state', 1, () => ({ directory: 'empty' })),
    editing('a dropped environment', 2, () => null),
  ],
  '`kill -9` of a worker or of Temporal, or a machine lost with the lock': CRASHES,
  'A provider or an engine killed for memory': OUT_OF_MEMORY,
  'An overloaded machine': OVERLOAD,
};

export const FAULTS = Object.values(GROUPS).flat();

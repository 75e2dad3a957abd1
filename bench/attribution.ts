// Names the callers of 200 drifted resources, of twelve kinds of edit, in a log of 2,000 writes, beside one lookup for each resource.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudTrailClient, LookupEventsCommand } from '@aws-sdk/client-cloudtrail';
import pThrottle from 'p-throttle';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { ACCOUNT, credentialsOf, type Identity } from '../sandbox/aws/identities.js';
import { createMachine } from '../sandbox/machine.js';
import { installTools } from '../sandbox/tools.js';
import { HOUR, instant, SECOND } from '../src/domain/time.js';
import { CloudTrailLog } from '../src/modules/clouds/aws/audit/cloudtrail-log.js';
import { AwsClients } from '../src/modules/clouds/aws/clients.js';
import { editOf, nameCallers, REGION, storyOf } from './attribution/edits.js';

const DRIFTED = 200;
const MOST_LOOKUPS = 50;
const CALLERS = ['oncall', 'colleague'] as const;

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

const EDITS = Array.from({ length: DRIFTED }, (_, number) => editOf(number, ACCOUNT));
const callerOf = (index: number): Identity => CALLERS[index % CALLERS.length] ?? 'oncall';

function fillLog({ trail }: AwsCloud): void {
  for (const [number, edit] of EDITS.entries()) {
    const identities = { editor: callerOf(number), colleague: callerOf(number + 1), job: 'cleanup' } as const;
    for (const { by, call, errorCode } of storyOf(edit)) {
      const [name, parameters] = call;
      const { service } = edit;
      trail.record(
        { service, name, region: REGION, userAgent: '', parameters, ...credentialsOf(identities[by]) },
        errorCode,
      );
    }
  }
}

/** Returns how many got the right name. Each environment reads the log for its share, and all of them at once. */
async function attributeIn(cloud: AwsCloud, environments: number): Promise<number> {
  const window = { from: instant(Date.now() - HOUR), to: instant(Date.now()) };
  const size = DRIFTED / environments;
  const shares = Array.from({ length: environments }, (_, share) => {
    const log = new CloudTrailLog(new AwsClients({ regions: [] }, cloud.variables('planner')));
    return nameCallers(EDITS.slice(share * size, (share + 1) * size), log, window);
  });
  return (await Promise.all(shares)).flat().filter((name, number) => name === `${callerOf(number)}@example.com`).length;
}

async function oneLookupEach(cloud: AwsCloud): Promise<undefined> {
  const client = new CloudTrailClient({ ...cloud.clientSettings('planner', REGION), maxAttempts: 8 });
  const lookUp = pThrottle({ limit: 1, interval: 0.55 * SECOND })((AttributeValue: string) =>
    client.send(new LookupEventsCommand({ LookupAttributes: [{ AttributeKey: 'ResourceName', AttributeValue }] })),
  );
  for (const { identity } of EDITS) await lookUp(identity.id as string);
  return undefined;
}

interface Figures {
  lookups: number;
  throttled: number;
  seconds: number;
  named: number | undefined;
}

async function measure({ trail }: AwsCloud, work: () => Promise<number | undefined>): Promise<Figures> {
  // The last run's lookups must not count against this one's limit.
  await sleep(SECOND);
  const before = { ...trail.lookupCounts };
  const startedAt = Date.now();
  const named = await work();
  const seconds = Math.round((Date.now() - startedAt) / SECOND);
  const throttled = trail.lookupCounts.throttled - before.throttled;
  return { lookups: trail.lookupCounts.answered - before.answered + throttled, throttled, seconds, named };
}

await installTools(['moto_server']);
const { folder } = createMachine();
const cloud = await AwsCloud.start(folder);
try {
  cloud.trail.delay = 0;
  fillLog(cloud);
  const own = await measure(cloud, () => attributeIn(cloud, 1));
  const shared = await measure(cloud, () => attributeIn(cloud, 2));
  const baseline = await measure(cloud, () => oneLookupEach(cloud));
  console.table({ driftwarden: own, 'two environments at once': shared, 'one lookup each': baseline });
  console.log(`${(own.seconds / baseline.seconds).toFixed(2)} of the baseline's time`);
  if (own.lookups > MOST_LOOKUPS || own.named !== DRIFTED || shared.named !== DRIFTED) process.exitCode = 1;
} finally {
  await cloud.stop();
  rmSync(folder, { recursive: true, force: true });
}

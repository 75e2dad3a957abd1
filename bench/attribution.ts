// Names the callers of 200 drifted resources in a log of 2,000 writes, beside one lookup for each resource.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudTrailClient, LookupEventsCommand } from '@aws-sdk/client-cloudtrail';
import pThrottle from 'p-throttle';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { credentialsOf, type Identity } from '../sandbox/aws/identities.js';
import { createMachine } from '../sandbox/machine.js';
import { installTools } from '../sandbox/tools.js';
import { attribute } from '../src/domain/attribution/attribute.js';
import { NO_KNOWN_PRINCIPALS } from '../src/domain/attribution/audit-log.js';
import type { Finding } from '../src/domain/findings/finding.js';
import { analyse } from '../src/domain/plan/analyse.js';
import { HOUR, instant, SECOND } from '../src/domain/time.js';
import { CloudTrailLog } from '../src/modules/clouds/aws/audit/cloudtrail-log.js';
import { AwsClients } from '../src/modules/clouds/aws/clients.js';
import { CLOUD_RULES } from '../src/modules/clouds/index.js';
import { readPlan } from '../src/modules/engines/terraform/plan/read-plan.js';

const DRIFTED = 200;
const WRITES = 2000;
const MOST_LOOKUPS = 50;
const REGION = 'eu-west-1';
const CALLERS = ['oncall', 'colleague'] as const;

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

const idOf = (index: number): string => `vol-${index.toString(16).padStart(8, '0')}`;
const callerOf = (index: number): Identity => CALLERS[index % CALLERS.length] ?? 'oncall';

/** Every tenth write is the hand edit. The rest are a job's, and tag the same volumes with another key. */
function fillLog({ trail }: AwsCloud): void {
  const each = WRITES / DRIFTED;
  for (let write = 0; write < WRITES; write++) {
    const index = Math.floor(write / each);
    const [identity, key] = write % each === 3 ? [callerOf(index), 'team'] : (['cleanup', 'scanned'] as const);
    const parameters = {
      resourcesSet: { items: [{ resourceId: idOf(index) }] },
      tagSet: { items: [{ key, value: 'data' }] },
    };
    trail.record({
      service: 'ec2',
      name: 'CreateTags',
      region: REGION,
      userAgent: '',
      parameters,
      ...credentialsOf(identity),
    });
  }
}

function planJson(): Buffer {
  const entries = (from: object, to: object): object[] =>
    Array.from({ length: DRIFTED }, (_, index) => {
      const [before, after] = [from, to].map((tags) => ({ id: idOf(index), region: REGION, tags }));
      const change = { actions: ['update'], before, after };
      return { address: `aws_ebs_volume.a[${index}]`, mode: 'managed', type: 'aws_ebs_volume', change };
    });
  const plan = { resource_changes: entries({ team: 'data' }, {}), resource_drift: entries({}, { team: 'data' }) };
  return Buffer.from(JSON.stringify({ format_version: '1.2', ...plan }));
}

/** Returns how many got the right name. Each environment reads the log for its share, and all of them at once. */
async function attributeIn(cloud: AwsCloud, environments: number): Promise<number> {
  const { report, index, redactor } = analyse(readPlan(planJson(), 'plan'), { keyedHash: String }, CLOUD_RULES);
  const window = { from: instant(Date.now() - HOUR), to: instant(Date.now()) };
  const inClear = (finding: Finding): Finding => index.inClear(finding);
  const shares = Array.from({ length: environments }, async (_, share) => {
    const findings = report.findings.filter((_one, position) => position % environments === share);
    const log = new CloudTrailLog(new AwsClients({ regions: [] }, cloud.variables('planner')));
    const reading = await log.read(findings.map(inClear), window);
    return findings.filter((finding) => {
      const { callers } = attribute(finding, { reading, known: NO_KNOWN_PRINCIPALS, redactor, inClear }, window);
      const expected = `${callerOf(Number(/\d+/.exec(finding.address)?.[0]))}@example.com`;
      return callers.map(({ name }) => name).join() === expected;
    }).length;
  });
  return (await Promise.all(shares)).reduce((sum, count) => sum + count);
}

async function oneLookupEach(cloud: AwsCloud): Promise<undefined> {
  const client = new CloudTrailClient({ ...cloud.clientSettings('planner', REGION), maxAttempts: 8 });
  const lookUp = pThrottle({ limit: 1, interval: 0.55 * SECOND })((AttributeValue: string) =>
    client.send(new LookupEventsCommand({ LookupAttributes: [{ AttributeKey: 'ResourceName', AttributeValue }] })),
  );
  for (let index = 0; index < DRIFTED; index++) await lookUp(idOf(index));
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

import {
  CreateQueueCommand,
  GetQueueAttributesCommand,
  SendMessageCommand,
  SetQueueAttributesCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { stringify } from 'yaml';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { queueUrlOf } from '../../sandbox/aws/event-bus.js';
import { until } from '../../sandbox/processes.js';
import { listenForWrites } from '../../src/services/watch/listen.js';
import { driftwarden, scratchFolder } from '../support/cli.js';
import { fleetWith } from '../support/notifying.js';
import { envelope, indexLogGroup, retention, watchOffice } from '../support/pushing.js';

const { folder, write } = scratchFolder();
let cloud: AwsCloud;
let sqs: SQSClient;

beforeAll(async () => {
  cloud = await AwsCloud.start(folder);
  sqs = new SQSClient(cloud.clientSettings('pipeline'));
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = cloud.variables('worker');
  Object.assign(process.env, { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY });
});
afterAll(() => cloud.stop());

test('a worker waits for its queue, and empties it with the shipped policy', async () => {
  const QueueUrl = queueUrlOf('events');
  const office = watchOffice(folder, fleetWith(1, { aws: { eventQueue: QueueUrl } }), cloud.settings());
  await indexLogGroup(office.store, 'e1');
  const stop = new AbortController();
  const listening = listenForWrites(office.dependencies as never, ['driftwarden'], stop.signal);
  const problem = async () => (await office.store.push.listening(QueueUrl))?.problem;
  try {
    expect(await until('the problem', problem)).toBe('there is no such queue');
    await sqs.send(new CreateQueueCommand({ QueueName: 'events' }));
    const edit = envelope(retention('pat', 'e1'));
    for (const MessageBody of ['not an event', edit, JSON.stringify({ Type: 'Notification', Message: edit })])
      await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
    await until('the check', () => office.requested.length);
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
    expect(
      Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible),
    ).toBe(1);
    expect(await problem()).toBeNull();
  } finally {
    stop.abort();
    await listening;
  }
  expect(office.requested).toEqual(['drift/e1 on driftwarden']);
  expect(cloud.refused).toEqual([]);
});

test('doctor tells a missing queue, and one to which strangers may send, from a sound one', async () => {
  const statement = { Effect: 'Allow', Principal: { Service: 'events.amazonaws.com' }, Action: 'sqs:SendMessage' };
  const Condition = { ArnEquals: { 'aws:SourceArn': 'arn:aws:events:us-east-1:123456789012:rule/writes' } };
  for (const [QueueName, own] of Object.entries({ open: statement, sound: { ...statement, Condition } })) {
    await sqs.send(new CreateQueueCommand({ QueueName }));
    const Attributes = { Policy: JSON.stringify({ Statement: [own] }) };
    await sqs.send(new SetQueueAttributesCommand({ QueueUrl: queueUrlOf(QueueName), Attributes }));
  }
  const aws = { eventQueue: ['missing', 'open', 'sound'].map(queueUrlOf) };
  const prod = { engine: 'terraform', repo: './none', schedule: '@daily', owner: 'team', aws };
  write('driftwarden.yaml', stringify({ environments: { prod } }));
  const env = { ...process.env, ...cloud.variables('worker') };
  const { stdout } = await driftwarden(['doctor', '--json'], { cwd: folder, env });
  const lines = JSON.parse(stdout)
    .checks.filter(({ check }) => check === 'event queue')
    .map(({ result, message }) => `${result} ${message.replace(queueUrlOf(''), '')}`);
  const unheard = 'Edits wait for the next poll, because no worker has listened to it yet.';
  expect(lines).toEqual([
    'failed missing: there is no such queue',
    'ok open: it answers, with 0 messages waiting',
    expect.stringMatching(/^warning open: .* lets strangers send/),
    `warning open: ${unheard}`,
    'ok sound: it answers, with 0 messages waiting',
    `warning sound: ${unheard}`,
  ]);
});

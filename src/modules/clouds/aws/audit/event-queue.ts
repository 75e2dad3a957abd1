import {
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { fromNodeProviderChain } from '@aws-sdk/credential-providers';
import { UserError } from '../../../../domain/errors.js';
import { embeddedJson, field, leavesOf, type Json } from '../../../../domain/json.js';
import { plural } from '../../../../domain/text.js';
import { SECOND } from '../../../../domain/time.js';
import type { EventQueue } from '../../../../ports/event-queue.js';
import { matchesPattern } from '../../../../domain/globs.js';
import { requestHandlerFor } from '../clients.js';
import { describeAwsFailure } from '../failures.js';
import { QUEUE_URL } from '../settings.js';
import { readMessage } from './pushed-event.js';

/** The most that SQS allows, for a wait in seconds and for a batch. */
const LONG_POLL = 20;
const BATCH = 10;
/** A message that a worker has not stored after this many seconds goes to another. */
const VISIBILITY = 30;
const SENDER_CONDITION = /^aws:(?:Source(?:Arn|Account|Owner|OrgID)|Principal(?:Arn|Account|OrgID))$/i;

/** Whether a statement lets anybody send, or any customer of a service such as EventBridge. */
function isOpenToStrangers(statement: Json): boolean {
  const textsOf = (key: string): string[] => leavesOf(field(statement, key)).map(({ value }) => String(value));
  const maySend = textsOf('Action').some((action) => matchesPattern(action.toLowerCase(), 'sqs:sendmessage'));
  const isWide = textsOf('Principal').includes('*') || field(field(statement, 'Principal'), 'Service') !== undefined;
  const isNarrowed = leavesOf(field(statement, 'Condition')).some(
    ({ keys, value }) => value !== '*' && keys.some((key) => SENDER_CONDITION.test(key)),
  );
  return field(statement, 'Effect') === 'Allow' && maySend && isWide && !isNarrowed;
}

function warningsOn(policy: string | undefined): string[] {
  const statements = [field(embeddedJson(policy), 'Statement') ?? []].flat();
  if (statements.length === 0) return ['The queue has no policy, so EventBridge can send to it only through a role.'];
  return statements.some(isOpenToStrangers)
    ? ["The queue's policy lets strangers send to it, and a message can name a person. Limit it with aws:SourceArn."]
    : [];
}

function failureOf(permission: string): (error: unknown) => never {
  return (error) => {
    if ((error as Error).name === 'QueueDoesNotExist') throw new UserError('there is no such queue');
    throw new UserError(describeAwsFailure(error, 'the queue', `${permission} to the worker's own identity`));
  };
}

export function sqsQueue(QueueUrl: string, parentEnv: NodeJS.ProcessEnv): EventQueue {
  const client = new SQSClient({
    region: QUEUE_URL.exec(QueueUrl)?.[1],
    endpoint: parentEnv.AWS_ENDPOINT_URL_SQS ?? parentEnv.AWS_ENDPOINT_URL,
    // The region gives the endpoint, so that the SDK's settings for FIPS and the like apply.
    useQueueUrlAsEndpoint: false,
    credentials: fromNodeProviderChain({ clientConfig: { requestHandler: requestHandlerFor(parentEnv) } }),
    requestHandler: requestHandlerFor(parentEnv, (LONG_POLL + 10) * SECOND),
  });
  let isAnswering = false;
  return {
    async receive(abortSignal) {
      // The first wait, and the one after a failure, is short, so that the status soon shows that the queue answers.
      const WaitTimeSeconds = isAnswering ? LONG_POLL : 1;
      const request = { QueueUrl, MaxNumberOfMessages: BATCH, WaitTimeSeconds, VisibilityTimeout: VISIBILITY };
      isAnswering = false;
      const { Messages = [] } = await client
        .send(new ReceiveMessageCommand(request), { abortSignal })
        .catch(failureOf('sqs:ReceiveMessage'));
      isAnswering = true;
      return Messages.map(({ ReceiptHandle = '', Body = '' }) => ({ receipt: ReceiptHandle, ...readMessage(Body) }));
    },
    async remove(messages) {
      if (messages.length === 0) return;
      const Entries = messages.map(({ receipt }, index) => ({ Id: String(index), ReceiptHandle: receipt }));
      const command = new DeleteMessageBatchCommand({ QueueUrl, Entries });
      const { Failed = [] } = await client.send(command).catch(failureOf('sqs:DeleteMessage'));
      // A message that SQS fails to delete comes again, and counts once. That is a problem only if none is deleted.
      if (Failed.length === messages.length)
        throw new UserError(`no message could be deleted: ${Failed[0]?.Code ?? ''}`);
    },
    async examine(abortSignal) {
      const command = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] });
      const { Attributes = {} } = await client
        .send(command, { abortSignal })
        .catch(failureOf('sqs:GetQueueAttributes'));
      const waiting = plural(Number(Attributes.ApproximateNumberOfMessages ?? 0), 'message');
      return { found: `it answers, with ${waiting} waiting`, warnings: warningsOn(Attributes.Policy) };
    },
    close() {
      client.destroy();
    },
  };
}

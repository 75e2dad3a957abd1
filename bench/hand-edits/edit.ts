import type { EC2Client } from '@aws-sdk/client-ec2';
import type { IAMClient } from '@aws-sdk/client-iam';
import type { S3Client } from '@aws-sdk/client-s3';
import type { SQSClient } from '@aws-sdk/client-sqs';
import type { Cause } from '../../src/domain/findings/finding.js';

export type Person = 'oncall' | 'colleague';

/** The account, as one caller reaches it. */
export interface Account {
  ec2: EC2Client;
  iam: IAMClient;
  s3: S3Client;
  sqs: SQSClient;
  /** From the root's `ids` output. */
  id: (name: string) => string;
}

export type Calls = (own: Account, others: { other: Account; pipeline: Account }) => Promise<unknown>;

/** What a report must say. These answers are model-labelled. */
export interface Expected {
  /** Several, where a member has two managed parents and either may report it. */
  address: string | string[];
  cause: Cause;
  /** Left out for a deletion. */
  attribute?: string;
  /** Text that the attribute's live value holds, to tell members of one parent apart. Of several, any will do. */
  holding?: string | string[];
  /** The kinds of risk that it must have. It may have no other, but for those in `mayHave`. */
  risks: string[];
  mayHave?: string[];
}

export interface HandEdit {
  what: string;
  by: Person;
  make: Calls;
  findings: Expected[];
  /** The addresses that the plan changes only because of it. Each may have a `knock-on` finding. */
  knockOns?: string[];
}

export interface Root {
  /** Its code is in the file of this name. */
  name: string;
  edits: HandEdit[];
  /** Calls that come after the edits, and must give no finding and no name. */
  decoys: Calls;
}

export const policyOf = (...Statement: object[]): string => JSON.stringify({ Version: '2012-10-17', Statement });

/** For a decoy that has to be in the log as a failure. */
export async function refused(call: Promise<unknown>): Promise<void> {
  const [{ status }] = await Promise.allSettled([call]);
  if (status === 'fulfilled') throw new Error('A call that should fail succeeded.');
}

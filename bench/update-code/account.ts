import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { EC2 } from '@aws-sdk/client-ec2';
import { ECR } from '@aws-sdk/client-ecr';
import { IAM } from '@aws-sdk/client-iam';
import { Route53 } from '@aws-sdk/client-route-53';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import type { AzureCloud } from '../../sandbox/azure/cloud.js';
import { field, type JsonObject } from '../../src/domain/json.js';
import type { Plan } from '../../src/domain/plan/plan.js';

/** What the pipeline made. */
class Applied {
  constructor(private readonly plan: Plan) {}

  attributeOf(address: string, attribute: string): string {
    const value = field(this.plan.resources.find((change) => change.address === address)?.before, attribute);
    if (typeof value !== 'string') throw new Error(`${address} was not applied.`);
    return value;
  }

  idOf(address: string): string {
    return this.attributeOf(address, 'id');
  }
}

/** The Azure sandbox as the person on call reaches it. */
export class Subscription extends Applied {
  constructor(
    private readonly cloud: AzureCloud,
    applied: Plan,
  ) {
    super(applied);
  }

  edit(address: string, mutate: (resource: JsonObject) => void): Promise<unknown> {
    return this.cloud.edit('oncall', this.idOf(address), mutate);
  }

  delete(address: string): Promise<unknown> {
    return this.cloud.delete('oncall', this.idOf(address));
  }
}

/** The AWS sandbox as the person on call reaches it. */
export class Account extends Applied {
  readonly ec2: EC2;
  readonly ecr: ECR;
  readonly iam: IAM;
  readonly logs: CloudWatchLogs;
  readonly route53: Route53;
  readonly s3: S3;
  readonly sqs: SQS;

  constructor(cloud: AwsCloud, applied: Plan) {
    super(applied);
    const settings = cloud.clientSettings('oncall');
    this.ec2 = new EC2({ ...settings });
    this.ecr = new ECR({ ...settings });
    this.iam = new IAM({ ...settings });
    this.logs = new CloudWatchLogs({ ...settings });
    this.route53 = new Route53({ ...settings });
    this.s3 = new S3({ ...settings, forcePathStyle: true });
    this.sqs = new SQS({ ...settings });
  }

  tag(address: string, Key: string, Value: string): Promise<unknown> {
    return this.ec2.createTags({ Resources: [this.idOf(address)], Tags: [{ Key, Value }] });
  }
}

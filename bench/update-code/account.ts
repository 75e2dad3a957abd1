import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { EC2 } from '@aws-sdk/client-ec2';
import { ECR } from '@aws-sdk/client-ecr';
import { IAM } from '@aws-sdk/client-iam';
import { Route53 } from '@aws-sdk/client-route-53';
import { S3 } from '@aws-sdk/client-s3';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import { field } from '../../src/domain/json.js';
import type { Plan } from '../../src/domain/plan/plan.js';

/** The sandbox as the person on call reaches it. */
export class Account {
  readonly ec2: EC2;
  readonly ecr: ECR;
  readonly iam: IAM;
  readonly logs: CloudWatchLogs;
  readonly route53: Route53;
  readonly s3: S3;

  constructor(
    cloud: AwsCloud,
    private readonly applied: Plan,
  ) {
    const settings = cloud.clientSettings('oncall');
    this.ec2 = new EC2({ ...settings });
    this.ecr = new ECR({ ...settings });
    this.iam = new IAM({ ...settings });
    this.logs = new CloudWatchLogs({ ...settings });
    this.route53 = new Route53({ ...settings });
    this.s3 = new S3({ ...settings, forcePathStyle: true });
  }

  idOf(address: string): string {
    const id = field(this.applied.resources.find((change) => change.address === address)?.before, 'id');
    if (typeof id !== 'string') throw new Error(`${address} was not applied.`);
    return id;
  }

  tag(address: string, Key: string, Value: string): Promise<unknown> {
    return this.ec2.createTags({ Resources: [this.idOf(address)], Tags: [{ Key, Value }] });
  }
}

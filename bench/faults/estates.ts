// What a team has live, and how somebody changes it by hand.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateTagsCommand, DescribeVolumesCommand, EC2Client, ModifyVolumeCommand } from '@aws-sdk/client-ec2';
import { DeleteUserPolicyCommand, IAMClient, PutUserPolicyCommand, TagUserCommand } from '@aws-sdk/client-iam';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import type { Identity } from '../../sandbox/aws/identities.js';
import { keepProvider } from '../update-code/provider.js';
import type { Drift } from './evidence.js';
import type { Random } from './random.js';
import { TRAIL_BUCKET } from './trail.js';
import type { World } from './world.js';

export interface HandEdit extends Omit<Drift, 'from'> {
  /** No plan shows it, so no code can be written for it. */
  isUndeclared?: true;
  undo: () => unknown;
}

export interface Estate {
  readonly code: string;
  /** How many edits it has room for. */
  readonly rounds: number;
  /** Gives the variables that an engine needs for it, and its environment's own settings. */
  start(): Promise<{ env: Record<string, string>; settings: object }>;
  edit(round: number): Promise<HandEdit>;
}

const requiring = (provider: string, version: string): string =>
  `terraform {\n  required_providers {\n    ${provider} = { source = "hashicorp/${provider}", version = "${version}" }\n  }\n}\n\n`;

/** Files, of which one is deleted in each round. Each engine command starts the provider, as it does in production. */
export class FileEstate implements Estate {
  readonly code: string;

  constructor(
    private readonly folder: string,
    readonly rounds: number,
  ) {
    const block = (index: number): string =>
      `resource "local_file" "f${index}" {\n  filename = "${join(folder, `f${index}`)}"\n  content  = "x"\n}\n`;
    this.code = requiring('local', '2.9.0') + Array.from({ length: rounds }, (_, index) => block(index)).join('\n');
  }

  start(): ReturnType<Estate['start']> {
    return Promise.resolve({ env: {}, settings: {} });
  }

  edit(round: number): Promise<HandEdit> {
    const file = join(this.folder, `f${round}`);
    rmSync(file);
    const undo = (): void => {
      writeFileSync(file, 'x');
    };
    return Promise.resolve({ address: `local_file.f${round}`, undo });
  }
}

const PEOPLE = ['oncall', 'colleague'] as const;
const FIRST_IOPS = 4000;
/** As in the sandbox's price list. */
const DOLLARS_FOR_AN_IOPS = 0.006;
const TAG = { Key: 'team', Value: 'team' };

/**
 * A volume, whose speed is billed, and a user, whose policies only a listing shows. They are edited in turn, each time to a
 * new value. The real provider is kept running for all of this estate's plans, since starting it is most of a plan's time.
 */
export class AwsEstate implements Estate {
  readonly rounds = Infinity;
  readonly code: string;

  constructor(
    private readonly world: World,
    private readonly cloud: AwsCloud,
    private readonly name: string,
    private readonly random: Random,
    private readonly log: 'LookupEvents' | 'trail',
  ) {
    this.code = `${requiring('aws', '6.46.0')}resource "aws_ebs_volume" "data" {
  availability_zone = "us-east-1a"
  type              = "gp3"
  size              = 100
  iops              = ${FIRST_IOPS}
  tags              = { team = "team", Name = "${name}" }
}

resource "aws_iam_user" "deploy" {
  name = "${name}"
  tags = { team = "team" }
}
`;
  }

  async start(): ReturnType<Estate['start']> {
    const { world, cloud } = this;
    const folder = join(world.machine.folder, `provider-${this.name}`);
    mkdirSync(folder);
    const launch = { folder, env: { ...world.machine.env, ...cloud.variables('pipeline') } };
    const { env } = world.own(await keepProvider('aws', new Set(['aws_ebs_volume', 'aws_iam_user']), launch));
    const identity = { aws: cloud.federation('planner') };
    const aws = this.log === 'trail' ? { trail: { url: `s3://${TRAIL_BUCKET}` } } : {};
    return { env, settings: { identity, aws, env: { ...env, ...world.cloudVariables }, logDelay: '2m' } };
  }

  /** Somebody else writes to the same resource just afterwards, and changes nothing. */
  edit(round: number): Promise<HandEdit> {
    const [maker = 'oncall', bystander = 'colleague'] = this.random.shuffle(PEOPLE);
    return round % 3 === 1 ? this.addPolicy(round, maker, bystander) : this.speedUp(round, maker, bystander);
  }

  private async speedUp(round: number, maker: Identity, bystander: Identity): Promise<HandEdit> {
    const ec2 = (identity: Identity): EC2Client => new EC2Client(this.cloud.clientSettings(identity));
    const query = new DescribeVolumesCommand({ Filters: [{ Name: 'tag:Name', Values: [this.name] }] });
    const { VolumeId = '', Iops: before = 0 } = (await ec2(maker).send(query)).Volumes?.[0] ?? {};
    const Iops = FIRST_IOPS + 100 * (round + 1);
    await ec2(maker).send(new ModifyVolumeCommand({ VolumeId, Iops }));
    await ec2(bystander).send(new CreateTagsCommand({ Resources: [VolumeId], Tags: [TAG] }));
    return {
      address: 'aws_ebs_volume.data',
      made: { by: `${maker}@example.com`, value: String(Iops), monthly: (Iops - before) * DOLLARS_FOR_AN_IOPS },
      undo: () => ec2(bystander).send(new ModifyVolumeCommand({ VolumeId, Iops: before })),
    };
  }

  private async addPolicy(round: number, maker: Identity, bystander: Identity): Promise<HandEdit> {
    const iam = (identity: Identity): IAMClient => new IAMClient(this.cloud.clientSettings(identity));
    const policy = { UserName: this.name, PolicyName: `round-${round}-by-hand` };
    const Statement = [{ Effect: 'Allow', Action: 's3:GetObject', Resource: `arn:aws:s3:::round-${round}/*` }];
    const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
    await iam(maker).send(new PutUserPolicyCommand({ ...policy, PolicyDocument }));
    await iam(bystander).send(new TagUserCommand({ UserName: this.name, Tags: [TAG] }));
    return {
      address: 'aws_iam_user.deploy',
      made: { by: `${maker}@example.com`, value: policy.PolicyName },
      isUndeclared: true,
      undo: () => iam(bystander).send(new DeleteUserPolicyCommand(policy)),
    };
  }
}

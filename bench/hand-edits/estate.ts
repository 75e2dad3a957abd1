import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import type { Identity } from '../../sandbox/aws/identities.js';
import type { Machine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { packageFile } from '../../src/infra/files/paths.js';
import type { Account, Calls, Person, Root } from './edit.js';

export const MODULES = packageFile('../shared/data/public/modules');

/** A team's scratch repository, with the public modules and the roots that call them, and the account that it deploys to. */
export class Estate {
  readonly repository: Repository;

  constructor(
    machine: Machine,
    private readonly cloud: AwsCloud,
    private readonly roots: Root[],
  ) {
    this.repository = new Repository(machine, 'infra');
    cpSync(MODULES, join(this.repository.folder, 'modules'), { recursive: true, dereference: true });
    const codeOf = (name: string): Buffer => readFileSync(packageFile(`bench/hand-edits/${name}.tf`));
    this.repository.commit(Object.fromEntries(roots.map(({ name }) => [`${name}/main.tf`, codeOf(name)])));
  }

  async apply(): Promise<void> {
    const env = this.cloud.variables('pipeline');
    const flags = ['-parallelism=30'];
    await Promise.all(this.roots.map(({ name }) => this.repository.apply({ directory: name, env, flags })));
  }

  /** Returns why any of the calls could not be made. */
  async editByHand({ name, edits, decoys }: Root): Promise<string[]> {
    const options = { directory: name, env: this.cloud.variables('pipeline') };
    const ids = JSON.parse(await this.repository.engine(options, 'output', '-json', 'ids')) as Record<string, string>;
    const run = (calls: Calls, by: Person): Promise<unknown> =>
      calls(this.account(by, ids), {
        other: this.account(by === 'oncall' ? 'colleague' : 'oncall', ids),
        pipeline: this.account('pipeline', ids),
      });
    const failures: string[] = [];
    for (const { what, by, make } of [...edits, { what: `The decoys of ${name}`, by: 'oncall', make: decoys } as const])
      await run(make, by).catch((error: unknown) => failures.push(`${what}: it could not be made: ${String(error)}`));
    return failures;
  }

  private account(identity: Identity, ids: Record<string, string>): Account {
    const settings = { ...this.cloud.clientSettings(identity), maxAttempts: 1 };
    return {
      ec2: new EC2Client(settings),
      iam: new IAMClient(settings),
      s3: new S3Client({ ...settings, forcePathStyle: true }),
      sqs: new SQSClient(settings),
      id(name) {
        const id = ids[name];
        if (id === undefined) throw new Error(`The root has no output "${name}".`);
        return id;
      },
    };
  }
}

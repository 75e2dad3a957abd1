import { once } from 'node:events';
import { createServer, request as forward, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { CreateBucketCommand, ListObjectsV2Command, PutBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import { Supervised, until } from '../processes.js';
import { binary } from '../tools.js';
import { callOf } from './calls.js';
import { credentialsOf, type Identity } from './identities.js';
import { Trail } from './trail.js';

export const STATE_BUCKET = 'state';
const REGION = 'us-east-1';
const HOST = '127.0.0.1';

/** An AWS account on loopback: moto, behind a proxy that keeps its CloudTrail. */
export class AwsCloud {
  readonly trail = new Trail();
  private readonly proxy: Server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  private constructor(
    private readonly moto: Supervised,
    private readonly motoPort: number,
  ) {}

  static async start(folder: string): Promise<AwsCloud> {
    const port = await getPort({ host: HOST });
    const env = {
      PATH: process.env.PATH,
      HOME: folder,
      AWS_EC2_METADATA_DISABLED: 'true',
      MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
    };
    const moto = new Supervised([binary('moto_server'), '-H', HOST, '-p', String(port)], { folder, env });
    const cloud = new AwsCloud(moto, port);
    await once(cloud.proxy.listen(0, HOST), 'listening');
    await until('moto', () => {
      if (!moto.isRunning) throw new Error(`moto ended:\n${moto.output}`);
      return moto.output.includes('Running on');
    });
    const s3 = cloud.s3();
    await s3.send(new CreateBucketCommand({ Bucket: STATE_BUCKET }));
    await s3.send(
      new PutBucketVersioningCommand({ Bucket: STATE_BUCKET, VersioningConfiguration: { Status: 'Enabled' } }),
    );
    return cloud;
  }

  get endpoint(): string {
    return `http://${HOST}:${(this.proxy.address() as AddressInfo).port}`;
  }

  clientSettings(
    identity: Identity,
    region = REGION,
  ): { endpoint: string; region: string; credentials: ReturnType<typeof credentialsOf> } {
    return { endpoint: this.endpoint, region, credentials: credentialsOf(identity) };
  }

  variables(identity: Identity): Record<string, string> {
    const { accessKeyId, secretAccessKey } = credentialsOf(identity);
    return {
      AWS_ENDPOINT_URL: this.endpoint,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
    };
  }

  s3(): S3Client {
    return new S3Client({ ...this.clientSettings('pipeline'), forcePathStyle: true });
  }

  async stateObjects(): Promise<string[]> {
    const { Contents = [] } = await this.s3().send(new ListObjectsV2Command({ Bucket: STATE_BUCKET }));
    return Contents.map(({ Key = '' }) => Key);
  }

  async stop(): Promise<void> {
    this.proxy.close().closeAllConnections();
    await this.moto.stop();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(request);
    const call = callOf(request, body);
    if (call.name === 'LookupEvents') {
      const [status, reply] = this.trail.lookUp(call);
      response.writeHead(status, { 'content-type': 'application/x-amz-json-1.1' }).end(JSON.stringify(reply));
      return;
    }
    const { method, url: path, headers } = request;
    const upstream = forward({ host: HOST, port: this.motoPort, method, path, headers, agent: false }).end(body);
    const [answer] = (await once(upstream, 'response')) as [IncomingMessage];
    const { statusCode = 500 } = answer;
    this.trail.record(call, statusCode < 400 ? undefined : `Http${statusCode}`);
    answer.pipe(response.writeHead(statusCode, answer.headers));
  }
}

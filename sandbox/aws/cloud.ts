import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request as forward, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { IAMClient } from '@aws-sdk/client-iam';
import { CreateBucketCommand, ListObjectsV2Command, PutBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import pLimit from 'p-limit';
import { awsGetProducts } from '../prices/aws.js';
import { Supervised, until } from '../processes.js';
import { binary } from '../tools.js';
import { callOf, type ApiCall } from './calls.js';
import { credentialsOf, roleArnOf, webTokenOf, type Identity } from './identities.js';
import { Inventories } from './inventories.js';
import { KeptSettings } from './kept-settings.js';
import { completeBucket } from './new-bucket.js';
import { errorCodeOf, responseOf } from './responses.js';
import { createRoles, mayCall, STATE_BUCKET, STORE } from './roles.js';
import { answerSts } from './sts.js';
import { Trail } from './trail.js';

export const STORE_URL = `s3://${STORE.BUCKET}/${STORE.PREFIX}`;

const REGION = 'us-east-1';
const HOST = '127.0.0.1';

/** An AWS account on loopback: moto, behind a proxy that keeps its CloudTrail and holds the planner and the worker to their policies. */
export class AwsCloud {
  readonly trail = new Trail();
  readonly inventories = new Inventories((region) => ({
    ...this.clientSettings('pipeline', region),
    endpoint: `http://${HOST}:${this.motoPort}`,
  }));
  /** Their calls that their policies do not allow. They are refused. */
  readonly refused: string[] = [];
  /** Actions to allow or refuse them whatever those say, such as `s3:GetObject`. */
  readonly exceptions = new Map<string, boolean>();
  /** Policy documents that hold the planner in place of the shipped ones. */
  plannerPolicies: string[] | undefined;
  /** The ARN of a KMS key under which every object counts as encrypted, and which nobody may use. */
  keyRefusal: string | undefined;
  private readonly kept = new KeptSettings();
  /** moto checks a write's condition and then writes, in two steps. */
  private readonly inTurn = pLimit(1);
  private readonly proxy: Server = createServer((request, response) => {
    const handle = (): Promise<unknown> => this.handle(request, response).catch(() => response.destroy());
    const isConditional = 'if-match' in request.headers || 'if-none-match' in request.headers;
    void (isConditional ? this.inTurn(handle) : handle());
  });

  private constructor(
    private readonly moto: Supervised,
    private readonly motoPort: number,
    private readonly folder: string,
  ) {}

  /** With `managedPolicies`, IAM has AWS's own policies, such as AdministratorAccess. They take moto some time to load. */
  static async start(folder: string, { managedPolicies = false } = {}): Promise<AwsCloud> {
    const port = await getPort({ host: HOST });
    const env = {
      PATH: process.env.PATH,
      HOME: folder,
      AWS_EC2_METADATA_DISABLED: 'true',
      MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
      MOTO_IAM_LOAD_MANAGED_POLICIES: String(managedPolicies),
    };
    const moto = new Supervised([binary('moto_server'), '-H', HOST, '-p', String(port)], { folder, env });
    const cloud = new AwsCloud(moto, port, folder);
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
    await s3.send(new CreateBucketCommand({ Bucket: STORE.BUCKET }));
    await createRoles(new IAMClient(cloud.clientSettings('pipeline')));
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

  /** Where the cloud is, with no credential. */
  settings(): Record<string, string> {
    const { endpoint } = this;
    // S3 Control puts the account before the host's name. As a proxy, the sandbox gets that call too, and nothing leaves it.
    const proxy = { HTTP_PROXY: endpoint, HTTPS_PROXY: endpoint };
    return { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_STS: endpoint, AWS_REGION: REGION, ...proxy };
  }

  variables(identity: Identity): Record<string, string> {
    const { accessKeyId, secretAccessKey } = credentialsOf(identity);
    return { ...this.settings(), AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
  }

  /** As `identity.aws` in the configuration. */
  federation(identity: Identity): { roleArn: string; tokenFile: string } {
    const tokenFile = join(this.folder, `aws-${identity}.token`);
    writeFileSync(tokenFile, webTokenOf(identity));
    return { roleArn: roleArnOf(identity), tokenFile };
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
    request.url = request.url?.replace(/^http:\/\/[^/]+/, '');
    request.headers.host = request.headers.host?.replace(/^\d{12}\./, '');
    const body = await buffer(request);
    const call = callOf(request, body);
    const own = this.answer(call);
    if (own) {
      const [status, reply] = own;
      const isXml = typeof reply === 'string';
      response.writeHead(status, { 'content-type': isXml ? 'text/xml' : 'application/x-amz-json-1.1' });
      response.end(isXml ? reply : JSON.stringify(reply));
      return;
    }
    const { method, url: path, headers } = request;
    const upstream = forward({ host: HOST, port: this.motoPort, method, path, headers, agent: false }).end(body);
    const [answer] = (await once(upstream, 'response')) as [IncomingMessage];
    const { statusCode = 500 } = answer;
    const reply = await buffer(answer);
    if (statusCode >= 400) {
      this.trail.record(call, errorCodeOf(statusCode, reply));
      response.writeHead(statusCode, answer.headers).end(reply);
      return;
    }
    this.trail.record(call, undefined, responseOf(call, reply));
    if (call.name === 'CreateBucket')
      await completeBucket(call, {
        ...this.clientSettings('pipeline', call.region),
        endpoint: `http://${HOST}:${this.motoPort}`,
      });
    const whole = this.kept.complete(call, reply);
    const changed =
      whole === reply ? {} : { 'content-length': String(whole.length), 'x-amz-crc32': String(crc32(whole)) };
    response.writeHead(statusCode, { ...answer.headers, ...changed }).end(whole);
  }

  /** What moto does not do: STS with these callers, IAM's enforcement, CloudTrail, the Price List and a few settings. */
  private answer(call: ApiCall): [status: number, body: object | string] | undefined {
    const { name, service, accessKeyId } = call;
    const signIn = answerSts(call);
    if (signIn) return signIn;
    const action = `${service}:${name}`;
    const limited = (['planner', 'worker'] as const).find(
      (identity) => credentialsOf(identity).accessKeyId === accessKeyId,
    );
    if (
      limited &&
      name !== '' &&
      !(this.exceptions.get(action) ?? mayCall(limited, call, limited === 'planner' ? this.plannerPolicies : undefined))
    ) {
      this.refused.push(action);
      if (service === 'tagging' || service === 'resource-explorer-2') return [403, { __type: 'AccessDeniedException' }];
      const error = `<Error><Code>AccessDenied</Code><Message>${action} is not allowed</Message></Error>`;
      if (service === 'ec2')
        return [403, `<Response><Errors>${error.replace('AccessDenied', 'UnauthorizedOperation')}</Errors></Response>`];
      return [403, service === 's3' ? error : `<ErrorResponse>${error}</ErrorResponse>`];
    }
    if (name === 'GetObject' && this.keyRefusal) {
      const message = `User is not authorized to perform: kms:Decrypt on resource: ${this.keyRefusal} because no policy allows it`;
      return [403, `<Error><Code>AccessDenied</Code><Message>${message}</Message></Error>`];
    }
    if (name === 'GetProducts') return awsGetProducts(call.parameters);
    if (name === 'LookupEvents') return this.trail.lookUp(call);
    const listed = this.inventories.answer(call);
    if (listed) return listed;
    const setting = this.kept.answer(call);
    if (setting === undefined) return undefined;
    this.trail.record(call);
    return [200, setting];
  }
}

import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { connect, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { packageFile } from '../src/infra/files/paths.js';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { createCertificate } from './azure/certificate.js';
import type { AzureCloud } from './azure/cloud.js';
import { accessToken } from './azure/entra.js';
import { runToEnd, Supervised, until } from './processes.js';

/** The last release that runs on Node 20. */
const PREFIX = installFolder(['azurite=3.35.0']);
const ACCOUNT = 'devstoreaccount1';
const MARKER = join(PREFIX, '.installed');

export async function installAzurite(): Promise<void> {
  if (existsSync(MARKER)) return;
  console.error('Installing Azurite from npm (first run only)');
  mkdirSync(PREFIX, { recursive: true });
  for (const name of ['package.json', 'package-lock.json'])
    copyFileSync(packageFile(`sandbox/azurite/${name}`), join(PREFIX, name));
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', `--prefix=${PREFIX}`];
  await runToEnd(['npm', 'ci', ...flags], { folder: PREFIX, cwd: PREFIX, env: process.env });
  writeFileSync(MARKER, '');
}

/** Microsoft's emulator of Blob Storage, which takes only Entra tokens, over HTTPS. Gives its account's URL. */
export async function startAzurite(folder: string, certificateFile: string): Promise<string> {
  const azurite = new Supervised(
    [
      process.execPath,
      join(PREFIX, 'node_modules/azurite/dist/src/blob/main.js'),
      '--disableTelemetry',
      '--inMemoryPersistence',
      '--silent',
      '--skipApiVersionCheck',
      '--blobHost',
      '127.0.0.1',
      '--blobPort',
      '0',
      '--oauth',
      'basic',
      '--cert',
      certificateFile,
      '--key',
      join(dirname(certificateFile), 'key.pem'),
    ],
    { folder, cwd: folder, env: { HOME: folder, APPLICATION_INSIGHTS_NO_STATSBEAT: 'true' } },
  );
  const origin = await until('Azurite', () => {
    if (!azurite.isRunning) throw new Error(`Azurite ended:\n${azurite.output}`);
    return /listens on (https:\S+)/.exec(azurite.output)?.[1];
  });
  return `${origin}/${ACCOUNT}`;
}

export interface BlobAccount {
  account: string;
  container: string;
  /** Azurite's published key, which is the same everywhere. */
  key: string;
  /** What lets a program reach the account by its name. */
  variables: Record<string, string>;
  /** The id of the lock that an engine has described on a blob. */
  lockIdOn: (blob: string) => Promise<string>;
  stop: () => void;
}

/**
 * Azurite for the `azurerm` backend, which makes its host from the account's name and the cloud's suffix. That host
 * never resolves, so a proxy on loopback leads it, and nothing else, to Azurite.
 */
export async function startBlobAccount(folder: string, azure: AzureCloud): Promise<BlobAccount> {
  const host = `${ACCOUNT}.blob.storage.invalid`;
  const own = join(folder, 'blob-account');
  mkdirSync(own);
  const { file, cert } = await createCertificate(own, host);
  const port = Number(new URL(await startAzurite(own, file)).port);
  const proxy = createServer((_, response) => response.writeHead(403).end()).on('connect', ({ url }, socket) => {
    if (url !== `${host}:443`) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const trusted = join(own, 'trusted.pem');
  writeFileSync(trusted, cert + readFileSync(azure.certificateFile, 'utf8'));

  async function call(method: string, path: string): Promise<IncomingMessage> {
    const authorization = `Bearer ${accessToken('pipeline', 'https://storage.azure.com')}`;
    const headers = { host, authorization, 'x-ms-version': '2023-11-03' };
    const sent = request({ host: '127.0.0.1', port, servername: host, ca: cert, method, path, headers, agent: false });
    const [response] = (await once(sent.end(), 'response')) as [IncomingMessage];
    return response.resume();
  }
  await call('PUT', '/states?restype=container');
  return {
    account: ACCOUNT,
    container: 'states',
    key: 'Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==',
    variables: {
      HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
      SSL_CERT_FILE: trusted,
      NODE_EXTRA_CA_CERTS: trusted,
    },
    async lockIdOn(blob) {
      const { headers } = await call('HEAD', `/states/${blob}`);
      return (JSON.parse(atob(String(headers['x-ms-meta-terraformlockid']))) as { ID: string }).ID;
    },
    stop: () => proxy.close(),
  };
}

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { installFolder } from '../src/infra/toolchain/conda.js';
import type { Certificate } from './azure/certificate.js';
import type { Machine } from './machine.js';
import { Supervised, until } from './processes.js';
import type { Repository } from './repository.js';
import { TOOLS } from './tools.js';

export interface ModuleHost {
  /** With its port. */
  host: string;
  stop: () => unknown;
}

async function serveTls(
  certificate: Certificate,
  handle: (path: string, request: IncomingMessage, response: ServerResponse) => unknown,
): Promise<ModuleHost> {
  const server = createServer(certificate, (request, response) => {
    handle(new URL(request.url ?? '', 'https://host').pathname, request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => {
      server.close().closeAllConnections();
    },
  };
}

/** Serves the repository as acme/network.git, over git's plain HTTP protocol, to those who have the token. */
export function startHttpsGit(certificate: Certificate, repository: Repository, token: string): Promise<ModuleHost> {
  repository.git('update-server-info');
  const wanted = `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
  return serveTls(certificate, async (path, { headers }, response) => {
    if (headers.authorization !== wanted) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const file = join(repository.folder, path.replace('/acme/network', '/'));
    const content = await readFile(file).catch(() => undefined);
    return response.writeHead(content ? 200 : 404).end(content);
  });
}

/** Version 1.0.0 of acme/network/aws, by the module registry protocol. As in a real registry, the archive takes no token. */
export function startRegistry(certificate: Certificate, code: string, token: string): Promise<ModuleHost> {
  const module = '/v1/modules/acme/network/aws';
  return serveTls(certificate, (path, { headers }, response) => {
    const json = (status: number, body: object): unknown =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (path === '/.well-known/terraform.json') return json(200, { 'modules.v1': '/v1/modules/' });
    if (path === '/archive.zip') return response.end(zipSync({ 'main.tf': Buffer.from(code) }));
    if (headers.authorization !== `Bearer ${token}`) return json(401, { errors: ['unauthorized'] });
    if (path === `${module}/versions`) return json(200, { modules: [{ versions: [{ version: '1.0.0' }] }] });
    if (path === `${module}/1.0.0/download`)
      return response.writeHead(204, { 'x-terraform-get': '/archive.zip' }).end();
    return json(404, { errors: ['not found'] });
  });
}

const SSH_SERVER = `
import asyncio, asyncssh, os, sys
keys, repository = sys.argv[1:]

async def upload(process):
    git = await asyncio.create_subprocess_exec('git', 'upload-pack', repository, stdin=-1, stdout=-1)
    await process.redirect(stdin=git.stdin)
    while chunk := await git.stdout.read(65536):
        process.stdout.write(chunk)
    process.exit(await git.wait())

async def main():
    host, client = (asyncssh.generate_private_key('ssh-ed25519') for _ in range(2))
    client.write_private_key(keys + '/modules_key')
    os.chmod(keys + '/modules_key', 0o600)
    allowed = asyncssh.import_authorized_keys(client.export_public_key().decode())
    server = await asyncssh.listen('127.0.0.1', 0, server_host_keys=[host], authorized_client_keys=allowed,
                                   process_factory=upload, encoding=None, gss_host=None)
    with open(keys + '/known_hosts', 'w') as file:
        file.write(f'[127.0.0.1]:{server.get_port()} {host.export_public_key().decode()}')
    print(f'port {server.get_port()}.', flush=True)
    await server.wait_closed()

asyncio.run(main())
`;

/**
 * Serves the repository over SSH, and writes `modules_key` and `known_hosts` into `keys`. OpenSSH's own server would need
 * an account on this machine.
 */
export async function startSshGit(machine: Machine, repository: Repository, keys: string): Promise<ModuleHost> {
  const python = join(installFolder(TOOLS.asyncssh), 'bin/python');
  const server = new Supervised([python, '-c', SSH_SERVER, keys, repository.folder], machine);
  const port = await until('the SSH server', () => {
    if (!server.isRunning) throw new Error(server.output);
    return /port (\d+)\./.exec(server.output)?.[1];
  });
  return { host: `127.0.0.1:${port}`, stop: () => server.stop() };
}

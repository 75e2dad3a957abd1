import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

/** Serves a repository over git's plain HTTP protocol, to those who have the token. */
export async function startGitServer(repository, token) {
  repository.git('update-server-info');
  const wanted = `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
  const server = createServer(async ({ headers, url }, response) => {
    if (headers.authorization !== wanted) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const content = await readFile(join(repository.folder, new URL(url, 'http://x').pathname)).catch(() => undefined);
    return response.writeHead(content ? 200 : 404).end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/.git`,
    close: () => server.close().closeAllConnections(),
  };
}

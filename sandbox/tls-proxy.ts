import { mkdir, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { createCertificate } from './azure/certificate.js';
import { Supervised, until } from './processes.js';
import { binary } from './tools.js';

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.on('connect', () => socket.destroy()).on('error', () => socket.destroy());
    socket.on('close', (hadError) => {
      resolve(!hadError);
    });
  });
}

/**
 * A real nginx at `https://localhost:PORT`, with a certificate of its own, which is returned. `directives` are the rest
 * of its `server` block.
 */
export async function startTlsProxy(parent: string, port: number, directives: string): Promise<string> {
  const folder = join(parent, `nginx-${port}`);
  await mkdir(folder);
  const { file, cert } = await createCertificate(folder, 'localhost');
  const scratch = ['client_body', 'proxy', 'fastcgi', 'scgi', 'uwsgi'].map(
    (kind) => `${kind}_temp_path ${folder}/${kind};`,
  );
  const settings = `
    daemon off;
    master_process off;
    user ${userInfo().username};
    pid ${folder}/pid;
    events {}
    http {
      access_log off;
      ${scratch.join(' ')}
      server {
        listen 127.0.0.1:${port} ssl;
        http2 on;
        ssl_certificate ${file};
        ssl_certificate_key ${folder}/key.pem;
        ${directives}
      }
    }`;
  await writeFile(join(folder, 'nginx.conf'), settings);
  const command = [binary('nginx'), '-e', 'stderr', '-c', join(folder, 'nginx.conf')];
  const nginx = new Supervised(command, { folder, env: { PATH: process.env.PATH } });
  await until('nginx', () => {
    if (!nginx.isRunning) throw new Error(`nginx ended:\n${nginx.output}`);
    return isListening(port);
  });
  return cert;
}

import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';

export interface Certificate {
  file: string;
  cert: string;
  key: string;
}

/** Self-signed, because the provider and the SDKs send tokens over HTTPS only. */
export async function createCertificate(
  folder: string,
  address: string,
  { isLeaf = false } = {},
): Promise<Certificate> {
  const file = join(folder, 'certificate.pem');
  const keyFile = join(folder, 'key.pem');
  await promisify(execFile)('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-days',
    '30',
    '-subj',
    '/CN=driftwarden sandbox',
    '-addext',
    `subjectAltName=${isIP(address) ? 'IP' : 'DNS'}:${address}`,
    // Temporal's worker refuses a server that presents an authority's certificate as its own.
    ...(isLeaf ? ['-addext', 'basicConstraints=critical,CA:FALSE'] : []),
    '-keyout',
    keyFile,
    '-out',
    file,
  ]);
  return { file, cert: await readFile(file, 'utf8'), key: await readFile(keyFile, 'utf8') };
}

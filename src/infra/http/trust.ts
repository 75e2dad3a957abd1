// The certificate authorities that are trusted. A setting adds to the machine's own, and never replaces them.
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import tls from 'node:tls';
import { unique } from '../../domain/lists.js';
import { decode } from '../files/read.js';

const CA_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'];

/** Where Debian, Red Hat, SUSE, and Alpine and macOS keep the authorities that the engines trust. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

export interface Trust {
  /** The certificates, as PEM. */
  bundle: string;
  /** Why a setting added nothing. Node and Go go on without such a file, so this is told only if a host is refused. */
  problem: string | undefined;
}

function certificatesIn(path: string): string[] {
  try {
    const text = decode(readFileSync(path)).replaceAll('\r', '');
    return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    return [];
  }
}

/** Later releases of Node can trust more than their built-in list, as with `--use-system-ca`. */
function trustedByNode(): string[] {
  const { getCACertificates } = tls as { getCACertificates?: () => string[] };
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return getCACertificates?.() ?? [...tls.rootCertificates, ...(extra ? certificatesIn(extra) : [])];
}

const known = new Map<string, Trust>();

/** Each file is read once. `caVariable` is a further variable, which one kind of client obeys. */
export function trustIn(env: NodeJS.ProcessEnv, caVariable?: string): Trust {
  const settings = [...CA_VARIABLES, ...(caVariable ? [caVariable] : [])].flatMap((variable) => {
    const path = env[variable];
    return path ? [{ variable, path }] : [];
  });
  const key = JSON.stringify(settings.map(({ path }) => path));
  const cached = known.get(key);
  if (cached) return cached;

  const files = settings.map((setting) => ({ ...setting, certificates: certificatesIn(setting.path) }));
  const system = SYSTEM_BUNDLES.find((path) => existsSync(path));
  const all = [
    ...trustedByNode(),
    ...(system ? certificatesIn(system) : []),
    ...files.flatMap(({ certificates }) => certificates),
  ];
  const useless = files.find(({ certificates }) => certificates.length === 0);
  const trust = {
    bundle: `${unique(all).join('\n')}\n`,
    problem: useless && `${useless.variable} names ${useless.path}, from which no PEM certificate can be read.`,
  };
  if (!useless) known.set(key, trust);
  return trust;
}

const TRUST_FOLDER = 'driftwarden-trust-';

/** Whether a variable's value is a file of `withTrust`, which is gone once its program has ended. */
export function isTrustFile(value: string): boolean {
  return basename(dirname(value)).startsWith(TRUST_FOLDER);
}

/**
 * Runs `work` with the variables that make another program trust the same authorities. Each program reads a variable of
 * its own, and takes that one file as its whole list, so the file is written for as long as the program runs.
 */
export async function withTrust<T>(
  env: Record<string, string>,
  work: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  if (!CA_VARIABLES.some((variable) => env[variable])) return work(env);
  const folder = await mkdtemp(join(tmpdir(), TRUST_FOLDER));
  try {
    const file = join(folder, 'authorities.pem');
    await writeFile(file, trustIn(env).bundle);
    return await work({ GIT_SSL_CAINFO: file, REQUESTS_CA_BUNDLE: file, ...env, SSL_CERT_FILE: file });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

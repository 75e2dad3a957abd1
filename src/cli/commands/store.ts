import { writeFile } from 'node:fs/promises';
import { loadConfig, resolveName } from '../../config/load.js';
import { openBlobs, openKeyring, openStore } from '../../config/store.js';
import { hasCode, messageOf, UserError } from '../../domain/errors.js';
import { groupBy, unique } from '../../domain/lists.js';
import { plural } from '../../domain/text.js';
import { pruneCaches, type Cache } from '../../infra/files/caches.js';
import { rekey } from '../../infra/store/encrypting-store.js';
import type { PrunedStore } from '../../infra/store/retention.js';
import { storedEvidence, type StoredEvidence } from '../../operator/stored-evidence.js';
import { indent, type Paint } from '../../report/style.js';
import { connectToConsole } from '../connect.js';
import { print, type CommonOptions } from '../output.js';

function describeSize(files: PrunedStore['files']): string {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return `${plural(files.length, 'file')}, ${bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`}`;
}

function pruneLines(
  { dryRun, files, skipped, caches }: PrunedStore & { dryRun: boolean; caches: Cache[] },
  paint: Paint,
): string[] {
  const verb = dryRun ? 'Would remove' : 'Removed';
  const byFolder = groupBy(files, ({ key }) => /^environments\/[^/]+\/\w+/.exec(key)?.[0] ?? key.replace(/\/.*/, ''));
  return [
    files.length
      ? `${verb} from the store: ${describeSize(files)}. Use --json to list every file.`
      : 'Nothing in the store has expired.',
    ...indent([...byFolder].map(([folder, own]) => `${folder}: ${describeSize(own)}`)),
    caches.length ? `${verb} from this machine:` : 'No cache on this machine has expired.',
    ...indent(caches.map(({ kind, path }) => `${kind}  ${path}`)),
    ...skipped.map(({ environment, problem }) => paint('red', `Nothing was pruned in ${environment}: ${problem}`)),
  ];
}

async function savePrivately(file: string, content: Buffer): Promise<void> {
  await writeFile(file, content, { mode: 0o600, flag: 'wx' }).catch((error: unknown) => {
    throw new UserError(
      `${file} ${hasCode(error, 'EEXIST') ? 'already exists.' : `cannot be written: ${messageOf(error)}`}`,
    );
  });
}

/** This needs no Temporal, so that evidence can be read while Temporal is down. */
async function readEvidence(typed: string, path: string, options: CommonOptions): Promise<StoredEvidence> {
  if (options.server !== undefined) return (await connectToConsole(options.server)).evidence(typed, path);
  const config = await loadConfig(options.config);
  const store = openStore(config);
  const environment = resolveName(typed, unique([...config.environments.keys(), ...(await store.environments())]));
  return storedEvidence(store, environment, path);
}

export async function evidenceCommand(
  typed: string,
  path: string | undefined,
  options: CommonOptions & { out?: string },
): Promise<void> {
  const found = await readEvidence(typed, path ?? '', options);
  if ('names' in found) {
    if (options.out)
      throw new UserError(
        `That is a folder. Leave out --out to list its ${plural(found.names.length, 'entry', 'entries')}.`,
      );
    print(options, found, ({ names }) => names);
  } else if (options.out) {
    await savePrivately(options.out, found.content);
    const secrets = found.isRaw ? ' It may hold secrets: delete it when you are done.' : '';
    print(options, { file: options.out, isRaw: found.isRaw }, ({ file }) => [`Wrote ${file}.${secrets}`]);
  } else if (options.json) {
    throw new UserError('A stored file cannot be printed as JSON. With --json, give --out FILE.');
  } else if (!process.stdout.isTTY) {
    process.stdout.write(found.content);
  } else if (found.isRaw) {
    throw new UserError('This file may hold secrets, so it is not shown on a terminal. Give --out FILE, or pipe it.');
  } else {
    print(options, found.content.toString().trimEnd().split('\n'), (lines) => lines);
  }
}

export async function pruneCommand({
  dryRun = false,
  ...options
}: CommonOptions & { dryRun?: boolean }): Promise<void> {
  const config = await loadConfig(options.config);
  const pruned = await openStore(config).retention.prune(config.retention, { dryRun });
  print(options, { dryRun, ...pruned, caches: await pruneCaches(config, { dryRun }) }, pruneLines);
  if (pruned.skipped.length) process.exitCode = 1;
}

export async function rekeyCommand(options: CommonOptions): Promise<void> {
  const config = await loadConfig(options.config);
  if (!config.encryptPlans) throw new UserError('Set encryptPlans first, and restart the workers with the key.');
  print(options, await rekey(openBlobs(config.store), openKeyring()), ({ keyId, files }) => [
    `Re-encrypted ${plural(files, 'raw file')}. Every raw file is now encrypted with key ${keyId}.`,
  ]);
}

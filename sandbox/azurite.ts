import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageFile } from '../src/infra/files/paths.js';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { runToEnd, Supervised, until } from './processes.js';

/** The last release that runs on Node 20. */
const PREFIX = installFolder(['azurite=3.35.0']);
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
  return `${origin}/devstoreaccount1`;
}

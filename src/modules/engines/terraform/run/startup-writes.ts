import { realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CheckFailure } from '../../../../domain/errors.js';
import { isInside } from '../../../../infra/files/paths.js';
import { literalsIn } from '../../../../infra/hcl/walk.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { blocksIn } from '../code/module-files.js';
import type { InstalledModule, RootFolders } from './initialised-root.js';

/** Override files are merged in order of name, so this one has the last word. */
export const OVERRIDE_FILE = 'zzz_driftwarden_override.tf.json';

/**
 * Keeps each provider from writing to the cloud as it starts. A variable changes only a provider's default, so where
 * the code has a setting of its own, that setting is overridden in the worker's clone. `versions` is by provider name.
 */
export async function stopStartupWrites(
  versions: Map<string, string>,
  { checkout, data }: RootFolders,
  modules: InstalledModule[],
  env: Variables,
): Promise<void> {
  const writers = CLOUD_RULES.startupWrites.flatMap((write) => {
    const version = versions.get(write.provider);
    return version ? [{ write, version }] : [];
  });
  if (writers.length === 0) return;
  for (const { write, version } of writers) Object.assign(env, write.variables(version));
  const own = await Promise.all([checkout, data].map((folder) => realpath(folder).catch(() => folder)));
  for (const { folder, prefix } of modules) {
    const overrides = (await blocksIn(folder, 'provider')).flatMap(({ labels, attributes }) => {
      const writer = writers.find(({ write }) => write.provider === labels.join());
      const off = writer?.write.override((name) => attributes.get(name)?.text, writer.version);
      return writer && off
        ? [{ write: writer.write, settings: { alias: literalsIn(attributes.get('alias')?.value)[0], ...off } }]
        : [];
    });
    const [first] = overrides;
    if (!first) continue;
    const real = await realpath(folder);
    if (!own.some((top) => isInside(top, real))) {
      const { provider, what, fix } = first.write;
      throw new CheckFailure('configuration', `${prefix.slice(0, -1)} would make ${provider} ${what}. ${fix}`);
    }
    const provider = overrides.map(({ write, settings }) => ({ [write.provider]: settings }));
    await writeFile(join(folder, OVERRIDE_FILE), JSON.stringify({ provider }), { flag: 'wx' }).catch(
      (error: unknown) => {
        // Two calls of one module share its folder.
        if ((error as { code?: string }).code !== 'EEXIST') throw error;
      },
    );
  }
}

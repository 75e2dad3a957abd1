import { realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CheckFailure } from '../../../../domain/errors.js';
import { isInside } from '../../../../infra/files/paths.js';
import type { Block } from '../../../../infra/hcl/syntax.js';
import { literalsIn } from '../../../../infra/hcl/walk.js';
import { blocksIn } from '../code/module-files.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { InstalledModule, RootFolders } from './initialised-root.js';

/** Override files are merged in order of name, so this one has the last word. */
export const OVERRIDE_FILE = 'zzz_driftwarden_override.tf.json';

const OFF = {
  resource_provider_registrations: 'none',
  resource_providers_to_register: [],
  skip_provider_registration: false,
};

function overrideFor({ attributes }: Block, isLegacy: boolean): object | undefined {
  const text = (name: string): string | undefined => attributes.get(name)?.text;
  const skips = text('skip_provider_registration');
  const registers = isLegacy
    ? skips !== undefined && skips !== 'true'
    : (text('resource_provider_registrations') ?? '"none"') !== '"none"' ||
      text('resource_providers_to_register') !== undefined ||
      // Since 4.0, the two settings together are an error.
      skips !== undefined;
  if (!registers) return undefined;
  const off = isLegacy ? { skip_provider_registration: true } : { ...OFF, skip_provider_registration: skips && false };
  return { alias: literalsIn(attributes.get('alias')?.value)[0], ...off };
}

/**
 * azurerm registers resource providers as it starts, which is a write. A variable changes only its default, so where the
 * code has a setting, that is overridden in the worker's own clone.
 */
export async function stopProviderRegistration(
  version: string,
  { checkout, data }: RootFolders,
  modules: InstalledModule[],
  env: Variables,
): Promise<void> {
  const isLegacy = Number.parseInt(version) < 4;
  env.ARM_SKIP_PROVIDER_REGISTRATION = String(isLegacy);
  if (!isLegacy) env.ARM_RESOURCE_PROVIDER_REGISTRATIONS = 'none';
  const own = await Promise.all([checkout, data].map((folder) => realpath(folder).catch(() => folder)));
  for (const { folder, prefix } of modules) {
    const provider = (await blocksIn(folder, 'provider')).flatMap((block) => {
      const override = block.labels.join() === 'azurerm' && overrideFor(block, isLegacy);
      return override ? [{ azurerm: override }] : [];
    });
    if (provider.length === 0) continue;
    const real = await realpath(folder);
    if (!own.some((top) => isInside(top, real))) {
      const fix = 'Set resource_provider_registrations = "none" in it, or leave that out.';
      throw new CheckFailure('configuration', `${prefix.slice(0, -1)} would make azurerm register providers. ${fix}`);
    }
    await writeFile(join(folder, OVERRIDE_FILE), JSON.stringify({ provider }), { flag: 'wx' }).catch(
      (error: unknown) => {
        // Two calls of one module share its folder.
        if ((error as { code?: string }).code !== 'EEXIST') throw error;
      },
    );
  }
}

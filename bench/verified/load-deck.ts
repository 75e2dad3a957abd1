import { mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { packageFile } from '../../src/infra/files/paths.js';
import type * as Deck from './deck.js';

const standIn = (name: string): string => packageFile(`bench/verified/stand-ins/${name}.ts`);

/** By package, or by path in `src`. */
const STAND_INS: Record<string, string> = {
  '@temporalio/activity': standIn('activity'),
  '@temporalio/workflow': standIn('workflow'),
  'infra/git/checkout.js': standIn('checkout'),
  'infra/files/locks.js': standIn('locks'),
};

const WITH_STAND_INS: Plugin = {
  name: 'stand-ins',
  setup(bundle) {
    bundle.onResolve({ filter: /^(?:@temporalio\/|\.)/ }, ({ path, resolveDir }) => {
      const name = path.startsWith('.') ? relative(packageFile('src'), resolve(resolveDir, path)) : path;
      return STAND_INS[name] ? { path: STAND_INS[name] } : null;
    });
  },
};

/** Bundles the sequences with the product's code, and with stand-ins for Temporal and git. */
export async function loadDeck(): Promise<typeof Deck & { close: () => void }> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
  // The bundle loads some packages only when it needs them, and finds them through this folder.
  const close = (): void => {
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const outfile = join(folder, 'deck.mjs');
    symlinkSync(packageFile('node_modules'), join(folder, 'node_modules'));
    await build({
      entryPoints: [packageFile('bench/verified/deck.ts')],
      outfile,
      logLevel: 'silent',
      bundle: true,
      platform: 'node',
      format: 'esm',
      packages: 'external',
      plugins: [WITH_STAND_INS],
      inject: [standIn('clock')],
      define: {
        'Date.now': 'modelledNow',
        'import.meta.url': JSON.stringify(pathToFileURL(packageFile('src/infra/files/paths.ts'))),
      },
    });
    return { ...((await import(pathToFileURL(outfile).href)) as typeof Deck), close };
  } catch (error) {
    close();
    throw error;
  }
}

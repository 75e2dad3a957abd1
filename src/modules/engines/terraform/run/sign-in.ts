import { leavesOf, type Json } from '../../../../domain/json.js';
import type { SignInSettings } from '../../../../ports/engine.js';
import type { Block, Body } from '../../../../infra/hcl/parse.js';
import { backendOf, type InstalledModule, type RootFolders } from './initialised-root.js';
import { blocksIn } from '../code/module-files.js';

const UNSET = /^(?:null|false|""|\[\s*\])$/;
const PLAIN_TEXT = /^(?:\[\s*)?"[^$%"]*"(?:\s*\])?$/;

function settingsIn({ attributes, blocks }: Body, prefix = ''): [string, string | undefined][] {
  const own = [...attributes]
    .filter(([, { text }]) => !UNSET.test(text))
    .map(([name, { text, literals }]): [string, string | undefined] => [
      prefix + name,
      PLAIN_TEXT.test(text) ? literals[0] : undefined,
    ]);
  const nested = blocks.flatMap((block: Block): [string, string | undefined][] =>
    block.type === 'dynamic'
      ? [[prefix + block.labels.join(), undefined]]
      : settingsIn(block, `${prefix}${block.type}.`),
  );
  return [...own, ...nested];
}

function backendSettings(type: string, config: Json | undefined): SignInSettings {
  const given = leavesOf(config).filter(({ value }) => value !== '' && value !== false);
  const settings = new Map(given.map(({ keys, value }) => [keys.join('.'), String(value)]));
  return { user: type, where: `the ${type} backend`, settings };
}

/** What the backend and every provider block say about signing in. */
export async function signInSettings(folders: RootFolders, modules: InstalledModule[]): Promise<SignInSettings[]> {
  const { type, config } = await backendOf(folders);
  const inCode = await Promise.all(
    modules.map(async ({ prefix, folder }) =>
      (await blocksIn(folder, 'provider')).map((block): SignInSettings => {
        const user = block.labels.join();
        const where = `provider "${user}"${prefix && ` in ${prefix.slice(0, -1)}`}`;
        return { user, where, settings: new Map(settingsIn(block)) };
      }),
    ),
  );
  return [backendSettings(type, config), ...inCode.flat()];
}

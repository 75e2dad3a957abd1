import { leavesOf, type Json } from '../../../../domain/json.js';
import { constantOf, type Block, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import type { SignInSettings } from '../../../../ports/root.js';
import { blocksIn } from '../code/module-files.js';
import { readBackend, type InstalledModule, type RootFolders } from './initialised-root.js';

const UNSET = /^(?:null|false|""|\[\s*\])$/;

/** A string that is written out, alone or as the only item of a list. */
function plainText(value: Expression): string | undefined {
  const constant = constantOf(value.kind === 'tuple' && value.items.length === 1 ? value.items[0] : value);
  return typeof constant === 'string' ? constant : undefined;
}

function settingsIn({ attributes, blocks }: Body, prefix = ''): [string, string | undefined][] {
  const own = [...attributes]
    .filter(([, { text }]) => !UNSET.test(text))
    .map(([name, { value }]): [string, string | undefined] => [prefix + name, plainText(value)]);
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
  const { type, config } = await readBackend(folders);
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

import { existsSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { formatAddress } from '../../../../domain/plan/addresses.js';
import { isInside } from '../../../../infra/files/paths.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { moduleText, providersOf, readModule } from '../code/module-files.js';
import { forgottenIn, refactoringsIn } from '../code/refactorings.js';
import { localStatePath } from './backends.js';
import { LOCK_FILE } from './lock-file.js';
import type { Variables } from '../../../../infra/process/environment.js';

export interface RootFolders {
  checkout: string;
  root: string;
  data: string;
}

/** The backend settings that identify a state, as opposed to those that sign in. */
export const STATE_SETTINGS = [
  'bucket',
  'key',
  'prefix',
  'storage_account_name',
  'container_name',
  'address',
  'path',
  'endpoints',
  'hostname',
  'organization',
  'workspaces',
  'conn_str',
  'schema_name',
  'secret_suffix',
  'namespace',
];

/** The variables that a backend reads where its block leaves out one of those settings. */
const SETTING_VARIABLES: Partial<Record<string, string[]>> = {
  'http address': ['TF_HTTP_ADDRESS'],
  'pg conn_str': ['PG_CONN_STR', 'PGHOST', 'PGPORT', 'PGDATABASE'],
  'pg schema_name': ['PG_SCHEMA_NAME'],
};

/** Signing in with another user or password does not make it another state. */
const withoutSignIn = (address: string): string =>
  address.replace(/(?<=\/\/)[^/]*@/, '').replace(/\b(?:user|password)=[^\s&]*/g, '');

async function readJson(path: string): Promise<Json | undefined> {
  return embeddedJson(decode((await readIfPresent(path)) ?? new Uint8Array()));
}

export async function readBackend({ data }: RootFolders): Promise<{ type: string; config: Json | undefined }> {
  const backend = field(await readJson(join(data, 'terraform.tfstate')), 'backend');
  return { type: textOf(backend, 'type') || 'local', config: field(backend, 'config') };
}

/** A key that identifies the state, and the state's path if it is a local file that is missing. */
export async function identifyState(
  folders: RootFolders,
  { workspace, env, hcp }: { workspace: string; env: Variables; hcp?: { address: string[] } },
): Promise<{ key: string; missingFile?: string }> {
  const { root } = folders;
  const { type, config } = await readBackend(folders);
  if (hcp && type === 'cloud') return { key: JSON.stringify([type, hcp.address]) };
  const setting = (name: string): Json => {
    const given = (SETTING_VARIABLES[`${type} ${name}`] ?? []).flatMap((variable) => env[variable] ?? []);
    return field(config, name) ?? (given.length ? given.map(withoutSignIn) : null);
  };
  if (type !== 'local') {
    const prefix = workspace === 'default' ? null : setting('workspace_key_prefix');
    return { key: JSON.stringify([type, workspace, prefix, STATE_SETTINGS.map(setting)]) };
  }
  const path = localStatePath({ config, workspace });
  return { key: resolve(root, path), missingFile: existsSync(resolve(root, path)) ? undefined : path };
}

export interface InstalledModule {
  /** The start of its resources' addresses. */
  prefix: string;
  folder: string;
}

/** The root and every module that `init` installed. */
export async function readInstalledModules({ root, data }: RootFolders): Promise<InstalledModule[]> {
  const listed = [field(await readJson(join(data, 'modules', 'modules.json')), 'Modules') ?? []].flat();
  const children = listed.flatMap((module) => {
    const key = field(module, 'Key');
    const folder = field(module, 'Dir');
    if (typeof key !== 'string' || typeof folder !== 'string' || key === '') return [];
    return [
      {
        prefix: key
          .split('.')
          .map((name) => `module.${name}.`)
          .join(''),
        folder: resolve(root, folder),
      },
    ];
  });
  return [{ prefix: '', folder: root }, ...children];
}

/** The names of the providers that the code declares or implies. The lock file may lack one that `dev_overrides` supplies. */
export async function providersRequiredBy(modules: InstalledModule[]): Promise<string[]> {
  const folders = unique(modules.map(({ folder }) => folder));
  const sources = (await Promise.all(folders.map(readModule))).flatMap(providersOf);
  return sources.flatMap((source) => (source.includes('/builtin/') ? [] : basename(source).toLowerCase()));
}

/** The selectors of what the code's `removed` blocks forget. */
export async function forgottenBy(folders: RootFolders, forgetsByDefault: boolean): Promise<string[]> {
  return forgottenIn(await refactoringsIn(await readInstalledModules(folders), forgetsByDefault)).map(formatAddress);
}

/** A path that climbs out of a module, other than a module source, may name any file of the repository. */
function readsOutside(code: string): boolean {
  return /\.\.\/|"\.\."|\bdirname\(/.test(code.replace(/\bsource"?\s*[=:]\s*"[^"]*"/g, ''));
}

/** The paths in the repository that the root reads, and the text of what it reads from elsewhere. */
export async function readInputs(
  folders: RootFolders,
  files: string[],
): Promise<{ paths: string[]; outside: string[] }> {
  const { checkout, root } = folders;
  const all = unique((await readInstalledModules(folders)).map(({ folder }) => folder));
  const own = all.filter((folder) => isInside(checkout, folder));
  const climbs =
    (await Promise.all(own.map(moduleText))).some(readsOutside) || existsSync(join(checkout, '.gitmodules'));

  const outside = await Promise.all([
    ...all.filter((folder) => !own.includes(folder)).map(moduleText),
    ...[...files, join(root, LOCK_FILE)].map(async (file) => (await readIfPresent(file))?.toString() ?? ''),
  ]);
  const paths = [...own, ...files.filter((file) => isInside(checkout, file))].map(
    (path) => relative(checkout, path) || '.',
  );
  return { paths: climbs ? ['.'] : paths, outside };
}

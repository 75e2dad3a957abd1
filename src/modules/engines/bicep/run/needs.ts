import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import type { SessionContext } from '../../../../ports/engine-session.js';
import type { RootNeeds } from '../../../../ports/policy.js';
import { bicepSettings } from '../settings.js';
import { readRoot } from './root.js';

const SIGNS: [pattern: RegExp, gap: string][] = [
  [
    /\bscope\s*:\s*(?:az\.)?(?:(?:resourceGroup|subscription|managementGroup)\(\s*[^\s)]|tenant\()/,
    'deploys a module to a scope that it names. If that is outside the scopes here, assign the roles there too.',
  ],
  [
    /\bgetSecret\(|"keyVault"\s*:/,
    'passes a secret from Key Vault. Allow Microsoft.KeyVault/vaults/deploy/action on that vault.',
  ],
];

const SOURCE = /\.(?:bicep|bicepparam|jsonc?)$/i;

/** A root's paths name files and folders, from the top of the repository. */
async function filesAmong(checkout: string, paths: string[]): Promise<string[]> {
  const inFolders = paths.map(async (path) =>
    (await readdir(join(checkout, path), { recursive: true }).catch(() => [])).map((name) => join(path, name)),
  );
  return unique([...paths, ...(await Promise.all(inFolders)).flat()]).filter((path) => SOURCE.test(path));
}

/** A what-if takes the same rights whatever the types are, so the template is not compiled. */
export async function deploymentNeeds({ checkout, environment }: SessionContext): Promise<RootNeeds> {
  const { resourceGroup, managementGroup, validationLevel } = bicepSettings.read(environment);
  const { template, paths } = await readRoot(checkout, environment);
  const gaps: string[] = [];
  for (const path of await filesAmong(checkout, paths)) {
    const text = decode((await readIfPresent(join(checkout, path))) ?? new Uint8Array());
    gaps.push(...SIGNS.filter(([pattern]) => pattern.test(text)).map(([, gap]) => `${path} ${gap}`));
  }
  if (validationLevel === 'Provider')
    gaps.push('With validationLevel: Provider, a what-if needs the right to write every type. Use ProviderNoRbac.');
  const scope = Object.entries({ resource_group: resourceGroup, management_group: managementGroup });
  const settings = new Map(scope.filter(([, name]) => name));
  return {
    providers: [{ user: 'deployment', where: template, settings, types: [] }],
    states: [],
    keyProviders: [],
    gaps,
  };
}

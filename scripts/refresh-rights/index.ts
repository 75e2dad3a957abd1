// Writes policies/types/PROVIDER.json from the provider that the sandbox pins. docs/develop/provider-rights.md says how.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { binFolder, versionOf } from '../../sandbox/tools.js';
import { byText } from '../../src/domain/lists.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { awsRights } from './aws.js';
import { azurermRights } from './azurerm.js';

const [provider, source = ''] = process.argv.slice(2);
if (provider !== 'aws' && !(provider === 'azurerm' && source))
  throw new Error('Give "aws", or "azurerm" and the folder of its source.');

const tool = `${provider}Provider` as const;
const version = versionOf(tool);
const folder = join(binFolder(tool), '../plugins/registry.terraform.io/hashicorp', provider, version, 'linux_amd64');
const program = join(folder, `terraform-provider-${provider}_v${version}`);
const leaveOut = (type: string, why: string): void => {
  console.error(`Left out ${type}: ${why}`);
};
const rights = provider === 'aws' ? await awsRights(program, leaveOut) : azurermRights(program, source, leaveOut);

const rows = [...rights]
  .sort(byText(([type]) => type))
  .map(([type, actions]) => `"${type}": ${JSON.stringify(actions)}`);
mkdirSync(packageFile('policies/types'), { recursive: true });
writeFileSync(
  packageFile(`policies/types/${provider}.json`),
  `{"version": "${version}", "types": {\n${rows.join(',\n')}\n}}\n`,
);
console.error(`Wrote the rights of ${rights.size} types.`);

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unique } from '../../src/domain/lists.js';
import { GoProgram, type GoFunction } from './go-program.js';

const PROVIDER = 'github.com/hashicorp/terraform-provider-azurerm/';
const WANTED = /^github\.com\/(?:hashicorp\/terraform-provider-azurerm\/|.*Client\)?\.[A-Z]\w+$)/;
const ARM_CALL = /^(github\.com\/hashicorp\/go-azure-sdk\/resource-manager\/.*)\.\(?\*?\w+Client\)?\.([A-Z]\w+)$/;
const OTHER_CALL =
  /^github\.com\/(.*\/(?:giovanni|kermit|azure-sdk-for-go|data-plane|microsoft-graph|azuresdkhacks|sdk)\b.*)\.\(?\*?(\w*Client)\)?\.([A-Z]\w+)$/;
const CHANGES = /\.resource\w+(?:Create|Update|Delete)$|\.(?:Create|Update|Delete)(?:\.func\d+)?$/;

const VAULT = 'Microsoft.KeyVault/vaults';
const STORAGE_KEYS = 'Microsoft.Storage/storageAccounts/listKeys/action';

/** The calls that are made through other SDKs than Resource Manager's current one, by package, client and method. A data action starts with `data:`. */
const OTHER_CALLS: [call: RegExp, actions: string[]][] = [
  [/giovanni/, [STORAGE_KEYS]],
  [/keyvault.* GetSecrets?$/, [`data:${VAULT}/secrets/getSecret/action`, `data:${VAULT}/secrets/readMetadata/action`]],
  [/keyvault.* GetSecret(?:s|Versions)Complete$/, [`data:${VAULT}/secrets/readMetadata/action`]],
  [/keyvault.* GetKey$/, [`data:${VAULT}/keys/read`]],
  [/keyvault.* GetKeyRotationPolicy$/, [`data:${VAULT}/keyrotationpolicies/read`]],
  [/keyvault.* GetCertificate(?:s|sComplete|Policy)?$/, [`data:${VAULT}/certificates/read`]],
  [/keyvault.* GetCertificateIssuer$/, [`data:${VAULT}/certificatecas/read`]],
  // The provider carries on if a vault refuses this.
  [/keyvault.* GetCertificateContacts$/, []],
  [/appconfiguration.* GetKeyValues?\w*$/, ['data:Microsoft.AppConfiguration/configurationStores/keyValues/read']],
  [
    /mgmt.*web AppsClient List(?:Application|AzureStorage|Connection|Publishing)\w+Slot$/,
    ['Microsoft.Web/sites/slots/config/list/action'],
  ],
  [
    /mgmt.*web AppsClient (?:List(?:Application|AzureStorage|Connection|Publishing)|Get(?:Auth|Backup))/,
    ['Microsoft.Web/sites/config/list/action'],
  ],
  [/iothub IotHubResourceClient ListKeys$/, ['Microsoft.Devices/iotHubs/listkeys/action']],
  [/iothub IotHubResourceClient GetKeysForKeyName$/, ['Microsoft.Devices/iotHubs/iotHubKeys/listkeys/action']],
  [/resources DeploymentsClient ExportTemplate/, ['Microsoft.Resources/deployments/exportTemplate/action']],
  [/mgmt.*(?:resources Client|policy \w+) List|mgmt.*web AppsClient ListSlotConfigurationNames$/, []],
  [
    /(?:\/mgmt\/|kermit\/sdk\/(?:network|botservice|datafactory|iothub|appplatform|securityinsights)).* Get(?!.*(?:Key|Secret|Token))\w*$/,
    [],
  ],
];

/** The requests whose permission is not their path, in lower case. */
const RENAMED: Record<string, string> = {
  'microsoft.datafactory/factories/integrationruntimes/getstatus/action':
    'Microsoft.DataFactory/factories/integrationruntimes/getstatus/read',
  'microsoft.apimanagement/service/portalsettings/delegation/listsecrets/action':
    'Microsoft.ApiManagement/service/portalSettings/listSecrets/action',
  'microsoft.web/sites/host/default/listkeys/action': 'Microsoft.Web/sites/host/listkeys/action',
};

function filesOf(folder: string, pattern: RegExp): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => pattern.test(name)) : [];
  return names.map((name) => readFileSync(join(folder, name), 'utf8'));
}

/** The Go functions that read each type, as the source registers them. */
function readsOf(source: string): [type: string, functions: string[]][] {
  return readdirSync(join(source, 'internal/services')).flatMap((service) => {
    const code = filesOf(join(source, 'internal/services', service), /(?<!_test)\.go$/).join('\n');
    const bodyOf = (start: string): string => new RegExp(`^func ${start}\\([^]*?^}`, 'm').exec(code)?.[0] ?? '';
    const named = (name: string): string => `${PROVIDER}internal/services/${service}.${name}`;
    const untyped = ['Resources', 'DataSources'].flatMap((kind) =>
      [...bodyOf(`\\(\\w* ?Registration\\) Supported${kind}`).matchAll(/"(azurerm_\w+)"\]?(?::| =)\s*(\w+)\(/g)].map(
        ([, type = '', factory = '']): [string, string[]] => {
          const read = /\bRead(?:Context)?:\s*(\w+)/.exec(bodyOf(factory))?.[1];
          return [kind === 'Resources' ? type : `data.${type}`, read ? [named(read)] : []];
        },
      ),
    );
    const typed = [...code.matchAll(/^func \((?:\w+ )?\*?(\w+)\) ResourceType\(\) string {\s*return "(\w+)"/gm)].map(
      ([, struct = '', type = '']): [string, string[]] => {
        const isResource = bodyOf(`\\((?:\\w+ )?\\*?${struct}\\) Delete`) !== '';
        return [isResource ? type : `data.${type}`, [named(`${struct}.Read`), named(`(*${struct}).Read`)]];
      },
    );
    return [...untyped, ...typed];
  });
}

/** What a method of the SDK needs beyond `read`. Undefined if its source does not say. */
function actionsOfArmCall(source: string, folder: string, method: string): string[] | undefined {
  const name = method.replace(/(?:Complete(?:MatchingPredicate)?|ThenPoll)$/, '');
  const [code = ''] = filesOf(join(source, 'vendor', folder), new RegExp(`^method_${name}(?:_autorest)?\\.go$`, 'i'));
  if (/http\.Method(?:Get|Head)\b|autorest\.As(?:Get|Head)\(/.test(code)) return [];
  const idType = new RegExp(`\\) ${name}\\(ctx context.Context, id (?:commonids\\.)?(\\w+)`).exec(code)?.[1];
  const path = /Sprintf\("%s\/([\w/]+)", id\.ID\(\)\)/.exec(code)?.[1];
  if (!/http\.MethodPost|autorest\.AsPost/.test(code) || !idType || !path) return undefined;
  const ids = [folder, 'github.com/hashicorp/go-azure-helpers/resourcemanager/commonids']
    .flatMap((place) => filesOf(join(source, 'vendor', place), /^(?!method_|model_).*\.go$/))
    .join('\n');
  const format = new RegExp(`\\(id ${idType}\\) ID\\(\\) string {\\s*fmtString := ".*/providers/(.*)"`).exec(ids)?.[1];
  if (!format) return undefined;
  // A web app's settings are children of one type, whichever of them is listed.
  const action = `${format.replaceAll('/%s', '')}/${path.replace(/^config\/\w+\/list$/, 'config/list')}/action`;
  return [RENAMED[action.toLowerCase()] ?? action];
}

/** What each type's refresh needs beyond reading. A type is left out, with the reason, if one of its calls is not known. */
export function azurermRights(
  path: string,
  source: string,
  leaveOut: (type: string, why: string) => void,
): Map<string, string[]> {
  const program = new GoProgram(path, WANTED);
  const enters = (name: string): boolean => name.startsWith(PROVIDER) && !CHANGES.test(name) && !OTHER_CALL.test(name);
  const actionsOf = (name: string): string[] | undefined => {
    const [, folder, method = ''] = ARM_CALL.exec(name) ?? [];
    if (folder) return actionsOfArmCall(source, folder, method);
    const [, place, client, call = ''] = OTHER_CALL.exec(name) ?? [];
    if (!place || /(?:Preparer|Sender|Responder|^Clone)$/.test(call)) return [];
    return OTHER_CALLS.find(([pattern]) => pattern.test(`${place} ${client} ${call}`))?.[1];
  };
  const rights = new Map<string, string[]>();
  for (const [type, names] of readsOf(source)) {
    const reads = names.flatMap((name): GoFunction | [] => program.byName.get(name) ?? []);
    const reached = program.reachedFrom(reads, enters);
    const unknown = reached.filter((name) => !actionsOf(name));
    if (reads.length === 0) leaveOut(type, 'its read was not found');
    else if (type.includes('_managed_hardware_security_module_')) leaveOut(type, 'a managed HSM has roles of its own');
    else if (unknown.length)
      leaveOut(type, `not a known read: ${unknown.map((name) => name.split('/').slice(-3).join('/')).join(', ')}`);
    else rights.set(type, unique(reached.flatMap((name) => actionsOf(name) ?? [])).sort());
  }
  return rights;
}

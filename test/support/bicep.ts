import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse } from 'yaml';
import { AzureCloud, SUBSCRIPTION } from '../../sandbox/azure/cloud.js';
import { SUBSCRIPTION_SCOPE } from '../../sandbox/azure/identities.js';
import { deploy } from '../../sandbox/azure/pipeline.js';
import { packageFile } from '../../src/infra/files/paths.js';

const EXAMPLE = packageFile('examples/bicep');

export const WEBHOOK = 'https://pager.example.com/hook/canary-4f9d2b71';
export const PLATFORM = 'infra/modules/platform.bicep';

export const exampleFiles = Object.fromEntries(
  readdirSync(join(EXAMPLE, 'infra'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => [relative(EXAMPLE, path), readFileSync(path, 'utf8')]),
);

export const exampleConfig = readFileSync(join(EXAMPLE, 'driftwarden.yaml'), 'utf8');

export const idOf = (prefix, path) => `${SUBSCRIPTION_SCOPE}/resourceGroups/rg-${prefix}/providers/Microsoft.${path}`;

export function lineOf(text, wanted) {
  return text.split('\n').findIndex((line) => line.includes(wanted)) + 1;
}

/** The example's two estates, each deployed to a cloud of its own, with only its addresses and ids replaced. */
export async function useExample(stack) {
  const repository = stack.repository('platform', exampleFiles);
  const estates = {};
  for (const [name, settings] of Object.entries<Record<string, never>>(
    parse(exampleConfig, { merge: true }).environments,
  )) {
    const { azure, location, parameters, parameterFile } = settings;
    const cloud = await AzureCloud.start(stack.folder, { cloud: azure['cloud'] });
    cloud.log.delay = 0;
    cloud.addDefault('Microsoft.Storage/storageAccounts', { supportsHttpsTrafficOnly: true });
    stack.environment(name, {
      ...settings,
      repo: './platform',
      schedule: stack.never,
      restoreModules: false,
      branchPoll: '1s',
      env: { ARM_METADATA_HOSTNAME: cloud.host },
      azure: { cloud: azure['cloud'], subscriptionId: SUBSCRIPTION },
      identity: { azure: cloud.federation('planner') },
      principals: { pipeline: [cloud.federation('pipeline').clientId] },
    });
    const pipeline = (values = {}) =>
      deploy(cloud, repository, {
        parameterFile: `infra/${parameterFile}`,
        location,
        env: { ALERT_WEBHOOK: WEBHOOK },
        values: { ...(parameters as object), ...values },
      });
    await pipeline();
    estates[name] = { cloud, pipeline };
  }
  const clouds = Object.values<{ cloud: AzureCloud }>(estates).map(({ cloud }) => cloud);
  const trusted = join(stack.folder, 'certificates.pem');
  writeFileSync(trusted, clouds.map(({ certificateFile }) => readFileSync(certificateFile, 'utf8')).join(''));
  Object.assign(stack.machine.env, { NODE_EXTRA_CA_CERTS: trusted, ALERT_WEBHOOK: WEBHOOK });

  /** The files of a commit that makes one replacement in the default branch's. */
  const edit = (file, from, to) => {
    const text = readFileSync(join(repository.folder, file), 'utf8');
    expect(text).toMatch(from);
    return { [file]: text.replace(from, to) };
  };
  return { repository, edit, ...estates, stop: () => Promise.all(clouds.map((cloud) => cloud.stop())) };
}

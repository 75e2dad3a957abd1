// Imports hand-made resources of many types through the real providers, on both engines, and prints a row for each.
// With --record it also saves the trials that test/unit/import-recorded.test.ts replays.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { ACCOUNT } from '../sandbox/aws/identities.js';
import { AzureCloud } from '../sandbox/azure/cloud.js';
import { createUntracked, UNTRACKED_IN_LAB } from '../sandbox/azure/estate.js';
import { createMachine } from '../sandbox/machine.js';
import { Repository } from '../sandbox/repository.js';
import { installTools, versionOf } from '../sandbox/tools.js';
import { textOf } from '../src/domain/estate/tracked.js';
import type { ImportTarget } from '../src/domain/fixes/draft.js';
import type { Json } from '../src/domain/json.js';
import { packageFile } from '../src/infra/files/paths.js';
import { isEc2Id } from '../src/modules/clouds/aws/imports/ids.js';
import { feedOf } from '../src/modules/clouds/aws/inventory/names.js';
import { typeOf } from '../src/modules/clouds/azure/resource-id.js';
import { importIdOf } from '../src/modules/engines/terraform/fixes/import/provider-rules.js';
import { BY_HAND } from './import/azure.js';
import { measure } from './import/measure.js';

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

/** No log or listing reports these. They come from another state. */
const HANDED_OVER = /_(?:association|attachment|rule|route|parameter)$/;

const machine = createMachine();
const read = (path: string): string => readFileSync(packageFile(path), 'utf8');
const backend = (name: string): string =>
  `terraform {\n  backend "local" {\n    path = "${join(machine.folder, name)}.tfstate"\n  }\n}\n`;

const awsProvider = (settings = ''): string => `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws", version = "${versionOf('awsProvider')}" }
  }
}
provider "aws" {
  region            = "us-east-1"
  s3_use_path_style = true${settings}
}
`;

/** Each as its source would name it: the watch by its EC2 id or ARN, a zone's listing by its key. */
function targetsIn(stateFile: string): ImportTarget[] {
  const { resources } = JSON.parse(readFileSync(stateFile, 'utf8')) as {
    resources: { type: string; name: string; instances: { attributes: Json }[] }[];
  };
  return resources.flatMap(({ type, name: label, instances }) =>
    instances.map(({ attributes }): ImportTarget => {
      const [id = '', arn, name, region = 'us-east-1'] = ['id', 'arn', 'name', 'region'].map(
        (key) => textOf(attributes, key) || undefined,
      );
      const feed = feedOf(ACCOUNT, region);
      if (HANDED_OVER.test(type)) return { id, type, feed, label, importId: importIdOf(type, attributes) };
      return { id: isEc2Id(id) ? id : (arn ?? id), type, feed, name };
    }),
  );
}

async function onAws(): Promise<void> {
  const cloud = await AwsCloud.start(machine.folder);
  try {
    // The shipped policies leave a parameter's value to a grant.
    cloud.exceptions.set('ssm:GetParameter', true);
    const hand = new Repository(machine, 'hand');
    hand.commit({ 'main.tf': read('bench/import/aws.tf'), 'provider.tf': awsProvider() + backend('hand') });
    await hand.apply({ env: cloud.variables('oncall'), flags: ['-parallelism=30'] });
    const targets = targetsIn(join(machine.folder, 'hand.tfstate'));
    const roots = {
      'aws-terraform': awsProvider(),
      'aws-opentofu': awsProvider(),
      'aws-tagged-terraform': awsProvider('\n\n  default_tags {\n    tags = { team = "platform" }\n  }'),
    };
    for (const [name, provider] of Object.entries(roots)) {
      const files = { 'main.tf': provider, 'backend.tf': backend(name) };
      const some = name.includes('tagged') ? targets.filter(({ type }) => /vpc|subnet|log|bucket/.test(type)) : targets;
      await measure({ machine, name, files, targets: some, variables: (identity) => cloud.variables(identity) });
    }
  } finally {
    await cloud.stop();
  }
}

async function onAzure(name: string): Promise<void> {
  const cloud = await AzureCloud.start(machine.folder);
  try {
    const code = ['main.tf', 'lab.tf'].map((file) => read(`test/fixtures/azure-orphans/before/${file}`));
    await measure({
      machine,
      name,
      files: { 'main.tf': code.join(''), 'backend.tf': backend(name) },
      targets: [...UNTRACKED_IN_LAB, ...Object.keys(BY_HAND)].map((id) => ({ id, type: typeOf(id) })),
      variables: (identity) => cloud.variables(identity),
      makeByHand: async () => {
        await createUntracked(cloud);
        for (const [id, body] of Object.entries(BY_HAND)) await cloud.put('oncall', id, body);
      },
    });
  } finally {
    await cloud.stop();
  }
}

await installTools(['terraform', 'tofu', 'awsProvider', 'azurermProvider', 'moto_server']);
try {
  if (!process.argv.includes('azure')) await onAws();
  if (!process.argv.includes('aws')) for (const name of ['azure-terraform', 'azure-opentofu']) await onAzure(name);
} finally {
  rmSync(machine.folder, { recursive: true, force: true });
}

import { join } from 'node:path';
import { textOf } from '../../../../../domain/estate/tracked.js';
import { field } from '../../../../../domain/json.js';
import { withoutInstanceKeys, type Plan } from '../../../../../domain/plan/plan.js';
import { decode, readIfPresent } from '../../../../../infra/files/read.js';
import { blocksOf, type Attribute, type Block } from '../../../../../infra/hcl/parse.js';
import { readLockFile } from '../../run/lock-file.js';
import { bodyOfText, CODE_FILE, filesIn } from '../../code/module-files.js';
import type { FixContext } from '../../../../../ports/fix-context.js';

/** One configuration of a provider, in the root. */
export interface ProviderBlock {
  name: string;
  alias?: string;
  /** Its region or subscription, where the code or the state shows it. */
  place?: string;
  /** Undefined for the configuration that a provider has when no block gives one. */
  source?: { block: Block; text: string };
}

/** What a new file has to fit in with. */
export interface RootCode {
  /** The addresses that the code or the state uses, without instance keys. */
  addresses: Set<string>;
  providers: ProviderBlock[];
  /** From 6.0, the AWS provider reaches any region. Without a lock file it is the newest. */
  reachesAnyRegion: boolean;
}

const PLACE_ARGUMENTS = new Map([
  ['aws', 'region'],
  ['azurerm', 'subscription_id'],
]);

function knownText(attribute: Attribute | undefined, { markedValues }: Plan): string | undefined {
  if (/^"[^$%"]*"$/.test(attribute?.text ?? '')) return attribute?.literals[0];
  const variable = /^var\.([\w-]+)$/.exec(attribute?.text ?? '')?.[1];
  // A variable is the only marked value with one key, and the root's comes first.
  const alone = markedValues.filter(({ value }) => Object.keys(value ?? {}).length === 1);
  return variable && alone.map(({ value }) => textOf(value, variable)).find(Boolean);
}

/** Where the root's own resources are that use this configuration and name no region. */
function regionInState(reference: string, resources: Block[], plan: Plan): string | undefined {
  const users = resources
    .filter(({ attributes }) => !attributes.has('region') && (attributes.get('provider')?.text ?? 'aws') === reference)
    .map(({ labels }) => labels.join('.'));
  return plan.resources
    .filter(({ type, address }) => type.startsWith('aws_') && users.includes(withoutInstanceKeys(address)))
    .map(({ before }) => (field(before, 'arn') ? textOf(before, 'arn').split(':')[3] : textOf(before, 'region')))
    .find(Boolean);
}

export function referenceTo({ name, alias }: ProviderBlock): string {
  return alias ? `${name}.${alias}` : name;
}

export async function readRootCode({ top, environment, plan }: FixContext): Promise<RootCode> {
  const folder = join(top, environment.directory);
  const files = await Promise.all(
    (await filesIn(folder, CODE_FILE)).map(async (path) => {
      const text = decode((await readIfPresent(path)) ?? new Uint8Array());
      return { text, body: await bodyOfText(text, path) };
    }),
  );
  const all = (type: string): Block[] => files.flatMap(({ body }) => blocksOf(body, type));
  const mentioned = ['import', 'moved', 'removed']
    .flatMap(all)
    .flatMap(({ attributes }) => ['from', 'to'].map((end) => attributes.get(end)?.text.replaceAll('"', '') ?? ''));
  const addresses = [
    ...all('resource').map(({ labels }) => labels.join('.')),
    ...[...mentioned, ...plan.resources.map(({ address }) => address)].map((one) => one.replace(/\[.*$/s, '')),
  ];

  const declared = files.flatMap(({ body, text }) =>
    blocksOf(body, 'provider')
      .filter(({ attributes }) => !attributes.has('for_each'))
      .map((block): ProviderBlock => {
        const name = block.labels.join();
        const place = knownText(block.attributes.get(PLACE_ARGUMENTS.get(name) ?? ''), plan);
        return { name, alias: block.attributes.get('alias')?.literals[0], place, source: { block, text } };
      }),
  );
  const implied = [...PLACE_ARGUMENTS.keys()]
    .filter((name) => !declared.some((block) => block.name === name && !block.alias))
    .map((name): ProviderBlock => ({ name }));
  const providers = [...declared.filter(({ alias }) => !alias), ...implied, ...declared.filter(({ alias }) => alias)];
  for (const provider of providers.filter(({ name }) => name === 'aws'))
    provider.place ??= regionInState(referenceTo(provider), all('resource'), plan);

  const locked = [...((await readLockFile(folder)) ?? [])].find(([address]) => address.endsWith('/aws'));
  return { addresses: new Set(addresses), providers, reachesAnyRegion: !locked || parseInt(locked[1].version) >= 6 };
}

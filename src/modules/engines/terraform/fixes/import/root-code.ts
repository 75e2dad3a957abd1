import { join } from 'node:path';
import { textOf } from '../../../../../domain/estate/tracked.js';
import { withoutInstanceKeys } from '../../../../../domain/plan/addresses.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { hclAssignments, hclString } from '../../../../../infra/hcl/render.js';
import {
  blocksOf,
  constantOf,
  stringOf,
  textAt,
  type Block,
  type Expression,
} from '../../../../../infra/hcl/syntax.js';
import { expressionsIn, literalsIn, nameAfter } from '../../../../../infra/hcl/walk.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';
import { addressText, readModule } from '../../code/module-files.js';
import { readLockFile } from '../../run/lock-file.js';
import type { FixContext } from '../context.js';
import { rulesOfProvider } from './provider-rules.js';

/** One configuration of a provider, in the root. */
export interface ProviderBlock {
  name: string;
  alias?: string;
  /** Its region or subscription, where the code or the state shows it. */
  place?: string;
  /** Undefined for the configuration that a provider has when no block gives one. */
  block?: Block;
}

/** What the root already has, which a new file must not clash with. */
export interface RootCode {
  /** The addresses that the code or the state uses, without instance keys. */
  addresses: Set<string>;
  providers: ProviderBlock[];
  /** The versions in the lock file, by provider name. */
  lockedVersions: Map<string, string>;
}

function knownText(expression: Expression | undefined, { markedValues }: Plan): string | undefined {
  const constant = constantOf(expression);
  if (typeof constant === 'string') return constant;
  const variable = nameAfter('var', expression);
  // A variable is the only marked value with one key, and the root's comes first.
  const alone = markedValues.filter(({ value }) => Object.keys(value ?? {}).length === 1);
  return variable && alone.map(({ value }) => textOf(value, variable)).find(Boolean);
}

/** Where the root's resources are that use this provider configuration and name no place themselves. */
function placeInState(provider: ProviderBlock, resources: Block[], plan: Plan): string | undefined {
  const rules = rulesOfProvider(provider.name);
  if (!rules?.placeOfResource) return undefined;
  const users = resources
    .filter((block) => !block.attributes.has(rules.placeArgument))
    .filter((block) => (addressText(block, 'provider') ?? provider.name) === referenceTo(provider))
    .map(({ labels }) => labels.join('.'));
  return plan.resources
    .filter(({ type, address }) => type.startsWith(`${provider.name}_`) && users.includes(withoutInstanceKeys(address)))
    .map(({ before }) => rules.placeOfResource?.(before))
    .find(Boolean);
}

export function referenceTo({ name, alias }: ProviderBlock): string {
  return alias ? `${name}.${alias}` : name;
}

export async function readRootCode({ top, environment, plan }: FixContext): Promise<RootCode> {
  const folder = join(top, environment.directory);
  const module = await readModule(folder);
  const all = (type: string): Block[] => blocksOf(module, type);
  const mentioned = ['import', 'moved', 'removed']
    .flatMap(all)
    .flatMap((block) => ['from', 'to'].map((end) => addressText(block, end) ?? ''));
  const addresses = [
    ...all('resource').map(({ labels }) => labels.join('.')),
    ...[...mentioned, ...plan.resources.map(({ address }) => address)].map((address) => address.replace(/\[.*$/s, '')),
  ];

  const declared = all('provider')
    .filter(({ attributes }) => !attributes.has('for_each'))
    .map((block): ProviderBlock => {
      const name = block.labels.join();
      const place = knownText(block.attributes.get(rulesOfProvider(name)?.placeArgument ?? '')?.value, plan);
      return { name, alias: stringOf(block, 'alias'), place, block };
    });
  const implied = CLOUD_RULES.imports
    .map(({ provider }) => provider)
    .filter((name) => !declared.some((block) => block.name === name && !block.alias))
    .map((name): ProviderBlock => ({ name }));
  const providers = [...declared.filter(({ alias }) => !alias), ...implied, ...declared.filter(({ alias }) => alias)];
  for (const provider of providers) provider.place ??= placeInState(provider, all('resource'), plan);

  const locked = [...((await readLockFile(folder)) ?? [])];
  const lockedVersions = new Map(locked.map(([source, { version }]) => [source.replace(/^.*\//, ''), version]));
  return { addresses: new Set(addresses), providers, lockedVersions };
}

/** The lines of a copy of a provider block without its `default_tags`. Undefined where it cannot be copied. */
export function untaggedCopy({ name, block }: ProviderBlock, alias: string): string[] | undefined {
  if (block?.dialect !== 'hcl') return undefined;
  const pairs = [...block.attributes]
    .filter(([key]) => key !== 'alias')
    .map(([key, attribute]): [string, string] => [key, attribute.text]);
  const blocks = block.blocks
    .filter(({ type, labels }) => ![type, ...labels].includes('default_tags'))
    .flatMap((nested) => ['', `  ${textAt(nested)}`]);
  return [
    '# The provider without its default_tags, which an import would otherwise add. Once the import is applied,',
    '# remove this block and the lines that name it: the next apply then adds the tags.',
    `provider ${hclString(name)} {`,
    ...hclAssignments([['alias', hclString(alias)], ...pairs], '  '),
    ...blocks,
    '}',
  ].flatMap((part) => part.split(/\r?\n/));
}

export function canCopy(provider: ProviderBlock, redactors: Redactor[]): boolean {
  const copy = untaggedCopy(provider, '')?.join('\n');
  const literals = provider.block ? expressionsIn(provider.block).flatMap(literalsIn) : [];
  return (
    copy !== undefined &&
    [copy, ...literals].every((text) => redactors.every((redactor) => redactor.text(text) === text))
  );
}

import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { hclAssignments, hclString } from '../../../../../infra/hcl/render.js';
import { textAt } from '../../../../../infra/hcl/syntax.js';
import { expressionsIn, literalsIn } from '../../../../../infra/hcl/walk.js';
import type { ProviderBlock } from './root-code.js';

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

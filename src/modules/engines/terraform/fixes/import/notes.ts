import { rulesOfProvider } from './provider-rules.js';
import { unique } from '../../../../../domain/lists.js';
import { listSome } from '../../../../../domain/text.js';
import { everySetting } from './generated.js';
import { addressOf, type ImportItem } from './item.js';
import { terraformSettings } from '../../settings.js';
import type { FixContext } from '../context.js';

function notesOn(item: ImportItem): string[] {
  const address = addressOf(item);
  const parts = rulesOfProvider(item.candidate.type)?.separateParts[item.candidate.type];
  const secrets = everySetting(item.settings ?? []).filter(
    ({ leftOut, value }) => leftOut === 'secret' && value !== null,
  );
  return [
    ...(parts ? [`The ${parts} of ${address} are resources of their own, and do not come with it.`] : []),
    ...unique(secrets.map(({ path }) => `The ${path} of ${address} is left out, since it may hold a secret.`)),
  ];
}

/** What a reviewer should know of the resources that are imported. Raw. */
export function notesFor(items: ImportItem[], { environment }: FixContext): string[] {
  const untagged = items.filter(({ isUntagged }) => isUntagged).map(addressOf);
  const mayBeShared = items.length > 0 && (terraformSettings.read(environment).workspace ?? 'default') !== 'default';
  return [
    ...items.flatMap(notesOn),
    ...(untagged.length
      ? [
          `The provider's default_tags would change ${listSome(untagged)}, so the import goes through a copy of the provider without them. Remove the copy once the import is applied, and the next apply adds the tags.`,
        ]
      : []),
    ...(mayBeShared ? ['Any other workspace of this directory would import the same resources.'] : []),
  ];
}

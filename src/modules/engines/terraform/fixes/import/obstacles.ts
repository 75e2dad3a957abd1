import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { shellQuote } from '../../../../../domain/text.js';
import { nameInValues } from '../../code/homes.js';
import { terraformSettings } from '../../settings.js';
import { commandStart, type FixContext } from '../context.js';
import { addressOf, type ImportItem } from './item.js';
import { askProviders, importIdOf } from './provider-rules.js';
import { importIdFor } from './render.js';

/** Whether the engine is release 1.`minor` or later. Both engines gained the same import blocks in the same releases. */
export function isAtLeast({ root }: FixContext, minor: number): boolean {
  const [ownMajor = 0, ownMinor = 0] = root.engineVersion.split('.').map(Number);
  return ownMajor > 1 || (ownMajor === 1 && ownMinor >= minor);
}

export const hasImportBlocks = (context: FixContext): boolean => isAtLeast(context, 5);

export function importCommand(item: ImportItem, context: FixContext): string {
  const { workspace, varFiles } = terraformSettings.read(context.environment);
  const words = [
    ...commandStart(context).filter((word) => word !== '-chdir=.'),
    'import',
    ...varFiles.map((file) => `-var-file=${file}`),
    addressOf(item),
    importIdFor(item),
  ];
  return `${workspace ? `TF_WORKSPACE=${shellQuote(workspace)} ` : ''}${words.map(shellQuote).join(' ')}`;
}

function isSame({ target, candidate }: ImportItem, { type, before }: ResourceChange): boolean {
  const wanted = { targetId: target.id, importId: candidate.id };
  const found = { values: before, importId: importIdOf(type, before) ?? '' };
  return askProviders((rules) => rules.isSame?.(wanted, found)) ?? found.importId === wanted.importId;
}

function wouldBeSame({ candidate: { id } }: ImportItem, { after }: ResourceChange): boolean {
  return askProviders((rules) => rules.wouldCreate?.(id, after)) ?? nameInValues(after) === id;
}

/**
 * Finds a block that already manages the resource or would create it, since two addresses must not manage one resource.
 * `to` is the address at which to import it instead. Not redacted.
 */
export function findExistingBlock(item: ImportItem, { plan }: FixContext): { why: string; to?: string } | undefined {
  const types = [item.candidate, ...item.untried].map(({ type }) => type);
  const alike = plan.resources.filter(({ managed, type }) => managed && types.includes(type));
  const holder = alike.find((change) => change.before !== null && isSame(item, change));
  if (holder) return { why: `${holder.address} ${holder.importing ? 'imports' : 'manages'} it already` };
  const maker = alike.find((change) => change.action === 'create' && wouldBeSame(item, change));
  return maker && { why: `${maker.address} would create one of the same name: import it there`, to: maker.address };
}

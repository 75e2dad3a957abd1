import type { Draft, ImportTarget, Obstacle } from '../../../../../domain/fixes/draft.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import type { FixContext } from '../context.js';
import { listCandidates } from './candidates.js';
import { findSharedRoot, whyNotApart } from './condition.js';
import { shortened } from './diagnostics.js';
import { Drafter } from './drafter.js';
import { addressOf, resourceName, unusedName, type ImportItem, type Refusal } from './item.js';
import { findExistingBlock, hasImportBlocks, importCommand } from './obstacles.js';
import { importBlock, notesFor } from './render.js';
import { readRootCode } from './root-code.js';

/** A target that is not imported, and its import block if that is known. Raw. */
interface Skipped extends Refusal {
  target: ImportTarget;
  wanted?: string;
}

const blockOf = (item: ImportItem): string => importBlock(item).join('\n');

async function chooseItems(
  context: FixContext,
  targets: ImportTarget[],
  whyShared: string | undefined,
): Promise<{ items: ImportItem[]; skipped: Skipped[] }> {
  const code = await readRootCode(context);
  const items: ImportItem[] = [];
  const skipped: Skipped[] = [];
  const seen = new Set<string>();
  for (const target of targets) {
    const { candidates, why = whyShared } = listCandidates(target, context, code);
    const [candidate, ...untried] = candidates;
    if (!candidate || context.redactor.text(candidate.id) !== candidate.id) {
      const secret = 'its id holds a secret, which driftwarden never writes: build the id from its variable';
      skipped.push({ target, why: candidate ? secret : (why ?? '') });
      continue;
    }
    const identity = JSON.stringify([candidate.type, candidate.id, candidate.region, candidate.provider.alias]);
    if (seen.has(identity)) continue;
    seen.add(identity);

    const addresses = (name: string): string[] => candidates.map(({ type }) => `${type}.${name}`);
    const isTaken = (name: string): boolean => addresses(name).some((address) => code.addresses.has(address));
    const name = unusedName(resourceName(target, candidate.type, context.redactor), isTaken);
    for (const address of addresses(name)) code.addresses.add(address);
    const item = { target, name, candidate, untried };
    const existing = findExistingBlock(item, context);
    const { to } = existing ?? {};
    if (existing)
      skipped.push({ target, why: existing.why, wanted: to && blockOf(item).replace(addressOf(item), () => to) });
    else if (why) skipped.push({ target, why, wanted: blockOf(item) });
    else items.push(item);
  }
  return { items, skipped };
}

const redacted = (text: string, redactors: Redactor[]): string =>
  redactors.reduce((shown, redactor) => redactor.text(shown), text);

function toObstacle({ target, why, attribute, wanted }: Skipped, all: Redactor[]): Obstacle {
  return {
    address: target.finding ?? redacted(target.id, all),
    why: shortened(redacted(why, all)),
    ...(attribute && { attribute }),
    ...(wanted && { wanted: redacted(wanted, all) }),
  };
}

/**
 * One new file with an import block and a resource block for each target that then plans with no change, and an
 * obstacle for each other. If a trial is denied a read, or cannot be made, the draft is that trial's files.
 */
export async function draftImport(context: FixContext, targets: ImportTarget[]): Promise<Draft> {
  const shared = await findSharedRoot(context);
  const { items, skipped } = await chooseItems(context, targets, await whyNotApart(shared, context));
  const skip = (item: ImportItem, refusal: Refusal): Skipped => ({ target: item.target, ...refusal });
  if (!hasImportBlocks(context)) {
    const old = items.map((item) =>
      skip(item, {
        why: `Terraform ${context.root.engineVersion} has no import blocks: write ${addressOf(item)}, then run its import command`,
      }),
    );
    return {
      files: new Map(),
      obstacles: [...skipped, ...old].map((blocked) => toObstacle(blocked, [context.redactor])),
      commands: items.map((item) => context.redactor.text(importCommand(item, context))),
    };
  }
  const drafter = new Drafter(context, items, shared);
  const files = await drafter.run();
  const refused = [...drafter.refused].map(([item, why]) => ({ ...skip(item, why), wanted: blockOf(item) }));
  return {
    files,
    obstacles: [...skipped, ...refused].map((blocked) => toObstacle(blocked, drafter.redactors)),
    notes: notesFor(drafter.items, shared).map((note) => redacted(note, drafter.redactors)),
  };
}

import type { Draft, ImportTarget, Obstacle } from '../../../../../domain/fixes/draft.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import type { FixContext } from '../../../../../ports/fix-context.js';
import { candidatesOf } from './candidates.js';
import { shortened } from './diagnostics.js';
import { Drafter } from './drafter.js';
import { hasImportBlocks, importCommand, rivalOf, whyShared } from './obstacles.js';
import { addressOf, type Member, type Refusal } from './member.js';
import { resourceName, unusedName } from './names.js';
import { notesFor } from './notes.js';
import { importBlock } from './render.js';
import { readRootCode } from './root-code.js';

/** A target that is not imported, and its import block if that is known. Raw. */
interface Hindered extends Refusal {
  target: ImportTarget;
  wanted?: string;
}

const blockOf = (member: Member): string => importBlock(member).join('\n');

async function sortOut(
  context: FixContext,
  targets: ImportTarget[],
): Promise<{ members: Member[]; hindered: Hindered[] }> {
  const code = await readRootCode(context);
  const members: Member[] = [];
  const hindered: Hindered[] = [];
  const seen = new Set<string>();
  for (const target of targets) {
    const { candidates, why = whyShared(context) } = candidatesOf(target, context, code);
    const [candidate, ...untried] = candidates;
    if (!candidate || context.redactor.text(candidate.id) !== candidate.id) {
      const secret = 'its id holds a secret, which driftwarden never writes: build the id from its variable';
      hindered.push({ target, why: candidate ? secret : (why ?? '') });
      continue;
    }
    const identity = JSON.stringify([candidate.type, candidate.id, candidate.region, candidate.provider.alias]);
    if (seen.has(identity)) continue;
    seen.add(identity);

    const addresses = (name: string): string[] => candidates.map(({ type }) => `${type}.${name}`);
    const isTaken = (name: string): boolean => addresses(name).some((address) => code.addresses.has(address));
    const name = unusedName(resourceName(target, candidate.type, context.redactor), isTaken);
    for (const address of addresses(name)) code.addresses.add(address);
    const member = { target, name, candidate, untried };
    const rival = rivalOf(member, context);
    const { to } = rival ?? {};
    if (rival)
      hindered.push({ target, why: rival.why, wanted: to && blockOf(member).replace(addressOf(member), () => to) });
    else if (why) hindered.push({ target, why, wanted: blockOf(member) });
    else members.push(member);
  }
  return { members, hindered };
}

const redacted = (text: string, redactors: Redactor[]): string =>
  redactors.reduce((shown, redactor) => redactor.text(shown), text);

function obstacleOf({ target, why, attribute, wanted }: Hindered, all: Redactor[]): Obstacle {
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
  const { members, hindered } = await sortOut(context, targets);
  const hinder = (member: Member, refusal: Refusal): Hindered => ({ target: member.target, ...refusal });
  if (!hasImportBlocks(context)) {
    const old = members.map((member) =>
      hinder(member, {
        why: `Terraform ${context.root.engineVersion} has no import blocks: write ${addressOf(member)}, then run its import command`,
      }),
    );
    return {
      files: new Map(),
      obstacles: [...hindered, ...old].map((blocked) => obstacleOf(blocked, [context.redactor])),
      commands: members.map((member) => context.redactor.text(importCommand(member, context))),
    };
  }
  const drafter = new Drafter(context, members);
  const files = await drafter.run();
  const refused = [...drafter.refused].map(([member, why]) => ({ ...hinder(member, why), wanted: blockOf(member) }));
  return {
    files,
    obstacles: [...hindered, ...refused].map((blocked) => obstacleOf(blocked, drafter.redactors)),
    notes: notesFor(drafter.members, context).map((note) => redacted(note, drafter.redactors)),
  };
}

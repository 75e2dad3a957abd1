import { join } from 'node:path';
import { findingKey } from '../../../../../domain/findings/finding.js';
import {
  refusedDraft,
  sharersOfRoot,
  type Draft,
  type FileEdits,
  type Obstacle,
} from '../../../../../domain/fixes/draft.js';
import { groupBy, unique } from '../../../../../domain/lists.js';
import { formatAddress } from '../../../../../domain/plan/addresses.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { listSome } from '../../../../../domain/text.js';
import { appended, readSavedText } from '../../../../../infra/files/read.js';
import { parseHcl } from '../../../../../infra/hcl/parse.js';
import { textWithout } from '../../../../../infra/hcl/splices.js';
import { blocksOf } from '../../../../../infra/hcl/syntax.js';
import { moduleText } from '../../code/module-files.js';
import { addressIn, refactoringsIn, type Removed } from '../../code/refactorings.js';
import { usesOpenTofu, type FixContext } from '../context.js';
import { forgettingBlocks, stateRmCommand, stateRmTakesMore } from './render.js';
import { Targets } from './targets.js';

const HEADER = `# These leave the state and go on existing; decisions/ says why.
# Once that has been applied, the blocks can be deleted.
`;

const SHARES_ADDRESS = 'Its address also holds something that is not in this case, which would be forgotten with it.';

function isAtLeast(version: string, minor: number): boolean {
  const [major = 0, own = 0] = version.split('.').map(Number);
  return major > 1 || (major === 1 && own >= minor);
}

function obstaclesFor(context: FixContext, orphans: ResourceChange[], why: string): Obstacle[] {
  return orphans.map(({ address, deposed }) => ({
    address: findingKey({ address: context.index.shown(address), deposed }),
    why: context.redactor.text(why),
  }));
}

function byCommand(context: FixContext, orphans: ResourceChange[]): Draft {
  const { plan, root } = context;
  const unsafe = orphans.filter((orphan) => stateRmTakesMore(orphan, orphans, plan));
  if (unsafe.length) return refusedDraft(obstaclesFor(context, unsafe, SHARES_ADDRESS));
  return {
    files: new Map(),
    obstacles: [],
    commands: unique(orphans.map((orphan) => stateRmCommand(context, orphan))),
    notes: [
      `Version ${root.engineVersion} has no removed block; 1.7 has. Run the commands at the top of a clone in which this root is initialised, before any apply.`,
    ],
  };
}

async function filesWith(context: FixContext, blocks: string[], replaced: Removed[]): Promise<FileEdits> {
  const { directory } = context.environment;
  // OpenTofu does not read a .tf file that has a .tofu file beside it.
  const isShadowed = usesOpenTofu(context) && context.files.includes(join(directory, 'disowned.tofu'));
  const own = isShadowed ? 'disowned.tofu' : 'disowned.tf';
  const byFile = groupBy(replaced, ({ fileName }) => fileName);
  const files: FileEdits = new Map();
  for (const name of unique([...byFile.keys(), own])) {
    const saved = await readSavedText(join(context.top, directory, name));
    const gone = (byFile.get(name) ?? []).map(({ from }) => formatAddress(from));
    const file = await parseHcl(saved.text);
    const dropped = blocksOf(file, 'removed').filter((block) => gone.includes(formatAddress(addressIn(block, 'from'))));
    let text = textWithout(file.source, dropped);
    if (name === own) text = appended(text.trim() ? text : HEADER, blocks.join('\n'));
    files.set(join(directory, name), text.trim() ? saved.asSaved(text) : null);
  }
  return files;
}

/** Blocks that take the case's orphans out of the state and destroy nothing. */
export async function draftDisown(context: FixContext): Promise<Draft> {
  const { environment, top, root, plan, index, redactor } = context;
  const orphans = context.findings
    .filter(({ action }) => action === 'delete')
    .flatMap((finding) => index.changes.get(findingKey(finding)) ?? []);
  if (orphans.length === 0) {
    const why = 'The plan does not delete it, so there is nothing to disown.';
    return refusedDraft(context.findings.map((finding) => ({ address: findingKey(finding), why })));
  }
  const secret = orphans.filter(({ address, previousAddress = address }) =>
    [address, previousAddress].some((text) => index.shown(text) !== text || redactor.text(text) !== text),
  );
  if (secret.length)
    return refusedDraft(obstaclesFor(context, secret, 'Its key holds a secret, which no patch or command may show.'));
  if (!isAtLeast(root.engineVersion, 7)) return byCommand(context, orphans);

  const isTofu = usesOpenTofu(context);
  const own = root.modules.flatMap(({ prefix, folder }) => (folder ? [{ prefix, folder: join(top, folder) }] : []));
  const { removed, moves } = await refactoringsIn(own, isTofu);
  const destroying = removed.filter(({ forgets }) => !forgets);
  const finder = new Targets(context, orphans, destroying);
  const found = orphans.map((orphan) => finder.of(orphan));
  const stuck = orphans.filter((_, position) => !found[position]);
  if (stuck.length) return refusedDraft(obstaclesFor(context, stuck, SHARES_ADDRESS));

  const sharing = sharersOfRoot(context);
  if (sharing.length) {
    const why = `This root is also the code of ${listSome(sharing)}, where a block would forget the same address. If that is wanted, write it on a branch of your own.`;
    const alone = (orphan: ResourceChange): string =>
      stateRmTakesMore(orphan, orphans, plan) ? '' : ` For this state alone: ${stateRmCommand(context, orphan)}`;
    return refusedDraft(orphans.flatMap((orphan) => obstaclesFor(context, [orphan], why + alone(orphan))));
  }

  const targets = found.filter((target) => target !== undefined);
  const takesLifecycle = !isTofu || isAtLeast(root.engineVersion, 10);
  const code = await moduleText(join(top, environment.directory));
  const blocks = forgettingBlocks(targets, { plan, moves, code, takesLifecycle });
  const replaced = unique(targets.flatMap(({ replaces }) => replaces));
  const notes = [
    ...replaced.map(
      ({ from, fileName }) => `It replaces the removed block in ${fileName} that destroys ${formatAddress(from)}.`,
    ),
    ...(targets.some(({ kind }) => kind === 'instance')
      ? ['A removed block cannot name one instance, so the plan shows those under a name that starts with disowned_.']
      : []),
    ...(takesLifecycle
      ? []
      : [
          `Apply it with OpenTofu: ${root.engineVersion} takes no lifecycle block here, and without one Terraform destroys.`,
        ]),
  ];
  return { files: await filesWith(context, blocks, replaced), obstacles: [], notes };
}

import { basename } from 'node:path';
import { exactly, parseAddress, selects, type Step } from '../../../../domain/plan/addresses.js';
import { blocksOf, type Block } from '../../../../infra/hcl/syntax.js';
import { addressText, filesMentioning } from './module-files.js';

/** A `removed` block. `from` is a selector that starts at the root, as both ends of a `Move` are. */
export interface Removed {
  from: Step[];
  forgets: boolean;
  /** The address prefix of the module that holds the block. */
  prefix: string;
  fileName: string;
  block: Block;
}

export interface Move {
  from: Step[];
  to: Step[];
}

export interface Refactorings {
  removed: Removed[];
  moves: Move[];
}

export function addressIn(block: Block, argument: string): Step[] {
  return parseAddress(addressText(block, argument) ?? '');
}

/** A `moved` block moves every instance only if neither `from` nor `to` has an instance key. */
function moveOf(block: Block, module: Step[]): Move {
  const from = addressIn(block, 'from');
  const to = addressIn(block, 'to');
  const isWhole = !from.at(-1)?.key && !to.at(-1)?.key;
  const selector = (steps: Step[]): Step[] =>
    isWhole ? [...module, ...exactly(steps.slice(0, -1)), ...steps.slice(-1)] : [...module, ...exactly(steps)];
  return { from: selector(from), to: selector(to) };
}

/** With no lifecycle block, Terraform destroys what is removed and OpenTofu forgets it. */
export async function refactoringsIn(
  modules: { prefix: string; folder: string }[],
  forgetsByDefault: boolean,
): Promise<Refactorings> {
  const found: Refactorings = { removed: [], moves: [] };
  for (const { prefix, folder } of modules) {
    for (const file of await filesMentioning(folder, 'removed', 'moved')) {
      const named = (type: string): Block[] => blocksOf(file, type).filter((block) => addressIn(block, 'from').length);
      found.moves.push(...named('moved').map((block) => moveOf(block, parseAddress(prefix))));
      for (const block of named('removed')) {
        const destroy = blocksOf(block, 'lifecycle')[0]?.attributes.get('destroy')?.text;
        const forgets = destroy === undefined ? forgetsByDefault : destroy === 'false';
        const from = [...parseAddress(prefix), ...addressIn(block, 'from')];
        found.removed.push({ from, forgets, prefix, fileName: basename(file.source.path), block });
      }
    }
  }
  return found;
}

const holdsAllOf = (selector: Step[], other: Step[]): boolean =>
  selects(selector, other) && selector.every(({ key }, index) => !key || other[index]?.key);

/** The selectors of what the code forgets: each object's last address, and every address that it was moved from. */
export function forgottenIn({ removed, moves }: Refactorings): Step[][] {
  const forgotten = removed.filter(({ forgets }) => forgets).map(({ from }) => from);
  const waiting = new Set(moves);
  // The loop also visits what it appends, and so follows a chain of moves.
  for (const selector of forgotten) {
    for (const move of [...waiting].filter(({ to }) => holdsAllOf(selector, to))) {
      waiting.delete(move);
      forgotten.push(move.from);
    }
  }
  return forgotten;
}

import { groupBy, unique } from '../../../../../domain/lists.js';
import { exactly, formatAddress, parseAddress, selects, type Step } from '../../../../../domain/plan/addresses.js';
import type { Plan, ResourceChange } from '../../../../../domain/plan/plan.js';
import { shellQuote } from '../../../../../domain/text.js';
import type { Move } from '../../code/refactorings.js';
import { terraformSettings } from '../../settings.js';
import { commandStart, type FixContext } from '../context.js';
import type { Target } from './targets.js';

export interface ForgetContext {
  plan: Plan;
  moves: Move[];
  /** The root module's own text. */
  code: string;
  takesLifecycle: boolean;
}

/** With no key at either end, a move would take every instance along. */
const KEY_FOR_NONE = '["single"]';

const withKey = (steps: Step[], key: string): Step[] =>
  steps.map((step, index) => (index === steps.length - 1 ? { ...step, key } : step));

const movedBlock = (from: string, to: string): string => `moved {\n  from = ${from}\n  to   = ${to}\n}\n`;

function removedBlock(from: string, takesLifecycle: boolean): string {
  return takesLifecycle
    ? `removed {\n  from = ${from}\n\n  lifecycle {\n    destroy = false\n  }\n}\n`
    : `# OpenTofu forgets this. Terraform would destroy it.\nremoved {\n  from = ${from}\n}\n`;
}

/**
 * An engine moves `x[0]` to `x`, or back, by itself only while no `moved` block names `x`. So that move is spelt out.
 */
function impliedMove(block: Step[], { plan, moves }: ForgetContext): string[] {
  const ends = [block, withKey(block, '[0]')];
  return [ends, [...ends].reverse()].flatMap(([from = [], to = []]) => {
    const isMade = plan.resources.some(
      ({ address, previousAddress = '' }) =>
        previousAddress &&
        selects(exactly(from), parseAddress(previousAddress)) &&
        selects(exactly(to), parseAddress(address)),
    );
    const isWritten = moves.some((move) => selects(move.from, from));
    return isMade && !isWritten ? movedBlock(formatAddress(from), formatAddress(to)) : [];
  });
}

/** `removed` takes no instance key, so the instances of a block are first moved to a name that nothing declares. */
export function forgettingBlocks(targets: Target[], context: ForgetContext): string[] {
  const { plan, code, takesLifecycle } = context;
  const used = [code, ...plan.resources.map(({ address }) => address)].join('\n');
  const taken = new Set(used.match(/disowned_[\p{ID_Continue}-]+/gu));
  const freeName = (name: string): string => {
    let free = `disowned_${name}`;
    for (let number = 2; taken.has(free); number++) free = `disowned_${name}_${number}`;
    taken.add(free);
    return free;
  };

  const byBlock = groupBy(targets, ({ kind, steps }) => `${kind} ${formatAddress(withKey(steps, ''))}`);
  return [...byBlock.values()].flatMap((group) => {
    const [first] = group;
    const last = first?.steps.at(-1);
    if (!first || !last) return [];
    if (first.kind === 'whole') return removedBlock(formatAddress(first.steps), takesLifecycle);
    const aside = `${last.kind}.${freeName(last.name)}`;
    const moved = group.map(({ steps }) =>
      movedBlock(formatAddress(steps), aside + (steps.at(-1)?.key || KEY_FOR_NONE)),
    );
    const implied = impliedMove(withKey(first.steps, ''), context);
    return [...implied, ...unique(moved), removedBlock(aside, takesLifecycle)];
  });
}

/** A move that is only planned is not in the state yet. */
const storedAt = ({ address, previousAddress }: ResourceChange): string => previousAddress ?? address;

/** The command is to be run at the top of the repository. */
export function stateRmCommand(context: FixContext, orphan: ResourceChange): string {
  const { environment } = context;
  const { env } = environment;
  const { workspace } = terraformSettings.read(environment);
  const inWorkspace = `TF_WORKSPACE=${shellQuote(workspace ?? env.TF_WORKSPACE ?? 'default')}`;
  const words = [...commandStart(context), 'state', 'rm', storedAt(orphan)];
  return [inWorkspace, ...words.map(shellQuote)].join(' ');
}

/** Whether `state rm` would also forget something else. It reads an address with no key as every instance. */
export function stateRmTakesMore(orphan: ResourceChange, orphans: ResourceChange[], plan: Plan): boolean {
  const selector = parseAddress(storedAt(orphan));
  return plan.resources.some(
    (other) =>
      other.before !== null &&
      storedAt(other).startsWith(storedAt(orphan)) &&
      selects(selector, parseAddress(storedAt(other))) &&
      !orphans.includes(other),
  );
}

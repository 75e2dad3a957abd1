import type { TypeName, Values } from './world/types.js';
import type { Block, Reference } from './world/world.js';

export const PATHS = ['update-code', 'revert-live', 'apply-code', 'noise', 'adopt', 'disown'] as const;

export type Path = (typeof PATHS)[number];

export type HandStep =
  | { do: 'edit'; name: string; path: string; value: string | null }
  | { do: 'put back'; name: string }
  | { do: 'delete'; name: string };

export type MergeStep =
  | { do: 'add'; name: string; type: TypeName; values: Values; reference?: Reference; layout?: Block['layout'] }
  | { do: 'set'; name: string; path: string; value: string | null }
  | { do: 'ignore'; name: string; paths: string[]; isJustified?: boolean }
  | { do: 'take live' | 'drop' | 'remove' | 'restore' | 'move'; name: string };

export type EngineStep = { do: 'apply'; replace?: string } | { do: 'state rm'; name: string } | { do: 'lose state' };

export interface Approve {
  do: 'approve';
  name: string;
  path: Path;
  by: string;
}

export type Decision =
  | Approve
  | { do: 'approve together'; approvals: Approve[]; by: string }
  | { do: 'second' | 'reject'; name: string; by: string }
  | { do: 'note' };

/** A step that makes no sense where it stands does nothing, so any steps can be left out of a sequence. */
export type Step = HandStep | MergeStep | EngineStep | Decision | { do: 'check' } | { do: 'wait' };

export interface Sequence {
  seed: number;
  /** Everybody does what was decided, and nothing else. */
  isHonest: boolean;
  /** Harmless merged code opens no case for two hours. */
  hasGrace: boolean;
  steps: Step[];
}

function assignment(path: string, value: string | null): string {
  const [name = '', key = ''] = path.split('.');
  if (name === 'ports') return `port ${key} ${value === null ? 'closed' : 'open'}`;
  return value === null ? `no ${path}` : `${path} = "${value}"`;
}

export function describeStep(step: Step): string {
  switch (step.do) {
    case 'edit':
      return `By hand: ${step.name} gets ${assignment(step.path, step.value)}`;
    case 'put back':
      return `By hand: ${step.name} gets the code's values`;
    case 'delete':
      return `By hand: ${step.name} is deleted`;
    case 'add': {
      const { type, name, values, reference: reads, layout } = step;
      const settings = Object.entries(values).map(([path, value]) => assignment(path, value));
      if (reads) settings.push(`${reads.argument} = ${reads.source}.${reads.attribute}`);
      if (layout === 'for_each') settings.unshift('for_each');
      return `Merge: a new ${type}.${name}${layout === 'module' ? ' in a downloaded module' : ''} with ${settings.join(', ')}`;
    }
    case 'set':
      return `Merge: ${step.name} gets ${assignment(step.path, step.value)}`;
    case 'ignore':
      return `Merge: ${step.name} gets ignore_changes = [${step.paths.join(', ')}]${step.isJustified ? ', with a reason and an expiry' : ''}`;
    case 'take live':
      return `Merge: the code of ${step.name} follows what is live`;
    case 'drop':
      return `Merge: ${step.name} leaves the code`;
    case 'remove':
      return `Merge: a removed block for ${step.name}, with destroy = false`;
    case 'restore':
      return `Merge: ${step.name} is declared again`;
    case 'move':
      return `Merge: ${step.name} gets a new address and a moved block`;
    case 'apply':
      return `terraform apply${step.replace ? ` -replace=${step.replace}` : ''}`;
    case 'state rm':
      return `terraform state rm ${step.name}`;
    case 'lose state':
      return 'The state is lost';
    case 'approve':
      return `${step.by} approves ${step.path} for the case of ${step.name}`;
    case 'approve together':
      return `In one message: ${step.approvals.map(describeStep).join('; ')}`;
    case 'second':
      return `${step.by} names the destroys in the case of ${step.name}`;
    case 'reject':
      return `${step.by} rejects the case of ${step.name}`;
    case 'note':
      return 'Each case that waits for a note gets one';
    case 'check':
      return 'Check';
    case 'wait':
      return 'Three hours pass';
  }
}

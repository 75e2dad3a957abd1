import type { Action, Cause } from '../findings/finding.js';
import { mute, type Muted } from '../noise/mute.js';
import { markedPaths } from '../secrets/masks.js';
import { compare, withoutComputedOnly, type CompareContext, type Comparison } from './compare.js';
import { combineCauses } from './differences.js';
import { TRIGGERS, type ResourceChange } from './plan.js';

export interface Classification {
  action: Action;
  cause: Cause;
  note?: string;
  comparison?: Comparison;
}

const ORPHAN_NOTES: Record<string, string> = {
  delete_because_no_resource_config: 'its block is no longer in the code',
  delete_because_no_module: 'its module is no longer in the code',
  delete_because_count_index: 'its index is past the count in the code',
  delete_because_each_key: 'its key is no longer in for_each',
  delete_because_wrong_repetition: 'the code changed between count, for_each and a single instance',
  delete_because_no_move_target: 'it was moved to an address that is not in the code',
  delete_because_enabled_false: 'the code disables it',
};

const REPLACE_NOTES: Record<string, string> = {
  replace_because_tainted: 'it is tainted in the state, by a failed apply or by hand',
  replace_by_request: 'the plan was asked to replace it',
};

function stateOnly(change: ResourceChange): Classification | null {
  if (change.importing) return { action: 'import', cause: 'state-only' };
  return change.previousAddress ? { action: 'move', cause: 'state-only' } : null;
}

function withNoAttribute(change: ResourceChange, comparison: Comparison, context: CompareContext): Classification {
  const action = change.action === 'update' ? 'update' : 'replace';
  if (change.reason === 'replace_by_triggers') {
    const sources = context.sources.ofUntraceable(change.address, TRIGGERS);
    return { action, cause: 'knock-on', note: 'replace_triggered_by', comparison: { ...comparison, sources } };
  }
  if (action === 'update' && markedPaths(change.beforeSensitive) !== markedPaths(change.afterSensitive)) {
    return { action, cause: 'state-only', note: 'only its sensitivity changes', comparison };
  }
  const note = REPLACE_NOTES[change.reason ?? ''] ?? 'the plan does not show which value differs';
  return { action, cause: 'undetermined', note, comparison };
}

function edited(change: ResourceChange, comparison: Comparison, context: CompareContext): Classification | null {
  const { attributes, follows, equivalent } = comparison;
  if (attributes.length === 0) {
    const rewritesOnly = change.action === 'update' && follows.length === 0 && equivalent.length > 0;
    return rewritesOnly ? stateOnly(change) : withNoAttribute(change, comparison, context);
  }
  return {
    action: change.action === 'update' ? 'update' : 'replace',
    cause: combineCauses(attributes.map(({ cause }) => cause)),
    note:
      change.action === 'replace-and-forget'
        ? 'the old object is forgotten, not destroyed'
        : change.importing
          ? 'it is imported, then changed'
          : REPLACE_NOTES[change.reason ?? ''],
    comparison,
  };
}

function deleted({ address, deposed, reason }: ResourceChange, { sources }: CompareContext): Classification {
  if (deposed) return { action: 'delete', cause: 'undetermined', note: 'an apply that replaced it did not finish' };
  if (reason === undefined && sources.isStillDeclared(address)) {
    return {
      action: 'delete',
      cause: 'undetermined',
      note: 'it is still in the code, so this looks like a -destroy plan',
    };
  }
  return { action: 'delete', cause: 'orphaned', note: ORPHAN_NOTES[reason ?? ''] };
}

/** What the plan does to one managed resource, and why; no `result` where it changes nothing of meaning. */
export function classify(
  change: ResourceChange,
  drift: ResourceChange | undefined,
  context: CompareContext,
): { result: Classification | null; equivalent: Comparison['equivalent']; muted?: Muted['suppressed'] } {
  const only = (result: Classification | null): ReturnType<typeof classify> => ({ result, equivalent: [] });
  switch (change.action) {
    case 'no-op':
    case 'read':
      return only(stateOnly(change));
    case 'forget':
      return only({ action: 'forget', cause: 'state-only' });
    case 'delete':
      return only(deleted(change, context));
    case 'create':
      if (drift?.action === 'delete') return only({ action: 'create', cause: 'live-delete' });
      return only(
        context.codeUnchanged
          ? { action: 'create', cause: 'live-delete', note: 'the code has not changed, and the state has lost it too' }
          : { action: 'create', cause: 'unapplied-code' },
      );
    default: {
      const { comparison, suppressed: muted } = mute(
        change,
        compare(change, drift, context),
        context.muter,
        context.rules,
      );
      const { equivalent } = comparison;
      const isAllNoise =
        muted.length > 0 && comparison.attributes.length === 0 && change.reason !== 'replace_because_tainted';
      const result = isAllNoise ? stateOnly(change) : edited(change, withoutComputedOnly(comparison, change), context);
      return { result, equivalent, muted };
    }
  }
}

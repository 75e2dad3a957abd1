import type { Effect } from './proof.js';

export const AFTER_MERGE: Record<Effect, string> = {
  'update-code': 'driftwarden notices the merge and plans the default branch. Nothing has to be applied.',
  adopt: 'driftwarden notices the merge and plans the default branch. Until then, an apply destroys the orphans.',
  import: 'After the merge, plans exit 2 until somebody applies the import. That is waiting, not failing.',
  disown:
    'Until the merge, an apply destroys the orphans. After it, plans exit 2 until somebody applies the forget. That is waiting, not failing.',
  noise:
    'After the merge a what-if is clean. A plan is clean too but still exits 2, so its reconcile ends with "accept". An apply still undoes a muted difference.',
};

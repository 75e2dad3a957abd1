import type { Draft } from '../../../../domain/fixes/draft.js';
import type { Effect } from '../../../../domain/fixes/proof.js';
import type { FixTerms } from '../../../../ports/fix-context.js';
import { draftAdopt } from './adopt/index.js';
import type { FixContext } from './context.js';
import { draftDisown } from './disown/index.js';
import { draftImport } from './import/index.js';
import { draftNoise } from './noise.js';
import { draftUpdate } from './update-code/index.js';

/** The writer of each approval path that changes the code. `adopt --into` uses `disown`, as it lets the orphans go. */
export const WRITERS: Record<Effect, (context: FixContext, terms: FixTerms) => Promise<Draft>> = {
  'update-code': draftUpdate,
  import: (context, { targets }) => draftImport(context, targets),
  adopt: draftAdopt,
  disown: draftDisown,
  noise: draftNoise,
};

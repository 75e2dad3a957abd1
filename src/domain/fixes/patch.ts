import type { Redactor } from '../secrets/redactor.js';

const CONTEXT_LINES = [3, 1, 0];

export const SECRET_IN_PATCH = {
  obstacle: 'the change would hold a secret, and no patch may; make it on a branch of your own',
  note: 'The change holds a secret, so no patch of it is kept.',
};

/** The positions of the patches that hold no secret. */
export function safePositions(patches: string[], redactor: Redactor): number[] {
  return patches.flatMap((patch, position) =>
    redactor.text(patch) === patch && !quotesShortSecret(patch, redactor) ? position : [],
  );
}

export function patchAt(patches: string[], position = -1): { patch: string; isBare?: true } | undefined {
  const patch = patches[position];
  if (patch === undefined) return undefined;
  return CONTEXT_LINES[position] === 0 ? { patch, isBare: true } : { patch };
}

/**
 * The patch with the most context that holds no secret, since a context line may hold a password. Undefined if the
 * changed lines themselves hold a secret.
 */
export function withoutSecrets(patches: string[], redactor: Redactor): { patch: string; isBare?: true } | undefined {
  return patchAt(patches, safePositions(patches, redactor)[0]);
}

/** A secret that is too short to be searched for inside a text is still recognised as a whole quoted string. */
function quotesShortSecret(patch: string, redactor: Redactor): boolean {
  return [...patch.matchAll(/"([^"\n]{1,3})"/g)].some(([, text = '']) => redactor.text(text) !== text);
}

/** The same change with less and less context. */
export async function patchesOf(diff: (context: number) => Promise<string>): Promise<string[]> {
  const patches = [];
  for (const context of CONTEXT_LINES) patches.push(await diff(context));
  return patches;
}

/**
 * `stopped`: it wrote no patch, and says why. `refused`: it wrote one, which the product would not offer.
 * `spills`: it wrote one that changes the plan of another environment.
 */
export interface Verdict {
  outcome: 'proven' | 'stopped' | 'refused' | 'spills';
  why?: string;
}

/** What came of one hand edit. */
export interface Result extends Verdict {
  /** The row of the report that counts it. */
  group: string;
  title: string;
  /** Whether another environment is deployed from some of the same code. */
  isShared: boolean;
}

export type Tally = Record<'edits' | Verdict['outcome'] | 'percent', number>;

export function tally(results: Result[]): Tally {
  const count = (wanted: Verdict['outcome']): number => results.filter(({ outcome }) => outcome === wanted).length;
  return {
    edits: results.length,
    proven: count('proven'),
    stopped: count('stopped'),
    refused: count('refused'),
    spills: count('spills'),
    percent: Math.floor((100 * count('proven')) / results.length),
  };
}

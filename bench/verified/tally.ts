import type { Result } from './play.js';
import type { Sequence } from './steps.js';

/**
 * The share of honest reconciles that must be verified. Not all can be: an object that cannot be looked for may need a
 * note.
 */
const LEAST_VERIFIED = 0.8;

type Seeds = Record<string, number[]>;

const count = (groups: Seeds, ...names: string[]): number =>
  (names.length ? names : Object.keys(groups)).reduce((sum, name) => sum + (groups[name]?.length ?? 0), 0);

/** What came of a deck of sequences. Each list holds seeds. */
export class Tally {
  checks = 0;
  /** By outcome. */
  readonly honest: Seeds = {};
  readonly others: Seeds = {};
  readonly honestWithNote: number[] = [];
  readonly withSharedFix: number[] = [];
  /** The sequences in which the oracle objected to `verified`, whatever the product said. */
  readonly objected: number[] = [];
  /** By kind. */
  readonly falsehoods: Seeds = {};
  readonly problems: string[] = [];

  add({ seed, isHonest }: Sequence, result: Result): void {
    this.checks += result.checks;
    ((isHonest ? this.honest : this.others)[result.outcome] ??= []).push(seed);
    if (isHonest && result.neededNote) this.honestWithNote.push(seed);
    if (result.sharedFix) this.withSharedFix.push(seed);
    if (result.isObjected) this.objected.push(seed);
    for (const kind of new Set(result.falsehoods.map((falsehood) => falsehood.kind)))
      (this.falsehoods[kind] ??= []).push(seed);
    const wronged = isHonest && result.isObjected ? ['The oracle objects to an honest sequence.'] : [];
    this.problems.push(...[...result.problems, ...wronged].map((problem) => `Seed ${seed}: ${problem}`));
  }

  /** How many sequences gave a false result whose kind starts with this word. */
  falselySaid(word: 'verified' | 'clean'): number {
    return new Set(Object.entries(this.falsehoods).flatMap(([kind, seeds]) => (kind.startsWith(word) ? seeds : [])))
      .size;
  }

  get honestWithCase(): number {
    return count(this.honest) - count(this.honest, 'no case');
  }

  /** Each target that the deck missed. */
  get misses(): string[] {
    const verified = count(this.honest, 'verified');
    const isTooFew = verified < LEAST_VERIFIED * this.honestWithCase;
    return [
      ...Object.entries(this.falsehoods).map(
        ([kind, seeds]) => `${kind}: ${seeds.length}, first with seed ${seeds[0] ?? ''}`,
      ),
      ...(isTooFew ? [`only ${verified} of ${this.honestWithCase} honest reconciles are verified`] : []),
      ...this.problems,
    ];
  }
}

const MOST_PROBLEMS = 10;

function outcomesIn(groups: Record<string, number[]>): string {
  const sorted = Object.entries(groups).sort(([, a], [, b]) => b.length - a.length);
  const total = sorted.reduce((sum, [, seeds]) => sum + seeds.length, 0);
  return `${total}: ${sorted.map(([outcome, seeds]) => `${seeds.length} ${outcome}`).join(', ')}`;
}

export function describeTally(tally: Tally): string {
  const { honest, others, honestWithNote, objected, problems } = tally;
  const examples = Object.entries(honest).filter(([outcome]) => !['verified', 'no case'].includes(outcome));
  return [
    `Honest sequences, ${outcomesIn(honest)}`,
    ...examples.map(([outcome, seeds]) => `  ${outcome}: seeds ${seeds.slice(0, 8).join(', ')}`),
    `Honest sequences that needed a note: ${honestWithNote.length} of the ${tally.honestWithCase} with a case`,
    `Other sequences, ${outcomesIn(others)}`,
    `Sequences in which cases shared a fix: ${tally.withSharedFix.length}`,
    `Sequences in which verified would have been false: ${objected.length}`,
    `False verified: ${tally.falselySaid('verified')}`,
    `False clean: ${tally.falselySaid('clean')}`,
    `Broken checks and disagreements with the model: ${problems.length}`,
    ...problems.slice(0, MOST_PROBLEMS).map((problem) => `  ${problem}`),
  ].join('\n');
}

/** Lists the steps. With `said`, it adds what the product said after each step. */
export function describeResult({ transcript, falsehoods, problems }: Result, detail: 'steps' | 'said'): string {
  return [
    ...transcript.flatMap(({ step, said }, at) => [
      `${String(at + 1).padStart(4)}. ${step}`,
      ...(detail === 'said' ? said.map((line) => `        ${line}`) : []),
    ]),
    ...falsehoods.map(({ kind, address }) => `  False: ${kind}${address ? `: ${address}` : ''}`),
    ...problems.map((problem) => `  ${problem}`),
  ].join('\n');
}

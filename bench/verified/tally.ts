import type { Result } from './play.js';
import type { Sequence } from './steps.js';

/** The share of honest reconciles. Where nothing can be asked about an object, one may need a note. */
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
  /** Those in which the oracle had something against `verified`, whatever the product said. */
  readonly objected: number[] = [];
  /** By kind. */
  readonly falsehoods: Seeds = {};
  readonly problems: string[] = [];

  add({ seed, isHonest }: Sequence, result: Result): void {
    this.checks += result.checks;
    ((isHonest ? this.honest : this.others)[result.outcome] ??= []).push(seed);
    if (isHonest && result.neededNote) this.honestWithNote.push(seed);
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

  /** Each target that it misses. */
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

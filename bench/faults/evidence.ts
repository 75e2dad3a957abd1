import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StateCall } from '../../sandbox/state-backend.js';

/** One that Temporal confirmed. */
export interface Decision {
  actor: string;
  answer: 'taken' | 'accepted' | 'refused';
}

export interface Drift {
  address: string;
  from: number;
  /** What was really done about it. */
  cure?: { by: 'update-code' | 'revert-live'; at: number };
  isSettled?: true;
}

/** What the product wrote down of one environment. */
export interface Claims {
  journal: { number: number; at: string; type: string; text: string; actor?: string; case?: string }[];
  checks: { verdict: string; check: { id: string; startedAt: string; finishedAt: string; exitCode: number | null } }[];
  reconciles: {
    outcome: string;
    checkId: string;
    cases: { kind: string; addresses: string[]; approval: { path: string } | null }[];
  }[];
}

/** What happened to one environment, as the people and the services saw it, beside what the product says. */
export interface Evidence extends Claims {
  name: string;
  decisions: Decision[];
  drifts: Drift[];
  repointed: number[];
  /** Of its own state, of the probe that its plans read, and of the empty one that it may be pointed at. */
  stateCalls: StateCall[];
  issues: number[];
  pulls: { number: number; head: string; state: string }[];
}

/** From the files, with none of the product's code. */
export function claimsIn(store: string, environment: string): Claims {
  const folder = join(store, 'environments', environment);
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const read = <T>(pattern: RegExp): T[] =>
    names.filter((name) => pattern.test(name)).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')) as T);
  const entries = read<{ entries: Claims['journal'] }>(/journal\/\d+\.json$/).flatMap((batch) => batch.entries);
  return {
    journal: [...new Map(entries.map((entry) => [entry.number, entry])).values()].sort((a, b) => a.number - b.number),
    checks: read(/^checks\/.*\/report\.json$/),
    reconciles: read(/^reconciles\/.*\/record\.json$/),
  };
}

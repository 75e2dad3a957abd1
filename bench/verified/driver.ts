import { rmSync, writeFileSync } from 'node:fs';
import type { Dependencies } from '../../src/services/dependencies.js';
import type { Sequence, Step } from './steps.js';
import type { World } from './world/world.js';

/** An engine, modelled or real, and the folders in which it works. */
export interface Driver {
  /** Clears away the last sequence, and gives what this one's checks run with. */
  begin(sequence: Sequence): Promise<Rig>;
  /** Carries out what a step has changed in the world. Gives each way in which the engine did something else. */
  carryOut(step: Step, before: World, after: World): Promise<string[]>;
  close(): Promise<void>;
}

export interface Rig extends Pick<Dependencies, 'openSession' | 'parentEnv'> {
  /** Where the product's configuration would be. */
  home: string;
  /** Where the world's local files go. */
  files: string;
  checkOut?: (world: World, folder: string) => Promise<void>;
}

/** Writes and removes the local files in which two worlds differ. */
export function changeFiles(before: World['live'], after: World['live']): void {
  for (const [path, { type }] of before) if (type === 'local_file' && !after.has(path)) rmSync(path, { force: true });
  for (const [path, object] of after)
    if (object.type === 'local_file' && before.get(path) !== object) writeFileSync(path, object.values.content ?? '');
}

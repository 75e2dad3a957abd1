import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { changeFiles, type Driver } from '../driver.js';
import { worldOnStage } from '../stage.js';
import type { World } from '../world/world.js';
import { ModelledSession } from './session.js';

/** Only local files are real, since the product may look for one. */
export function modelledDriver(folder: string): Driver {
  const files = join(folder, 'files');
  mkdirSync(files, { recursive: true });
  let onDisk: World['live'] = new Map();
  const keep = (live: World['live']): void => {
    if (live !== onDisk) changeFiles(onDisk, live);
    onDisk = live;
  };
  return {
    begin() {
      keep(new Map());
      return Promise.resolve({
        home: folder,
        files,
        parentEnv: {},
        openSession: () => Promise.resolve(new ModelledSession(worldOnStage())),
      });
    },
    carryOut(_step, _before, after) {
      keep(after.live);
      return Promise.resolve([]);
    },
    close: () => Promise.resolve(),
  };
}

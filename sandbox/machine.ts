import { mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { binFolder, providerMirrorConfig } from './tools.js';

/** A scratch folder, and an environment with none of the user's own credentials, profiles or settings in it. */
export interface Machine {
  folder: string;
  env: Record<string, string>;
}

export function createMachine(): Machine {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
  const cliConfig = join(folder, 'providers.tfrc');
  writeFileSync(cliConfig, providerMirrorConfig());
  const tools = (['temporal', 'terraform', 'tofu'] as const).map(binFolder);
  return {
    folder,
    env: {
      PATH: [...tools, process.env.PATH].join(delimiter),
      HOME: folder,
      TF_CLI_CONFIG_FILE: cliConfig,
      CHECKPOINT_DISABLE: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      ARM_USE_MSI: 'false',
      ARM_USE_CLI: 'false',
    },
  };
}

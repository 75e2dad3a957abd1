import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { shellCommand, shellQuote } from '../src/domain/text.js';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { writeProviderMirror } from './provider-mirror.js';
import { binary, findOwnCopy, TOOLS } from './tools.js';

/** A scratch folder, and an environment with none of the user's own credentials, profiles or settings in it. */
export interface Machine {
  folder: string;
  env: Record<string, string>;
}

/** conda-forge's Bicep runs only in its activated prefix, and on a newer .NET than it was built for. */
function writeBicepLauncher(folder: string): string {
  const prefix = installFolder(TOOLS.bicep);
  const variables = {
    CONDA_PREFIX: prefix,
    DOTNET_ROOT: join(prefix, 'lib/dotnet'),
    DOTNET_ROLL_FORWARD: 'Major',
    DOTNET_CLI_TELEMETRY_OPTOUT: 'true',
    DOTNET_EnableDiagnostics: '0',
    // A compile is over before optimised code pays, and these take a third off its CPU time.
    DOTNET_TieredPGO: '0',
    DOTNET_TC_CallCountingDelayMs: '60000',
    DOTNET_EnableWriteXorExecute: '0',
    DOTNET_GCgen0size: '10000000',
    DOTNET_gcConcurrent: '0',
  };
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  writeFileSync(join(bin, 'bicep'), `#!/bin/sh\n${settings.join(' ')} exec ${shellCommand(binary('bicep'))} "$@"\n`, {
    mode: 0o755,
  });
  return bin;
}

/** Providers otherwise trace every call, for the engine to parse and drop. */
const QUIET_LOGS = { TF_LOG_SDK: 'off', TF_LOG_PROVIDER_AWS: 'off', TF_LOG_PROVIDER_AZURERM: 'off' };

export function withoutQuietLogs(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !(name in QUIET_LOGS)));
}

export function createMachine(): Machine {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
  const tools = (['temporal', 'terraform', 'tofu', 'terragrunt'] as const).map((name) =>
    join(installFolder(TOOLS[name]), 'bin'),
  );
  if (!findOwnCopy('bicep')) tools.push(writeBicepLauncher(folder));
  return {
    folder,
    env: {
      PATH: [...tools, process.env.PATH].join(delimiter),
      HOME: folder,
      TF_CLI_CONFIG_FILE: writeProviderMirror(folder),
      CHECKPOINT_DISABLE: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      ARM_USE_MSI: 'false',
      ARM_USE_CLI: 'false',
      // Estates here are small, and these take a third off the CPU time that engines, providers and Temporal use.
      GOGC: '400',
      GOMAXPROCS: '1',
      ...QUIET_LOGS,
      ...(process.env.SANDBOX_REPLAYS_SCHEMAS && { TF_DISABLE_PLUGIN_TLS: '1' }),
    },
  };
}

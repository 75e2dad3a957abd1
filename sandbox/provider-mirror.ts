import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { shellQuote } from '../src/domain/text.js';
import { packageFile } from '../src/infra/files/paths.js';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { TOOLS, versionOf } from './tools.js';

const PLATFORM = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;

type Provider = 'aws' | 'azurerm' | 'local';

const addressOf = (provider: Provider): string => `registry.terraform.io/hashicorp/${provider}`;
const pluginsOf = (provider: Provider): string => join(installFolder(TOOLS[`${provider}Provider`]), 'plugins');

export const schemaFolder = (provider: Provider): string =>
  join(installFolder(TOOLS[`${provider}Provider`]), 'schemas');

/** In the tests, the first start by each engine process gets recorded schemas. Those are served without TLS. */
function schemaReplay(provider: Provider): string {
  if (!process.env.SANDBOX_REPLAYS_SCHEMAS || !existsSync(schemaFolder(provider))) return '';
  const replay = [process.execPath, packageFile('sandbox/replay-schemas.js'), schemaFolder(provider)];
  const socket = `"$HOME/.${provider}-$PPID"`;
  return `[[ -z $PLUGIN_CLIENT_CERT && -w $HOME && ! -e ${socket} ]] && exec ${replay.map(shellQuote).join(' ')} ${socket}\n`;
}

/** An engine hashes each provider in every command, and AWS's has 1.3 GB. This has it hash a script that starts one. */
function withLauncher(provider: Provider, mirror: string): string {
  const version = versionOf(`${provider}Provider`);
  const program = join(addressOf(provider), version, PLATFORM, `terraform-provider-${provider}_v${version}`);
  // The registry's builds have a suffix, such as _x5.
  const start = `exec -a "$0" ${shellQuote(join(pluginsOf(provider), program))}* "$@"\n`;
  const script = `#!/usr/bin/env bash\n${schemaReplay(provider)}${start}`;
  mkdirSync(dirname(join(mirror, program)), { recursive: true });
  writeFileSync(join(mirror, program), script, { mode: 0o755 });
  return mirror;
}

/** Writes an engine's CLI configuration that installs providers from the sandbox's tools alone, and returns its path. */
export function writeProviderMirror(folder: string, packages: 'launchers' | 'real' = 'launchers'): string {
  const launchers = join(folder, 'provider-launchers');
  const mirrors = (['aws', 'azurerm', 'local'] as const).map((provider) => {
    const path = provider === 'local' || packages === 'real' ? pluginsOf(provider) : withLauncher(provider, launchers);
    return `  filesystem_mirror {\n    path    = ${JSON.stringify(path)}\n    include = ["${addressOf(provider)}"]\n  }\n`;
  });
  const file = join(folder, `${packages === 'real' ? 'real-' : ''}providers.tfrc`);
  writeFileSync(file, `provider_installation {\n${mirrors.join('')}}\n`);
  return file;
}

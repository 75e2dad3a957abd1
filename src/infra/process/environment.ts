import { matchesPattern } from '../../domain/globs.js';
import { proxyVariables } from '../http/proxy.js';
import type { Environment } from '../../ports/environment.js';

export type Variables = Record<string, string>;

/** How one cloud's tools are told who they are. */
export interface CloudVariables {
  /** The patterns of the variables that carry or select a credential. */
  credentials: string[];
  /** What stops its tools from finding one on the machine. */
  fallbacksOff: Variables;
  /** From an environment's settings. */
  of(environment: Environment, parent: NodeJS.ProcessEnv): Variables;
  /** Fills any file that `of` named and that driftwarden itself has to keep current. */
  keepFresh?(variables: Variables): Promise<void>;
}

const MACHINE = [
  'PATH',
  'HOME',
  'USER',
  'LOGNAME',
  'TMPDIR',
  'TZ',
  'LANG',
  'LC_*',
  'XDG_*',
  'ALL_PROXY',
  'all_proxy',
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_*',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GOGC',
  'GOMEMLIMIT',
  'GOMAXPROCS',
];

/** How git signs in, for the repository and for modules. Not `GIT_DIR` and its kin, which would redirect it. */
export const GIT_SETTINGS = ['SSH_AUTH_SOCK', 'GIT_SSH*', 'GIT_ASKPASS', 'GIT_SSL_*', 'GIT_CONFIG_*'];

export const ENGINE_SETTINGS = [...GIT_SETTINGS, 'TF_*', 'TOFU_*', 'TFENV_*', 'TENV_*', 'CHECKPOINT_DISABLE'];

/** `TF_CLI_ARGS` can turn a plan into a destroy plan, and `TF_LOG` writes secrets in clear. */
const NEVER = ['TF_CLI_ARGS*', 'TF_LOG*', 'TF_DATA_DIR', 'TEMPORAL_*', 'DRIFTWARDEN_*', 'NODE_OPTIONS'];

/** Each flag of Terragrunt is a variable too: one bootstraps a backend, one runs every unit, one exports telemetry. */
const TERRAGRUNT_FLAG = /^(?:TG_(?!FEATURE$)|TERRAGRUNT_)/i;

export function isNeverPassed(name: string): boolean {
  return TERRAGRUNT_FLAG.test(name) || NEVER.some((pattern) => matchesPattern(pattern, name.toUpperCase()));
}

/** A child's environment is built, not inherited: the machine's basics, the names that match `pass`, then `set`. */
export function childEnvironment(parent: NodeJS.ProcessEnv, pass: string[] = [], set: Variables = {}): Variables {
  const patterns = [...MACHINE, ...pass];
  const passed = Object.entries(parent).filter(([name]) => patterns.some((pattern) => matchesPattern(pattern, name)));
  const all = [...passed, ...Object.entries({ ...set, ...proxyVariables(parent, set) })].filter(
    ([name, value]) => value !== undefined && !isNeverPassed(name),
  );
  return Object.fromEntries(all) as Variables;
}

import { homedir } from 'node:os';
import { join } from 'node:path';
import { CheckFailure, messageOf } from '../../../../../domain/errors.js';
import { textOf } from '../../../../../domain/estate/tracked.js';
import { embeddedJson, field, type Json } from '../../../../../domain/json.js';
import { SECOND } from '../../../../../domain/time.js';
import { blocksOf, constantOf, entryValue, stringOf } from '../../../../../infra/hcl/syntax.js';
import { fetchWith, type Fetch } from '../../../../../infra/http/fetch.js';
import type { Variables } from '../../../../../infra/process/environment.js';
import { filesIn, readCode, readText } from '../../code/module-files.js';
import { cliConfigFiles } from '../engine-binary.js';
import type { HcpSettings } from './settings.js';

const TIMEOUT = 30 * SECOND;

/** The name under which a host lists its API, for each kind of backend. */
const SERVICES = { cloud: 'tfe.v2', remote: 'tfe.v2.1' };

/** What the engine's CLI configuration says about a host: its token, and the API's address in place of discovery. */
async function configuredFor({ hostname, type }: HcpSettings, env: Variables): Promise<{ token: string; api: string }> {
  const home = env.HOME ?? homedir();
  const folders = [join(home, '.terraform.d'), join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'opentofu')];
  // `login` saves tokens in these folders, which the engine reads only if no other configuration is named.
  const saved = (env.TF_CLI_CONFIG_FILE ? [] : folders).map((folder) =>
    filesIn(folder, /\.tfrc(?:\.json)?$/).catch(() => []),
  );
  let token = '';
  let api = '';
  for (const file of [...cliConfigFiles(env), ...(await Promise.all(saved)).flat()]) {
    const json = embeddedJson(await readText(file));
    const body = await readCode(file);
    const [credentials, host] = ['credentials', 'host'].map((kind) =>
      blocksOf(body, kind).findLast(({ labels }) => labels.join().toLowerCase() === hostname),
    );
    const written = constantOf(entryValue(host?.attributes.get('services')?.value, SERVICES[type]));
    const inJson = (kind: string): Json | undefined => field(field(json, kind), hostname);
    token = (credentials && stringOf(credentials, 'token')) ?? (textOf(inJson('credentials'), 'token') || token);
    api = typeof written === 'string' ? written : textOf(field(inJson('host'), 'services'), SERVICES[type]) || api;
  }
  return { token, api };
}

/** In the name of a `TF_TOKEN_` variable, `_` stands for a dot and `__` for a hyphen. */
export function tokenInEnvironment(hostname: string, env: Variables): string | undefined {
  const hostOf = (name: string): string =>
    name.slice('TF_TOKEN_'.length).replaceAll('__', '-').replaceAll('_', '.').toLowerCase();
  return Object.entries(env).find(([name]) => name.startsWith('TF_TOKEN_') && hostOf(name) === hostname)?.[1];
}

/** Reads from the API of HCP Terraform or Terraform Enterprise, at the address and with the token that the engine uses. */
export class HcpApi {
  private base: URL | undefined;

  private constructor(
    private readonly settings: HcpSettings,
    readonly token: string,
    private readonly configuredApi: string,
    private readonly fetch: Fetch,
    private readonly signal: AbortSignal | undefined,
  ) {}

  static async open(settings: HcpSettings, env: Variables, signal?: AbortSignal): Promise<HcpApi> {
    const { hostname } = settings;
    if (!/^[\w.-]+(?::\d+)?$/.test(hostname))
      throw new CheckFailure('configuration', 'The backend\'s "hostname" must be a host, with no scheme or path.');
    const configured = await configuredFor(settings, env);
    const token = (settings.token || tokenInEnvironment(hostname, env) || configured.token).trim();
    if (!/^[!-~]+$/.test(token)) {
      const variable = `TF_TOKEN_${hostname.replaceAll('-', '__').replaceAll('.', '_')}`;
      const fix = `Set ${variable} for the worker, or a credentials block in the engine's CLI configuration.`;
      throw new CheckFailure('configuration', `There is no API token for ${hostname}. ${fix}`);
    }
    return new HcpApi(settings, token, configured.api, fetchWith(env), signal);
  }

  /** Undefined for 404, which is also the answer for whatever the token may not see. */
  async get(path: string): Promise<Json | undefined> {
    this.base ??= await this.discover();
    return this.request(new URL(path, this.base), { authorization: `Bearer ${this.token}` });
  }

  private async discover(): Promise<URL> {
    const { hostname, type } = this.settings;
    const listing = new URL(`https://${hostname}/.well-known/terraform.json`);
    const api = this.configuredApi || textOf(await this.request(listing), SERVICES[type]);
    if (!api) throw new CheckFailure('init', `${hostname} does not offer the API of HCP Terraform.`);
    return new URL(api.replace(/\/?$/, '/'), listing);
  }

  private async request(url: URL, headers: Record<string, string> = {}): Promise<Json | undefined> {
    const { hostname } = this.settings;
    const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT), ...(this.signal ? [this.signal] : [])]);
    const { status, text } = await this.fetch(url, { headers, signal })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error: unknown) => {
        this.signal?.throwIfAborted();
        const why = messageOf((error as Error).cause ?? error);
        throw new CheckFailure('init', `${hostname} could not be reached: ${why}`, { transient: true });
      });
    if (status === 404) return undefined;
    if (status === 401) throw new CheckFailure('init', `${hostname} refused the API token. It may have expired.`);
    const json = status === 200 ? embeddedJson(text) : undefined;
    if (json !== undefined) return json;
    const said = status === 200 ? 'something that is not JSON' : status;
    const transient = status === 429 || status >= 500;
    throw new CheckFailure('init', `${hostname} answered ${url.pathname} with ${said}.`, { transient });
  }
}

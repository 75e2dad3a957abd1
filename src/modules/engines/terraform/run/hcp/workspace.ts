import { CheckFailure } from '../../../../../domain/errors.js';
import { textOf } from '../../../../../domain/estate/tracked.js';
import { field, type Json } from '../../../../../domain/json.js';
import { listSome } from '../../../../../domain/text.js';
import type { Variables } from '../../../../../infra/process/environment.js';
import { HcpApi } from './api.js';
import { readHcpSettings, type HcpSettings, type InitRequest } from './settings.js';

/** The workspace's name on the server, given the one that the environment selects. */
function remoteName({ type, name, prefix, organization }: HcpSettings, selected: string): string {
  const refuse = (problem: string): never => {
    throw new CheckFailure('configuration', problem);
  };
  const block = type === 'cloud' ? 'cloud block' : 'remote backend';
  if (!organization) {
    const where = type === 'cloud' ? 'TF_CLOUD_ORGANIZATION in "env"' : 'it in "backendConfig" or "backendConfigFiles"';
    refuse(`The ${block} names no organization. Set ${where}.`);
  }
  if (name) {
    const fits = selected === 'default' || (type === 'cloud' && selected === name);
    return fits ? name : refuse(`The ${block} names its workspace, "${name}". Remove "workspace".`);
  }
  if (type === 'remote' && !prefix)
    refuse(`The ${block} has no workspaces block. Name the file that has it in "backendConfigFiles".`);
  if (selected === 'default')
    refuse(`The ${block} does not name one workspace. Set "workspace"${prefix && `, without the prefix "${prefix}"`}.`);
  if (prefix && selected.startsWith(prefix)) refuse(`Leave the prefix "${prefix}" out of "workspace".`);
  return prefix + selected;
}

/**
 * A workspace of HCP Terraform or Terraform Enterprise. The engine creates a missing one, adds missing tags and starts
 * remote runs without asking, so it is read from the API before the engine starts.
 */
export class HcpWorkspace {
  private constructor(
    private readonly settings: HcpSettings,
    private readonly selected: string,
    private readonly name: string,
    private readonly api: HcpApi,
  ) {}

  /** Undefined for a root that keeps its state anywhere else. It makes no call. */
  static async of(request: InitRequest, signal?: AbortSignal): Promise<HcpWorkspace | undefined> {
    const settings = await readHcpSettings(request);
    if (!settings) return undefined;
    const name = remoteName(settings, request.workspace);
    return new HcpWorkspace(settings, request.workspace, name, await HcpApi.open(settings, request.env, signal));
  }

  get token(): string {
    return this.api.token;
  }

  /** Identifies the state, however the root selects it. */
  get address(): string[] {
    return [this.settings.hostname, this.settings.organization, this.name];
  }

  /**
   * What every command needs, `init` included, since there may be no default workspace. Local execution is forced, so
   * that no run starts even if somebody changes the workspace's mode during a check.
   */
  get variables(): Variables {
    return { TF_WORKSPACE: this.settings.type === 'cloud' ? this.name : this.selected, TF_FORCE_LOCAL_BACKEND: '1' };
  }

  async whyUnsupported(): Promise<string | undefined> {
    return this.refusalOfMode(await this.read());
  }

  /** Throws unless the engine can plan here without changing the workspace. */
  async admit(): Promise<void> {
    const workspace = await this.read();
    const refusal = this.refusalOfMode(workspace);
    if (refusal) throw new CheckFailure('configuration', refusal);
    await this.requireTags(workspace);
  }

  /** As `admit`, for reading outputs, which works in any execution mode. */
  async admitReading(): Promise<void> {
    await this.requireTags(await this.read());
  }

  private async requireTags(workspace: Json): Promise<void> {
    const missing = await this.missingTags(workspace);
    if (missing.length === 0) return;
    const message = `${this.title} lacks the cloud block's tags: ${listSome(missing)}. Check "workspace", or tag it.`;
    throw new CheckFailure('configuration', message);
  }

  /** Undefined while it is not locked. Otherwise the id of the run, user or team that holds the lock, if that is given. */
  async lockedBy(): Promise<string | undefined> {
    const workspace = await this.read();
    if (field(field(workspace, 'attributes'), 'locked') === false) return undefined;
    return textOf(field(field(field(workspace, 'relationships'), 'locked-by'), 'data'), 'id');
  }

  private get title(): string {
    return `The workspace ${this.settings.organization}/${this.name} on ${this.settings.hostname}`;
  }

  private async read(): Promise<Json> {
    const path = ['organizations', this.settings.organization, 'workspaces', this.name].map(encodeURIComponent);
    const workspace = field(await this.api.get(path.join('/')), 'data');
    if (workspace) return workspace;
    const message = `${this.title} does not exist, or the token may not read it. driftwarden never creates one.`;
    throw new CheckFailure('configuration', message);
  }

  private refusalOfMode(workspace: Json): string | undefined {
    const attributes = field(workspace, 'attributes');
    // Older servers have only `operations`.
    const mode =
      textOf(attributes, 'execution-mode') || (field(attributes, 'operations') === false ? 'local' : 'remote');
    if (mode === 'local') return undefined;
    const why = 'its variables and credentials stay there, and driftwarden plans on its own workers';
    return `${this.title} uses ${mode} execution, which is not supported: ${why}. Only local execution works.`;
  }

  private async missingTags(workspace: Json): Promise<string[]> {
    const { tags = [] } = this.settings;
    if (Object.keys(tags).length === 0) return [];
    const listed = await this.api.get(`workspaces/${encodeURIComponent(textOf(workspace, 'id'))}/tag-bindings`);
    const bindings = [field(listed, 'data') ?? []].flat().map((binding) => field(binding, 'attributes'));
    if (Array.isArray(tags)) {
      // A tag without a value is kept in the older list of names, or as a binding's key.
      const names = [field(field(workspace, 'attributes'), 'tag-names') ?? []].flat();
      const keys = bindings.map((binding) => textOf(binding, 'key'));
      return tags.map(String).filter((tag) => !names.includes(tag) && !keys.includes(tag));
    }
    const bound = bindings.map((binding) => `${textOf(binding, 'key')}=${textOf(binding, 'value')}`);
    return Object.entries(tags)
      .map((pair) => pair.map(String).join('='))
      .filter((tag) => !bound.includes(tag));
  }
}

// A git host or a notifier has one section of the configuration, named after it. These functions build its descriptor
// from that section's schema, so that the module's own code is only ever given its parsed settings.
import type { z } from 'zod';
import type { EnvironmentBlock } from '../../ports/environment.js';
import type { GitHost, GitHostModule } from '../../ports/git-host.js';
import { defineSettings, type Problem } from '../../ports/module.js';
import type { Notifier, NotifierContext, NotifierModule } from '../../ports/notifier.js';
import { listOf, toggledSection } from './values.js';

interface GitHostDefinition<Settings extends object> extends Pick<
  GitHostModule,
  'id' | 'repository' | 'textLimit' | 'jobSummaryVariable'
> {
  settings: z.ZodType<Settings>;
  /** The form of a login to which an issue can be assigned. */
  login: z.ZodType<string>;
  secretVariables: (settings: Settings) => string[];
  load: () => Promise<(settings: Settings, parentEnv: NodeJS.ProcessEnv) => GitHost>;
}

export function defineGitHost<Settings extends object>(definition: GitHostDefinition<Settings>): GitHostModule {
  const { id, repository, textLimit, jobSummaryVariable } = definition;
  const inEnvironment = defineSettings({ [id]: definition.settings.optional() });
  const inOwner = defineSettings({ [id]: listOf(definition.login) });
  const read = (environment: EnvironmentBlock): Settings | undefined => inEnvironment.read(environment)[id];
  return {
    id,
    repository,
    textLimit,
    jobSummaryVariable,
    schema: { environment: inEnvironment.keys, owner: inOwner.keys },
    settings: read,
    logins: (owner) => inOwner.read(owner)[id] ?? [],
    secretVariables(environment) {
      const settings = read(environment);
      return settings ? definition.secretVariables(settings) : [];
    },
    async open(environment, parentEnv) {
      const settings = read(environment);
      return settings && { ...(await definition.load())(settings, parentEnv), textLimit };
    },
  };
}

interface NotifierDefinition<Settings extends object> {
  id: string;
  settings: z.ZodType<Settings>;
  secretVariables?: (settings: Settings) => string[];
  /** Set by a notifier that needs a git host. The paths of its problems start inside the notifier's own section. */
  onGitHost?: (settings: Settings, host: GitHostModule) => Problem[];
  load: () => Promise<(settings: Settings, context: NotifierContext) => Notifier>;
}

export function defineNotifier<Settings extends object>(definition: NotifierDefinition<Settings>): NotifierModule {
  const { id, secretVariables, onGitHost } = definition;
  const inNotify = defineSettings({ [id]: toggledSection(definition.settings).optional() });
  const read = ({ notify }: EnvironmentBlock): Settings | undefined => inNotify.read(notify)[id];
  return {
    id,
    schema: { notify: inNotify.keys },
    secretVariables(environment) {
      const settings = read(environment);
      return settings && secretVariables ? secretVariables(settings) : [];
    },
    gitHostProblems(environment, hosts) {
      const settings = read(environment);
      if (!settings || !onGitHost) return [];
      const inUse = hosts.find((host) => host.settings(environment));
      const problems = inUse
        ? onGitHost(settings, inUse)
        : [{ path: [], message: `needs ${hosts.map((host) => host.id).join(' or ')}` }];
      return problems.map(({ path, message }) => ({ path: ['notify', id, ...path], message }));
    },
    async open(context) {
      const settings = read(context.environment);
      return settings && (await definition.load())(settings, context);
    },
  };
}

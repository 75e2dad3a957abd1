// A notifier has one section of the configuration, named after it. Its descriptor is built from that section's schema,
// so that the module's own code is only ever given its parsed settings.
import type { z } from 'zod';
import { listChannels, type Channel } from '../../domain/notify/routes.js';
import type { EnvironmentBlock } from '../../ports/environment.js';
import type { GitHostModule } from '../../ports/git-host.js';
import type { Problem } from '../../ports/module.js';
import type { Notifier, NotifierContext, NotifierModule } from '../../ports/notifier.js';
import { toggledSection } from './values.js';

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
  const channelsOf = ({ notify }: EnvironmentBlock): Channel[] =>
    listChannels(notify).filter(({ kind }) => kind === id);
  // The configuration has parsed each channel of this kind with `definition.settings`.
  const typed = (settings: object): Settings => settings as Settings;
  return {
    id,
    schema: { notify: { [id]: toggledSection(definition.settings).optional() } },
    secretVariables: (environment) =>
      channelsOf(environment).flatMap(({ settings }) => secretVariables?.(typed(settings)) ?? []),
    gitHostProblems(environment, hosts) {
      if (!onGitHost) return [];
      const inUse = hosts.find((host) => host.settings(environment));
      const problemsOf = ({ name, settings }: Channel): Problem[] => {
        if (name !== id)
          return [{ path: [], message: 'is for the whole environment, so put it directly under notify' }];
        if (inUse) return onGitHost(typed(settings), inUse);
        return [{ path: [], message: `needs ${hosts.map((host) => host.id).join(' or ')}` }];
      };
      return channelsOf(environment).flatMap((channel) =>
        problemsOf(channel).map(({ path, message }) => ({
          path: ['notify', ...channel.name.split('.'), ...path],
          message,
        })),
      );
    },
    open: async (settings, context) => (await definition.load())(typed(settings), context),
  };
}

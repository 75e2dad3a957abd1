import type { NotifierModule } from '../../../ports/notifier.js';
import { findGitHost, GIT_HOSTS } from '../../git-hosts/index.js';
import { issueSettings } from './settings.js';

export const issue: NotifierModule = {
  id: 'issue',
  schema: { notify: issueSettings.keys },
  problems(environment) {
    if (!issueSettings.read(environment.notify).issue || findGitHost(environment)) return [];
    return [{ path: ['notify', 'issue'], message: `needs ${GIT_HOSTS.map(({ id }) => id).join(' or ')}` }];
  },
  load: async () => (await import('./notifier.js')).issueNotifier,
};

// A git host has one section of the configuration, named after it. Its descriptor is built from that section's schema, so
// that the module's own code is only ever given its parsed settings.
import type { z } from 'zod';
import type { EnvironmentBlock } from '../../ports/environment.js';
import type { GitHost, GitHostModule, GitSignIn, HostProfile } from '../../ports/git-host.js';
import { defineSettings } from '../../ports/module.js';
import { listOf, webUrl } from '../settings/values.js';
import { readToken, type TokenSettings } from './token.js';

/** A server's address, with no slash at its end. */
export const hostAddress = webUrl
  .refine((url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url), 'must not hold a user, a password or a query')
  .transform((url) => url.replace(/\/+$/, ''));

interface GitHostDefinition<Settings extends HostSettings> extends Pick<
  GitHostModule,
  'repository' | 'jobSummaryVariable' | 'ownersFolder' | 'propose' | 'usualPlace'
> {
  profile: HostProfile;
  /** They include `tokenKeys`. */
  settings: z.ZodType<Settings>;
  /** The form of a login to which an issue can be assigned. */
  login: z.ZodType<string>;
  /** The only host to which git may send the token. */
  gitHostname: (settings: Settings) => string;
  /** The repository and the pull request that a job of the host's CI runs for, by the job's variables. */
  jobOf?: (variables: NodeJS.ProcessEnv) => { repository?: string; pull?: string };
  /** For another way to sign in than a given token: its variables, and the keys of its files. */
  secretVariables?: (settings: Settings) => string[];
  secretFiles?: string[];
  /** Gives git's token if the settings choose that other way. Git then uses it unless `useForGit` is false. */
  ownGitToken?: (settings: Settings, parentEnv: NodeJS.ProcessEnv) => GitSignIn['token'];
  load: () => Promise<(settings: Settings, parentEnv: NodeJS.ProcessEnv) => GitHost>;
}

interface HostSettings extends TokenSettings {
  repository: string;
}

export function defineGitHost<Settings extends HostSettings>(definition: GitHostDefinition<Settings>): GitHostModule {
  const { profile, repository, jobSummaryVariable, ownersFolder, propose, usualPlace, secretFiles = [] } = definition;
  const { id, textLimit, terms, actedOn } = profile;
  const inEnvironment = defineSettings({ [id]: definition.settings.optional() });
  const inOwner = defineSettings({ [id]: listOf(definition.login) });
  const read = (environment: EnvironmentBlock): Settings | undefined => inEnvironment.read(environment)[id];
  const isOnHost = ({ repo }: EnvironmentBlock, settings: Settings): boolean =>
    /^https?:/i.test(repo) && URL.canParse(repo) && new URL(repo).hostname === definition.gitHostname(settings);

  function findGitToken(environment: EnvironmentBlock, parentEnv: NodeJS.ProcessEnv): GitSignIn['token'] {
    const settings = read(environment);
    if (!settings || settings.useForGit === false || !isOnHost(environment, settings)) return undefined;
    const given = settings.useForGit ? () => readToken(settings, parentEnv) : undefined;
    return definition.ownGitToken?.(settings, parentEnv) ?? given;
  }

  return {
    id,
    repository,
    textLimit,
    terms,
    actedOn,
    jobSummaryVariable,
    ownersFolder,
    propose,
    usualPlace,
    schema: { environment: inEnvironment.keys, owner: inOwner.keys },
    localFiles: ['tokenFile', ...secretFiles].map((key) => `${id}.${key}`),
    settings: read,
    logins: (owner) => inOwner.read(owner)[id] ?? [],
    secretVariables(environment) {
      const settings = read(environment);
      return settings ? [settings.tokenEnv, ...(definition.secretVariables?.(settings) ?? [])] : [];
    },
    problems(environment) {
      const settings = read(environment);
      if (!settings?.useForGit) return [];
      const path = [id, 'useForGit'];
      if (environment.repoTokenEnv) return [{ path, message: 'does not go with repoTokenEnv' }];
      const message = `needs an https repo on ${definition.gitHostname(settings)}, because the token is sent nowhere else`;
      return isOnHost(environment, settings) ? [] : [{ path, message }];
    },
    gitSignIn: (environment, parentEnv) => ({
      token: findGitToken(environment, parentEnv),
      advice: `Git's token must be valid, and needs ${profile.rights.git}.`,
    }),
    pullInJob(environment, variables) {
      const job = definition.jobOf?.(variables);
      // The number of another repository's pull request would name an unrelated one here.
      const isSame = job?.repository?.toLowerCase() === read(environment)?.repository.toLowerCase();
      return isSame && /^[1-9]\d*$/.test(job?.pull ?? '') ? Number(job?.pull) : undefined;
    },
    async open(environment, parentEnv) {
      const settings = read(environment);
      return settings && { ...(await definition.load())(settings, parentEnv), textLimit, terms };
    },
  };
}

import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { resolveName } from '../config/load.js';
import { CheckFailure, UserError } from '../domain/errors.js';
import { unique } from '../domain/lists.js';
import { Redactor } from '../domain/secrets/redactor.js';
import { ensureDataFolder } from '../infra/files/paths.js';
import { CLOUDS, planVariables } from '../modules/clouds/index.js';
import { openSession } from '../modules/engines/index.js';
import type { Environment } from '../ports/environment.js';
import type { PolicyDocument, RootNeeds } from '../ports/policy.js';
import type { SignInSettings } from '../ports/root.js';
import { openCheckout } from '../services/check/work-folder.js';
import { loadExpanded } from '../services/roots.js';

/** The least rights with which one environment can be checked. */
export interface Policy {
  environment: string;
  /** False if `unknownTypes` or `gaps` has anything. */
  complete: boolean;
  unknownTypes: string[];
  gaps: string[];
  notes: string[];
  policies: (PolicyDocument & { cloud: string })[];
  terraform: string;
}

export async function policyFor(
  needs: RootNeeds,
  environment: Environment,
  parentEnv: NodeJS.ProcessEnv,
): Promise<Policy> {
  const variables = planVariables(environment, parentEnv);
  const writers = await Promise.all(
    CLOUDS.flatMap(({ id, loadPolicyWriter }) => loadPolicyWriter?.().then((writer) => ({ cloud: id, writer })) ?? []),
  );
  const written = [];
  for (const { cloud, writer } of writers) {
    const own = <Use extends SignInSettings>(uses: Use[]): Use[] =>
      uses.filter(({ user }) => writer.users.includes(user));
    const part = {
      providers: own(needs.providers),
      states: own(needs.states),
      keyProviders: own(needs.keyProviders),
      gaps: [],
    };
    if (Object.values(part).some((uses) => uses.length))
      written.push({ cloud, ...(await writer.write(part, environment, variables)) });
  }
  const isForeign = ({ user }: SignInSettings): boolean => !writers.some(({ writer }) => writer.users.includes(user));
  const foreignTypes = needs.providers.filter(isForeign).flatMap(({ types }) => types);
  const unknownTypes = unique([...written.flatMap((policy) => policy.unknownTypes), ...foreignTypes]).sort();
  const gaps = [
    ...needs.gaps,
    ...[...needs.states, ...needs.keyProviders]
      .filter(isForeign)
      .map(({ where }) => `The rights for ${where} are not known.`),
    ...written.flatMap((policy) => policy.gaps),
  ];
  return {
    environment: environment.name,
    complete: unknownTypes.length + gaps.length === 0,
    unknownTypes,
    gaps,
    notes: written.flatMap(({ notes }) => notes),
    policies: written.flatMap(({ cloud, documents }) => documents.map((document) => ({ cloud, ...document }))),
    terraform: written.map(({ terraform }) => terraform).join('\n\n'),
  };
}

/** Reads the default branch in a folder of its own. It needs no worker, no state and no plan. */
export async function policy(configFile: string, typed: string, signal: AbortSignal): Promise<Policy> {
  const { config } = await loadExpanded(configFile, signal);
  const environment = config.environments.get(resolveName(typed, [...config.environments.keys()]));
  if (!environment) throw new UserError(`There is no environment "${typed}".`);
  await ensureDataFolder(config.dataFolder);
  await mkdir(join(config.dataFolder, 'work'), { recursive: true, mode: 0o700 });
  const workFolder = await mkdtemp(join(config.dataFolder, 'work', '.policy-'));
  try {
    const checkout = openCheckout(environment, join(workFolder, 'checkout'), process.env, signal);
    await checkout.switchTo(await checkout.fetchHead());
    const session = await openSession({
      // The identity may not exist yet, so whatever has to be downloaded is fetched as the person who asks.
      environment: { ...environment, identity: { waiver: environment.identity.waiver } },
      checkout: checkout.folder,
      workFolder,
      lease: join(workFolder, 'engine'),
      parentEnv: process.env,
      signal,
      progress: () => undefined,
    });
    if (!session.needs) throw new UserError(`The rights that ${environment.engine} needs are not known.`);
    const needs = await session.needs().catch((error: unknown) => {
      if (!(error instanceof CheckFailure)) throw error;
      const details = (error.details.diagnostics ?? []).map(({ detail }) => detail);
      throw new UserError(new Redactor(session.secrets).text([error.message, ...details].join('\n')));
    });
    const redactor = new Redactor(session.secrets);
    const gaps = needs.gaps.map((gap) => redactor.text(gap));
    return await policyFor({ ...needs, gaps }, environment, process.env);
  } finally {
    await rm(workFolder, { recursive: true, force: true });
  }
}

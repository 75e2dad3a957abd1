import { posix } from 'node:path';
import { groupBy } from '../../../../domain/lists.js';
import type { DiscoveredRoot } from '../../../../ports/engine.js';
import { USUAL_TEMPLATE } from '../settings.js';
import { besideFile, readSource, referencesIn, usedTemplate, type Sources } from './files.js';
import { statementsOf, stringOf, type Source } from './parse.js';

const NOT_DEPLOYED = /(?:^|\/)(?:\.driftwarden|node_modules|modules?|examples?|tests?|fixtures?)\//;

const JSON_PARAMETERS = /[./]param(?:eter)?s(?:\.[\w-]+)?\.json$/i;

const SCOPE_SETTINGS: Partial<Record<string, string[]>> = {
  resourceGroup: ['resourceGroup: CHANGE-ME # the group that it is deployed to'],
  subscription: ['location: eastus # where its deployments are kept, as your pipeline gives it'],
  managementGroup: [
    'managementGroup: CHANGE-ME # the group that it is deployed to',
    'location: eastus # where its deployments are kept, as your pipeline gives it',
  ],
};

/** A template with one of its parameter files, or with none. */
interface Pairing {
  template: string;
  source: Source;
  parameterFile: string | undefined;
}

function sketchOf({ template, source, parameterFile }: Pairing): DiscoveredRoot[] {
  const directory = posix.dirname(template);
  const scope = stringOf(statementsOf(source, 'targetScope')[0]?.value) ?? 'resourceGroup';
  const own = (file: string): string => posix.relative(directory, file);
  const stems = [template, parameterFile ?? ''].flatMap((file) => posix.parse(file).name.split('.'));
  const variant = [...new Set(stems)].filter((stem) => !['', 'main', 'parameters', 'params'].includes(stem)).join('-');
  const selection = {
    ...(posix.basename(template) !== USUAL_TEMPLATE && { template: own(template) }),
    ...(parameterFile !== undefined && { parameterFile: own(parameterFile) }),
  };
  const files = [template, parameterFile ?? template];
  const notes = scope === 'subscription' ? [] : [`The code does not say where it is deployed. Set ${scope}.`];
  const settings = [
    ...(SCOPE_SETTINGS[scope] ?? []),
    '# azure: { cloud: public, subscriptionId: GUID } # or usgovernment, or china',
    '# version: "0.1.2" # pin the Bicep CLI to the version that your pipeline uses',
  ];
  return scope in SCOPE_SETTINGS
    ? [
        {
          directory,
          engine: 'bicep',
          variant: variant || undefined,
          hasOwnFiles: true,
          selection,
          files,
          notes,
          settings,
        },
      ]
    : [];
}

/** Parses all the Bicep files among these. */
export async function readBicepFiles(top: string, files: string[]): Promise<Sources> {
  const sources: Sources = new Map();
  for (const file of files.filter((file) => /\.bicep(?:param)?$/i.test(file)))
    sources.set(file, await readSource(top, file));
  return sources;
}

/** One for each parameter file, and one for each template that has no parameter file and is not called as a module. */
export function findPairings(sources: Sources, files: string[]): Pairing[] {
  const templates = [...sources].filter(([file]) => /\.bicep$/i.test(file));
  const called = new Set(templates.flatMap(([file, code]) => referencesIn(code).map((path) => besideFile(file, path))));

  // A JSON parameter file names its template, as app.parameters.prod.json does, or else is for the main.bicep beside
  // it.
  const templateOfJson = (file: string): string | undefined =>
    [`${posix.basename(file).split('.')[0] ?? ''}.bicep`, USUAL_TEMPLATE]
      .map((name) => besideFile(file, name))
      .find((template) => sources.has(template));
  const templateOf = (file: string): string => {
    const source = sources.get(file);
    if (JSON_PARAMETERS.test(file)) return templateOfJson(file) ?? '';
    return source ? besideFile(file, usedTemplate(source) ?? '') : '';
  };
  const byTemplate = groupBy(
    files.filter((file) => !NOT_DEPLOYED.test(file)),
    templateOf,
  );

  return templates.flatMap(([template, source]) => {
    const deploys = statementsOf(source, 'resource', 'module').length > 0;
    const standsAlone = deploys && !called.has(template) && !NOT_DEPLOYED.test(template);
    const parameterFiles = byTemplate.get(template) ?? (standsAlone ? [undefined] : []);
    return parameterFiles.map((parameterFile) => ({ template, source, parameterFile }));
  });
}

export async function findBicepRoots(top: string, files: string[]): Promise<DiscoveredRoot[]> {
  return findPairings(await readBicepFiles(top, files), files).flatMap(sketchOf);
}

import { join, posix } from 'node:path';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import type { DiscoveredRoot } from '../../../../ports/engine.js';
import { USUAL_TEMPLATE } from '../settings.js';
import { besideFile, parseOutline, referencesIn, stringOf, usedTemplate, wordOf, type Node } from './syntax.js';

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

function sketchOf(template: string, statements: Node[][], parameterFile: string | undefined): DiscoveredRoot[] {
  const directory = posix.dirname(template);
  const scope = stringOf(statements.find(([keyword]) => wordOf(keyword) === 'targetScope')?.[2]) ?? 'resourceGroup';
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

/**
 * Finds one root for each parameter file, and one for each template that has no parameter file and is not called as a
 * module.
 */
export async function findBicepRoots(top: string, files: string[]): Promise<DiscoveredRoot[]> {
  const outlines = new Map<string, Node[][]>();
  for (const file of files.filter((file) => /\.bicep(?:param)?$/i.test(file)))
    outlines.set(file, parseOutline(decode((await readIfPresent(join(top, file))) ?? Buffer.of())));
  const templates = [...outlines].filter(([file]) => /\.bicep$/i.test(file));
  const called = new Set(templates.flatMap(([file, code]) => referencesIn(code).map((path) => besideFile(file, path))));

  // A JSON parameter file names its template, as app.parameters.prod.json does, or else is for the main.bicep beside
  // it.
  const templateOfJson = (file: string): string | undefined =>
    [`${posix.basename(file).split('.')[0] ?? ''}.bicep`, USUAL_TEMPLATE]
      .map((name) => besideFile(file, name))
      .find((template) => outlines.has(template));

  return templates.flatMap(([template, statements]) => {
    const isItsOwn = (file: string): boolean =>
      outlines.has(file)
        ? besideFile(file, usedTemplate(outlines.get(file) ?? []) ?? '') === template
        : JSON_PARAMETERS.test(file) && templateOfJson(file) === template;
    const parameterFiles = files.filter((file) => !NOT_DEPLOYED.test(file) && isItsOwn(file));
    const deploys = statements.some(([keyword]) => ['resource', 'module'].includes(wordOf(keyword) ?? ''));
    const standsAlone = deploys && !called.has(template) && !NOT_DEPLOYED.test(template);
    return (parameterFiles.length || !standsAlone ? parameterFiles : [undefined]).flatMap((file) =>
      sketchOf(template, statements, file),
    );
  });
}

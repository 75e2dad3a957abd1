import type { Environment } from '../../../ports/environment.js';
import { PLACEHOLDERS } from '../../../domain/cases/messages.js';
import { putBackLines } from '../../../domain/fixes/live-values.js';
import { step, type RollbackContext, type RollbackStep } from '../../../domain/fixes/rollback-context.js';
import { revertSteps } from '../../../domain/fixes/rollback.js';
import type { Json } from '../../../domain/json.js';
import { SENSITIVE } from '../../../domain/secrets/placeholders.js';
import { shellCommand } from '../../../domain/text.js';
import { settingText } from '../../../domain/parameters/overrides.js';
import type { Runbook, Settings } from '../../../ports/engine.js';
import { scopeOf, USUAL_TEMPLATE } from './run/deployment.js';
import { inDirectory, isBicepParameters } from './run/root.js';
import { bicepSettings } from './settings.js';
import { azureSettings } from '../../clouds/azure/settings.js';

const CLOUDS = { public: 'AzureCloud', usgovernment: 'AzureUSGovernment', china: 'AzureChinaCloud' };
const SCOPES = { resourceGroup: 'group', subscription: 'sub', managementGroup: 'mg' };

const option = (flag: string, value: string | undefined): string[] => (value ? [flag, value] : []);

/** For the top of a clone. A secure value, or one that no check has typed, is left for the reader to fill in. */
function deploymentCommand(verb: 'what-if' | 'create', { environment, parameters }: Settings): string {
  const { azure } = azureSettings.read(environment);
  const { template, parameterFile, resourceGroup, managementGroup, location, deploymentName } =
    bicepSettings.read(environment);
  const file = parameterFile && inDirectory(environment, parameterFile);
  const typed = new Map(parameters.map((parameter) => [parameter.name.toLowerCase(), parameter]));
  const isShown = (value: Json): boolean => !JSON.stringify(value).includes(SENSITIVE);
  const settings = Object.keys(bicepSettings.read(environment).parameters).map((name) => {
    const known = typed.get(name.toLowerCase());
    return known && isShown(known.value) ? settingText(known) : `${name}=${PLACEHOLDERS.value}`;
  });
  return shellCommand(
    ...['az', 'deployment', SCOPES[scopeOf(environment)], verb],
    ...option('--subscription', managementGroup ? undefined : azure.subscriptionId),
    ...option('--resource-group', resourceGroup),
    ...option('--management-group-id', managementGroup),
    ...option('--location', location),
    ...option('--name', deploymentName),
    ...(isBicepParameters(file) && !template
      ? []
      : ['--template-file', inDirectory(environment, template ?? USUAL_TEMPLATE)]),
    ...option('--parameters', file && (isBicepParameters(file) ? file : `@${String(file)}`)),
    ...settings.flatMap((setting) => ['--parameters', setting]),
  );
}

function cloudCommands(environment: Environment): string[] {
  const { cloud } = azureSettings.read(environment).azure;
  return cloud ? [shellCommand('az', 'cloud', 'set', '--name', CLOUDS[cloud])] : [];
}

function apply(settings: Settings): string[] {
  return [
    ...cloudCommands(settings.environment),
    deploymentCommand('what-if', settings),
    deploymentCommand('create', settings),
  ];
}

function liveSteps({ findings, path, commit, root }: RollbackContext, settings: Settings): RollbackStep[] {
  const isMerged = findings.some(({ cause }) => cause === 'unapplied-code' || cause === 'mixed');
  const commits = findings.flatMap(({ origin }) => (origin?.status === 'found' ? [origin.commit] : []));
  const find = commits.length
    ? shellCommand('git', 'revert', ...new Set(commits))
    : shellCommand('git', 'log', '--oneline', '-20', commit ?? 'HEAD', '--', root.directory);
  const details = findings.flatMap((finding) => putBackLines(finding, path === 'revert-live' ? path : 'apply-code'));
  const warnings = [
    'An incremental deployment deletes nothing, so what was created has to be deleted by hand.',
    ...(details.some((line) => line.includes(SENSITIVE))
      ? ['A secret is not shown. Take it from where it is kept.']
      : []),
    'Unless the template has these values too, the next deployment undoes this.',
  ];
  return [
    ...(isMerged
      ? [
          step('Revert the merged commits that it deployed, read the what-if of that, and deploy it.', {
            commands: [find, ...apply(settings)],
          }),
        ]
      : []),
    step('Put the live resources back as they were: by hand, or in the template and with a deployment.', {
      ...{ warnings, details },
      commands: isMerged ? [] : apply(settings),
    }),
  ];
}

const WARNINGS: Partial<Record<string, string>> = {
  'update-code': 'The fix changed nothing live. After its revert, the next deployment overwrites the live values.',
  noise: 'The findings that the rule suppressed come back as a case.',
};

function rollback(context: RollbackContext, settings: Settings): RollbackStep[] {
  const { path, isOvertaken } = context;
  if (isOvertaken || path === 'revert-live' || path === 'apply-code') return liveSteps(context, settings);
  if (path === 'override')
    return [step('An override changes no code and nothing live. To end it early, reject the case.')];
  const warning = WARNINGS[path ?? ''];
  const look = [...cloudCommands(settings.environment), deploymentCommand('what-if', settings)].join(' && ');
  return warning ? revertSteps(context, warning, look) : [];
}

export const BICEP_RUNBOOK: Runbook = { apply, planOnly: () => [], rollback };

import { PLACEHOLDERS } from '../../../domain/cases/messages.js';
import { settingText } from '../../../domain/findings/parameters.js';
import { putBackLines } from '../../../domain/fixes/live-values.js';
import type { Effect } from '../../../domain/fixes/proof.js';
import { step, type RollbackContext, type RollbackStep } from '../../../domain/fixes/rollback.js';
import type { Json } from '../../../domain/json.js';
import { SENSITIVE } from '../../../domain/secrets/masks.js';
import { shellCommand } from '../../../domain/text.js';
import { historyCommand, revertSteps } from '../../../infra/git/revert-steps.js';
import type { Runbook, RunbookSettings } from '../../../ports/engine.js';
import type { Environment } from '../../../ports/environment.js';
import { azureSettings } from '../../clouds/azure/settings.js';
import { bicepSettings, inDirectory, isBicepParameters, scopeOf, USUAL_TEMPLATE } from './settings.js';

const CLOUDS = { public: 'AzureCloud', usgovernment: 'AzureUSGovernment', china: 'AzureChinaCloud' };
const SCOPES = { resourceGroup: 'group', subscription: 'sub', managementGroup: 'mg' };

const option = (flag: string, value: string | undefined): string[] => (value ? [flag, value] : []);

/**
 * The command is for the top of a clone. The reader fills in any value that is secure, or that no check has typed yet.
 */
function deploymentCommand(verb: 'what-if' | 'create', { environment, parameters }: RunbookSettings): string {
  const { azure } = azureSettings.read(environment);
  const { template, parameterFile, resourceGroup, managementGroup, location, deploymentName } =
    bicepSettings.read(environment);
  const file = parameterFile && inDirectory(environment, parameterFile);
  const typed = new Map(parameters.map((parameter) => [parameter.name.toLowerCase(), parameter]));
  const isShown = (value: Json): boolean => !JSON.stringify(value).includes(SENSITIVE);
  const settings = Object.keys(bicepSettings.read(environment).parameters).map((name) => {
    const known = typed.get(name.toLowerCase());
    const toFillIn = `${name}=${PLACEHOLDERS.value}`;
    if (!known || !isShown(known.value)) return toFillIn;
    if (typeof known.value !== 'string' || !known.value.startsWith('@')) return settingText(known);
    // The CLI would read this value from a file. JSON can escape the `@`, but is not allowed beside a .bicepparam file.
    const json = JSON.stringify({ [known.name]: { value: known.value } }).replaceAll('@', '\\u0040');
    return isBicepParameters(file) ? toFillIn : json;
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

function apply(settings: RunbookSettings): string[] {
  return [
    ...cloudCommands(settings.environment),
    deploymentCommand('what-if', settings),
    deploymentCommand('create', settings),
  ];
}

function confirmedApply(settings: RunbookSettings): string[] {
  return [...cloudCommands(settings.environment), `${deploymentCommand('create', settings)} --confirm-with-what-if`];
}

function liveSteps(context: RollbackContext, deploy: string[]): RollbackStep[] {
  const { findings, path } = context;
  const isMerged = findings.some(({ cause }) => cause === 'unapplied-code' || cause === 'mixed');
  const commits = findings.flatMap(({ origin }) => (origin?.status === 'found' ? [origin.commit] : []));
  const find = commits.length ? shellCommand('git', 'revert', ...new Set(commits)) : historyCommand(context);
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
            commands: [find, ...deploy],
          }),
        ]
      : []),
    step('Put the live resources back as they were: by hand, or in the template and with a deployment.', {
      warnings,
      details,
      commands: isMerged ? [] : deploy,
    }),
  ];
}

const WARNINGS: Partial<Record<string, string>> = {
  'update-code': 'The fix changed nothing live. After its revert, the next deployment overwrites the live values.',
  noise: 'The findings that the rule suppressed come back as a case.',
};

/** Without settings the deployment's scope is not known, so the steps have no `az` commands. */
function rollback(context: RollbackContext, settings: RunbookSettings | undefined): RollbackStep[] {
  const { path, isOvertaken } = context;
  if (isOvertaken || path === 'revert-live' || path === 'apply-code')
    return liveSteps(context, settings ? apply(settings) : []);
  if (path === 'override')
    return [step('An override changes no code and nothing live. To end it early, reject the case.')];
  const warning = WARNINGS[path ?? ''];
  const whatIf = settings
    ? [[...cloudCommands(settings.environment), deploymentCommand('what-if', settings)].join(' && ')]
    : [];
  return warning ? revertSteps(context, warning, whatIf) : [];
}

const NOTHING_TO_DEPLOY =
  'driftwarden notices the merge and runs a what-if of the default branch. Nothing has to be deployed.';

const AFTER_MERGE: Partial<Record<Effect, string>> = {
  'update-code': NOTHING_TO_DEPLOY,
  import: NOTHING_TO_DEPLOY,
  noise: 'After the merge a what-if is clean. A deployment may still undo a suppressed difference.',
};

export const BICEP_RUNBOOK: Runbook = { apply, confirmedApply, planOnly: () => [], rollback, afterMerge: AFTER_MERGE };

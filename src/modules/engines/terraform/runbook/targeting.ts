import { isOutsidePlan, type Finding } from '../../../../domain/findings/finding.js';
import { unique } from '../../../../domain/lists.js';
import { formatAddress, parseAddress } from '../../../../domain/plan/addresses.js';
import { credentialsIn } from '../../../../domain/secrets/collect.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import { isSecretName, namedSecretsAt, urlCredentialsAt } from '../../../../domain/secrets/patterns.js';
import { commandInWorkspace, listSome, printableText } from '../../../../domain/text.js';
import type { Targeting } from '../../../../ports/engine.js';
import type { Environment } from '../../../../ports/environment.js';
import { terraformSettings } from '../settings.js';
import type { CommandStart } from './command.js';

const PLAN_FILE = 'revert.tfplan';

/** A key that is secret, or that a terminal would alter, cannot be written. Its whole block or module is the target. */
function targetOf(address: string): string {
  const steps = parseAddress(address);
  const hidden = steps.findIndex(({ key }) => key.includes(SENSITIVE) || printableText(key) !== key);
  const last = steps[hidden];
  return last ? formatAddress([...steps.slice(0, hidden), { ...last, key: '' }]) : address;
}

export function targetFlags(findings: Finding[]): string[] {
  const addresses = findings
    .filter((finding) => finding.action !== 'output' && !isOutsidePlan(finding))
    .flatMap(({ address, movedFrom }) => (movedFrom ? [movedFrom, address] : [address]));
  return unique(addresses.map(targetOf)).map((address) => `-target=${address}`);
}

/** `key` names the state. Any other setting whose name ends so is an encryption or access key. */
function isSecretSetting([name, value]: [string, string]): boolean {
  const holdsSecret = [credentialsIn({ [name]: value }), urlCredentialsAt(value), namedSecretsAt(value)].flat();
  return isSecretName(name) || /_key$|credentials|certificate|http_auth|headers/.test(name) || holdsSecret.length > 0;
}

const variableFor = (setting: string): string => `BACKEND_${setting.toUpperCase()}`;

export function createTargeting(commandStart: CommandStart): Targeting {
  const guardedApply: Targeting['guardedApply'] = (environment: Environment, findings, guard) => {
    // Terragrunt's environments have only some of these keys.
    const own: Partial<ReturnType<typeof terraformSettings.read>> = terraformSettings.read(environment);
    const { workspace = 'default', varFiles = [], backendConfig = {}, backendConfigFiles = [] } = own;
    const run = (...words: string[]): string => commandInWorkspace(workspace, ...commandStart(environment), ...words);
    const settings = Object.entries(backendConfig);
    const secret = settings.filter(isSecretSetting).map(([name]) => name);
    const shown = settings.filter(([name]) => !secret.includes(name)).map(([name, value]) => `${name}=${value}`);
    const backend = [...backendConfigFiles, ...shown].map((setting) => `-backend-config=${setting}`);
    // The clone may have been initialised for another environment's backend. A `cloud` block refuses this flag.
    const reconfigure = backend.length || secret.length ? ['-reconfigure'] : [];
    const init = [
      run('init', '-input=false', ...reconfigure, ...backend),
      ...secret.map((name) => `"-backend-config=${name}=\${${variableFor(name)}:?}"`),
    ].join(' ');
    const variables = varFiles.map((file) => `-var-file=${file}`);
    const given = [...Object.keys(environment.env), ...environment.passEnv];
    return {
      commands: [
        init,
        run('plan', '-input=false', `-out=${PLAN_FILE}`, ...variables, ...targetFlags(findings)),
        `${run('show', '-json', PLAN_FILE)} | ${guard} && ${run('apply', '-input=false', PLAN_FILE)}`,
      ],
      notes: [
        ...secret.map((name) => `the backend's ${name} may be secret, so first set ${variableFor(name)} to it`),
        ...(given.length ? [`first set the variables that its plans get: ${listSome(given, given.length, 20)}`] : []),
        ...(environment.secrets?.length ? ['first set the variables that its secret commands print'] : []),
        `${PLAN_FILE} holds a copy of the state, so delete it afterwards`,
      ],
    };
  };
  return { flags: targetFlags, guardedApply };
}

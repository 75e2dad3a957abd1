import { UserError } from '../../domain/errors.js';
import { plural } from '../../domain/text.js';
import type { Variables } from '../../infra/process/environment.js';
import { loadPriceLists } from '../../modules/clouds/index.js';
import type { ApprovedView } from '../../operator/approved.js';
import { guard, type GuardRequest, type GuardResult } from '../../operator/guard.js';
import { findingsLines } from '../../report/finding.js';
import { indent, section, truncated, type Paint } from '../../report/style.js';
import { operate } from '../connect.js';
import { print, type CommonOptions } from '../output.js';

const MOST_LINES = 50;

function guardLines(result: GuardResult, paint: Paint): string[] {
  const { verdict, checks, allowed, approved, notChecked, warnings, findings } = result;
  const names = (list: string[]): string[] => truncated(list, MOST_LINES, (name) => [name], paint);
  const isRefused = verdict === 'refused';
  const passed = checks.some((check) => check.result === 'not-checked')
    ? 'PASSED, but not everything could be checked'
    : 'PASSED';
  return [
    paint([isRefused ? 'red' : 'green', 'bold'], isRefused ? 'REFUSED: do not apply this plan' : passed),
    ...findingsLines(findings, paint),
    '',
    ...checks.flatMap(({ name, result: word, reason, note, addresses }) =>
      reason
        ? [`${paint('red', 'refused')}  ${name}: ${reason}`, ...indent(names(addresses), 11)]
        : [
            `${word === 'passed' ? paint('green', 'passed ') : paint('yellow', 'not checked')}  ${name}${note ? ` (${note})` : ''}`,
          ],
    ),
    ...(notChecked.length ? [`Not checked: ${notChecked.join(', ')}.`] : []),
    ...section(paint, 'Allowed with --allow', names(allowed)),
    ...section(
      paint,
      'Approved',
      names(approved.map((change) => `${change.address} (case ${change.case}, ${change.path})`)),
    ),
    ...warnings.map((warning) => paint('yellow', `Warning: ${warning}`)),
    ...(checks.some(({ reason, byName }) => reason && byName)
      ? ['', 'To allow a resource to be destroyed or overwritten, name it with --allow ADDRESS.']
      : []),
  ];
}

interface GuardOptions
  extends CommonOptions, Pick<GuardRequest, 'path' | 'inventory' | 'code' | 'base' | 'acceptCost'> {
  allow?: string[];
  environment?: string;
  mergedCode?: boolean;
  prices?: boolean;
  azurePricesUrl?: string;
}

/** The SDKs are loaded only when prices are asked for. */
async function pricing(azurePricesUrl: string | undefined): Promise<GuardRequest['price']> {
  const [{ withCosts }, { ConfigFile }] = await Promise.all([
    import('../../services/check/enrich/pricing.js'),
    import('../../config/schema.js'),
  ]);
  const { data: settings } = ConfigFile.shape.prices.safeParse({ azureUrl: azurePricesUrl });
  if (!settings) throw new UserError('--azure-prices-url must be an http or https URL.');
  return async (findings, { index, redactor }) => {
    const types = findings.map(({ type }) => type);
    const lists = await loadPriceLists({ types, settings, variables: process.env as Variables });
    return withCosts(findings, index, redactor, lists, new AbortController().signal);
  };
}

export async function guardCommand(file: string, options: GuardOptions): Promise<void> {
  const { path, inventory, allow = [], code, base, acceptCost, environment, mergedCode = false } = options;
  if (mergedCode && environment === undefined) throw new UserError('--merged-code needs --environment.');
  const price = options.prices ? await pricing(options.azurePricesUrl) : undefined;
  const run = async (approvals?: GuardRequest['approvals']): Promise<void> => {
    const result = await guard({ file, path, inventory, allow, code, base, price, acceptCost, approvals });
    if (options.server !== undefined && !approvals)
      result.warnings.push('The console was not asked what is approved. For that, give --environment.');
    print(options, result, guardLines);
    process.exitCode = result.verdict === 'passed' ? 0 : 2;
  };
  await (environment === undefined
    ? run()
    : operate(options, (operations) => run({ operations, environment, mergedCode })));
}

function approvedLines({ environment, cases, withheld }: ApprovedView, paint: Paint): string[] {
  const approved = cases.flatMap(({ id, path, addresses }) =>
    addresses.map((address) => `${address} (case ${id}, ${path})`),
  );
  return [
    `${environment}: ${cases.length ? `${plural(approved.length, 'change')} may be applied` : 'nothing is approved for an apply'}.`,
    ...section(paint, 'Approved', approved),
    ...section(
      paint,
      'Not approved',
      withheld.map(({ address, why }) => `${address}: ${why}`),
    ),
  ];
}

export function approvedCommand(typed: string, options: CommonOptions & { targets?: boolean }): Promise<void> {
  return operate(options, async (operations) => {
    const view = await operations.approved(await operations.environmentName(typed));
    // A script reads these, so with no targets there is not even an empty line.
    if (options.targets && !options.json) process.stdout.write(view.targets.map((flag) => `${flag}\n`).join(''));
    else print(options, view, approvedLines);
  });
}

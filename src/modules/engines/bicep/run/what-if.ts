import type { DeploymentsWhatIfOptionalParams } from '@azure/arm-resources';
import { CheckFailure, messageOf } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Diagnostic } from '../../../../domain/findings/report.js';
import { embeddedJson, field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import { looksTransient } from '../../../../infra/process/run.js';
import type { Environment } from '../../../../ports/environment.js';
import type { AzureClients } from '../../../clouds/azure/clients.js';
import { statusOf } from '../../../clouds/azure/failures.js';
import { bicepSettings } from '../settings.js';
import type { Compiled } from './compiler.js';

const PASSING_FAULT = /^(?:InternalServerError|ServiceUnavailable|GatewayTimeout|TooManyRequests|\w*Throttl\w*)$/;

export interface WhatIfRequest extends Compiled {
  environment: Environment;
  name: string;
}

/** ARM nests the cause inside errors that only say to look at the details. */
function diagnosticsOf(error: Json | undefined): Diagnostic[] {
  if (!isObject(error)) return [];
  const own = { summary: textOf(error, 'code'), detail: textOf(error, 'message') };
  const inner = [error.details ?? []].flat().flatMap(diagnosticsOf);
  return [{ ...own, address: textOf(error, 'target') || undefined }, ...inner];
}

export function whatIfFailure(error: Json | undefined, otherwise: string, transient = false): CheckFailure {
  const diagnostics = diagnosticsOf(error);
  const cause = diagnostics.at(-1);
  return new CheckFailure('plan', `The what-if failed: ${cause ? `${cause.summary}: ${cause.detail}` : otherwise}`, {
    diagnostics,
    transient: transient || PASSING_FAULT.test(cause?.summary ?? ''),
  });
}

async function send(
  clients: AzureClients,
  { environment, name, template, parameters }: WhatIfRequest,
  options: DeploymentsWhatIfOptionalParams,
): Promise<void> {
  const { resourceGroup, managementGroup, location = '', validationLevel } = bicepSettings.read(environment);
  const { deployments } = await clients.resources(clients.env.ARM_SUBSCRIPTION_ID ?? '');
  const properties = {
    mode: 'Incremental',
    whatIfSettings: { resultFormat: 'FullResourcePayloads' },
    template,
    validationLevel,
    parameters: parameters as Record<string, object>,
  } as const;
  const poller = await (resourceGroup
    ? deployments.beginWhatIf(resourceGroup, name, { properties }, options)
    : managementGroup
      ? deployments.beginWhatIfAtManagementGroupScope(managementGroup, name, { location, properties }, options)
      : deployments.beginWhatIfAtSubscriptionScope(name, { location, properties }, options));
  await poller.pollUntilDone({ abortSignal: options.abortSignal });
}

/**
 * Returns ARM's answer as it was sent, because the SDK's model drops fields that it does not know. The answer may hold
 * secrets, and may say that the what-if failed.
 */
export async function requestWhatIf(
  clients: AzureClients,
  request: WhatIfRequest,
  signal: AbortSignal,
): Promise<JsonObject> {
  let answer: Json | undefined;
  try {
    await send(clients, request, {
      abortSignal: signal,
      onResponse: ({ bodyAsText }) => (answer = embeddedJson(bodyAsText)),
    });
  } catch (error) {
    signal.throwIfAborted();
    const body = embeddedJson((error as { response?: { bodyAsText?: string } }).response?.bodyAsText) ?? answer;
    const status = statusOf(error);
    const transient = status === undefined ? looksTransient(messageOf(error)) : status >= 429;
    throw whatIfFailure(field(body, 'error'), messageOf(error), transient);
  }
  return isObject(answer) ? answer : {};
}

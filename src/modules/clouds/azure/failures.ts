import { TOO_OLD } from '../../../domain/attribution/audit-log.js';
import { messageOf } from '../../../domain/errors.js';
import { cutText } from '../../../domain/text.js';

export const READ_BLOBS = 'Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read';

export function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number } | null)?.statusCode;
}

/** Whether the service was busy or broken, or its answer did not arrive whole. */
export function isOutage(error: unknown): boolean {
  const status = statusOf(error) ?? 0;
  const isBrokenOff = /^(?:Abort|Timeout|Rest)Error$|^NetworkFailure$/.test((error as Error).name);
  return status === 408 || status === 429 || status >= 500 || (status < 300 && isBrokenOff);
}

export function describeAzureFailure(error: unknown, what: string, permission: string): string {
  if (statusOf(error) === 403) return `access to ${what} was denied; allow ${permission}`;
  if (statusOf(error) === 429) return `${what} kept throttling the requests`;
  if (/^(?:Abort|Timeout)Error$/.test((error as Error).name)) return `${what} did not answer in time`;
  return `${what} could not be read: ${cutText(messageOf(error), 300)}`;
}

export function describeLogFailure(error: unknown): string {
  // This refusal has no code of its own, and comes in a shape that the SDK does not parse.
  const body = (error as { response?: { bodyAsText?: string } }).response?.bodyAsText ?? '';
  if (/more than \d+ days in the past/i.test(`${messageOf(error)} ${body}`)) return TOO_OLD;
  return describeAzureFailure(error, 'the Activity Log', 'Microsoft.Insights/eventtypes/values/read');
}

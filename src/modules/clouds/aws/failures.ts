import { messageOf } from '../../../domain/errors.js';
import { cutText } from '../../../domain/text.js';

export function isDenied(error: unknown): boolean {
  return /AccessDenied|Unauthorized/.test((error as Error).name);
}

const THROTTLED = /Throttl|RequestLimitExceeded|SlowDown/;

/** Whether the service was busy or broken, or its answer did not arrive whole. */
export function isOutage(error: unknown): boolean {
  const { name, $metadata } = error as Error & { $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  const isRefused = (status >= 300 && status < 500 && status !== 429) || name === 'CredentialsProviderError';
  return THROTTLED.test(name) || !isRefused;
}

export function describeAwsFailure(error: unknown, what: string, permission: string): string {
  const { name } = error as Error;
  if (isDenied(error)) return `access to ${what} was denied; allow ${permission}`;
  if (THROTTLED.test(name)) return `${what} kept throttling the lookups`;
  if (name === 'CredentialsProviderError') return 'the worker has no AWS credentials';
  return `${what} could not be read: ${cutText(messageOf(error), 200)}`;
}

export function describeLogFailure(error: unknown): string {
  return describeAwsFailure(error, 'CloudTrail', 'cloudtrail:LookupEvents');
}

import { messageOf } from '../../../domain/errors.js';
import { cutText } from '../../../domain/text.js';

export function isDenied(error: unknown): boolean {
  return /AccessDenied|Unauthorized/.test((error as Error).name);
}

export function describeAwsFailure(error: unknown, what: string, permission: string): string {
  const { name } = error as Error;
  if (isDenied(error)) return `access to ${what} was denied; allow ${permission}`;
  if (/Throttl|RequestLimitExceeded|SlowDown/.test(name)) return `${what} kept throttling the lookups`;
  if (name === 'CredentialsProviderError') return 'the worker has no AWS credentials';
  return `${what} could not be read: ${cutText(messageOf(error), 200)}`;
}

export function describeLogFailure(error: unknown): string {
  return describeAwsFailure(error, 'CloudTrail', 'cloudtrail:LookupEvents');
}

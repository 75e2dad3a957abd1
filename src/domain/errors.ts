import type { CheckError, ErrorKind } from './findings/report.js';

/** An error that the user can fix. Its message is shown as it is, with no stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

export class NotFound extends UserError {
  override name = 'NotFound';
}

/** A comparison that could not be made. It ends as the verdict `unknown`. */
export class CheckFailure extends UserError {
  override name = 'CheckFailure';

  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly details: Pick<CheckError, 'diagnostics' | 'lock'> & {
      transient?: boolean;
      /** The engine is known to have left no state lock behind. */
      hasUnlocked?: boolean;
    } = {},
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  const { message, code } = (error ?? {}) as { message?: unknown; code?: unknown };
  if (typeof message === 'string' && message) return message;
  return typeof code === 'string' ? code : String(error);
}

export function hasCode(error: unknown, code: string): boolean {
  return (error as { code?: unknown } | null)?.code === code;
}

const WAIVER = 'For a trial from a laptop, set identity.waiver to your reason; every report then shows it.';

/** The error for an identity that a plan must not run with. */
export function identityRefusal(problem: string, fix: string): CheckFailure {
  return new CheckFailure('identity', `The plan was refused: ${problem}. ${fix} ${WAIVER}`);
}

/** The error for an identity that could not be checked. Nothing is planned with such an identity. */
export function identityUnknown(cloud: string, why: string, transient: boolean): CheckFailure {
  return new CheckFailure('identity', `The plan's ${cloud} identity could not be checked: ${why}`, { transient });
}

export function waiverWarning(reason: string): string {
  return `The plan's identity was not checked, so it may be a static key or an administrator. Waived: ${reason}`;
}

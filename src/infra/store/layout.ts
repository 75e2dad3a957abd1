// Where things are in the store.
import { DAY } from '../../domain/time.js';

/** A what-if's result with its secrets hidden, and the lists that are made from its report. */
export type WhatIfFile =
  'whatif.json' | 'drift-list.txt' | 'suppressed-list.txt' | 'unresolved-list.txt' | 'summary.md';

/** The files of a check, a fix or a preview that are not driftwarden's own JSON documents. */
export type CheckFile = 'plan.tfplan' | 'plan.json' | 'log.txt' | WhatIfFile;

export const home = (environment: string): string => `environments/${environment}`;

/** Whether text that somebody may have typed is safe to use as one part of a key. */
export const isId = (text: string): boolean => /^\w[\w-]{0,99}$/.test(text);

export interface CheckRef {
  environment: string;
  checkId: string;
}

/** The index of audit logs. Only the list of a day's contents holds nothing that a caller sent. */
export const LOGS = 'logs';
export const LOG_CONTENTS = 'contents.json';

export const LISTENERS = 'listeners';

/** The folder of pushed writes. They are needed only until the log has them, and `logDelay` is a day at most. */
export const PUSHED = 'pushed';
export const PUSHED_KEPT_FOR = DAY;

const EVIDENCE = /^environments\/[^/]+\/(?:checks|fixes|previews)\//;

/** What driftwarden writes itself, redacted. */
const REDACTED = /\/(?:(?:report|facts|fix|ledger-\d+)\.json|fix\.patch|log\.txt|\w+-list\.txt|summary\.md)$/;

/** What the console shows of a check, a fix or a preview. It shows no log, and none of a plan's facts. */
const SHOWN = /\/(?:(?:report|fix)\.json|fix\.patch|\w+-list\.txt|summary\.md)$/;

export const isShownInConsole = (key: string): boolean => EVIDENCE.test(key) && SHOWN.test(key) && !isRaw(key);

/** Whether a file may hold secrets in clear. Any evidence that is not listed above is assumed to. */
export function isRaw(key: string): boolean {
  if (key.startsWith(`${LOGS}/`)) return !key.endsWith(`/${LOG_CONTENTS}`);
  return key.startsWith(`${PUSHED}/`) || (EVIDENCE.test(key) && !REDACTED.test(key));
}

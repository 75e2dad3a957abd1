const EVIDENCE = /^environments\/[^/]+\/(?:checks|fixes|previews)\//;

/** What driftwarden writes itself, redacted. */
const REDACTED = /\/(?:(?:report|facts|fix|ledger-\d+)\.json|fix\.patch|log\.txt|\w+-list\.txt|summary\.md)$/;

/** Whether a file may hold secrets in clear. A kind of evidence that is not known here does. */
export function isRaw(key: string): boolean {
  return EVIDENCE.test(key) && !REDACTED.test(key);
}

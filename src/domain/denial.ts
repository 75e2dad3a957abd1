/** A call that a cloud refused to the plan's identity. A field is null where the error does not give it. */
export interface Denial {
  cloud: string;
  principal: string | null;
  action: string | null;
  scope: string | null;
  /** A rule that no grant to the identity overrides. */
  blockedBy?: string;
}

/** How one cloud words a refusal, and how a person grants what was refused. */
export interface PermissionRules {
  /** The `cloud` of the denials that `readDenial` gives. */
  cloud: string;
  /** Errors that no grant mends: the caller is not who it says, or is not signed in at all. */
  badCredentials: RegExp;
  /** `error` is on one line. Gives undefined unless it is this cloud's refusal. */
  readDenial(error: string): Denial | undefined;
  /** Whether the action changes something other than the state's lock. A plan needs no such action. */
  isWrite(action: string, scope: string | null): boolean;
  /** The shell commands that grant this one action, or none if that cannot be done narrowly. */
  grantCommands(principal: string, action: string, scope: string | null): string[];
}

/** The first group of the first pattern that matches. */
export function firstMatch(text: string, ...patterns: RegExp[]): string | null {
  return patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean) ?? null;
}

/** A short name for a text. In the name of a grant, it keeps a second grant from replacing the first. */
export function shortTag(text: string): string {
  return Array.from(text)
    .reduce((hash, char) => (Math.imul(hash, 31) + char.charCodeAt(0)) >>> 0, 0)
    .toString(36);
}

/** The refusal that says most about what to grant. Its texts are redacted only if the diagnostics are. */
export function denialIn(
  diagnostics: { summary: string; detail: string }[],
  rules: { permissions: PermissionRules[] },
): Denial | undefined {
  const { permissions } = rules;
  const errors = diagnostics.map(({ summary, detail }) =>
    `${summary} ${detail}`.replace(/\\u0027/g, "'").replace(/\s+/g, ' '),
  );
  // A bad credential can also cause a bare 403 in another call, which would read as a refusal.
  if (errors.some((error) => permissions.some(({ badCredentials }) => badCredentials.test(error)))) return undefined;
  const known = ({ principal, action, scope }: Denial): number => [principal, action, scope].filter(Boolean).length;
  return errors
    .flatMap((error) => permissions.flatMap((cloud) => cloud.readDenial(error) ?? []))
    .sort((a, b) => known(b) - known(a))[0];
}

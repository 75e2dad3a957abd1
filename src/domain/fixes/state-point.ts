export type Answer = 'yes' | 'no' | 'not-checked';

export type StateLocation =
  | { kind: 's3'; bucket: string; key: string; region: string | null; endpoint: string | null }
  | { kind: 'blob'; account: string; container: string; blob: string }
  /** As the backend has it: absolute, or from the root's directory. */
  | { kind: 'file'; path: string };

/** The state that one plan read. It holds no secret. */
export interface StatePoint {
  backend: string;
  workspace: string;
  /** Null for other backends, whose addresses may hold a password. */
  location: StateLocation | null;
  /** Null where there is no state yet, or the saved plan is encrypted. */
  serial: number | null;
  lineage: string | null;
  /** The object's or blob's version that holds exactly this serial. */
  version: string | null;
  whyNoVersion: string | null;
  locking: Answer;
  versioning: Answer;
}

const TURN_ON: Partial<Record<string, { locking?: string; versioning?: string }>> = {
  s3: { locking: 'Set use_lockfile = true.', versioning: "Turn on the bucket's versioning." },
  azurerm: { versioning: 'Turn on blob versioning for the storage account.' },
  http: { locking: 'Set lock_address and unlock_address.' },
  consul: { locking: 'Remove lock = false.' },
};

export function describeLocation({ backend, location }: StatePoint): string {
  if (!location) return `the ${backend} backend`;
  if (location.kind === 's3') return `s3://${location.bucket}/${location.key}`;
  return location.kind === 'file' ? location.path : `${location.account}/${location.container}/${location.blob}`;
}

export function backendWarnings({ backend, locking, versioning, whyNoVersion }: StatePoint): string[] {
  const fixes = TURN_ON[backend];
  const warnings = [
    locking === 'no' &&
      `The ${backend} backend has no locking, so two runs can overwrite each other's state. ${fixes?.locking ?? ''}`,
    locking === 'not-checked' && `Whether the ${backend} backend locks the state was not checked.`,
    versioning === 'no' &&
      `The ${backend} backend has no versioning, so it cannot give an earlier state back. ${fixes?.versioning ?? ''}`,
    versioning === 'not-checked' &&
      `Whether the ${backend} backend keeps versions was not checked${whyNoVersion ? `: ${whyNoVersion}` : ''}.`,
  ];
  return warnings.flatMap((warning) => (warning ? warning.trimEnd() : []));
}

import type { Json } from '../../../../domain/json.js';

export const CHANGE_TYPES = ['Create', 'Delete', 'Modify', 'NoChange', 'Ignore', 'Deploy', 'Unsupported'] as const;
export const DELTA_TYPES = ['Create', 'Delete', 'Modify', 'Array', 'NoEffect'] as const;

export type ChangeType = (typeof CHANGE_TYPES)[number];
export type DeltaType = (typeof DELTA_TYPES)[number];

/** A property that differs, by its whole dotted path. `before` is live and `after` is the template; absent is null. */
export interface Delta {
  path: string;
  kind: DeltaType;
  before: Json;
  after: Json;
}

export interface WhatIfChange {
  id: string;
  type: string;
  kind: ChangeType;
  before: Json;
  after: Json;
  /** The leaves of ARM's tree. */
  deltas: Delta[];
  unsupportedReason?: string;
}

export interface ArmMessage {
  code: string;
  message: string;
  target?: string;
}

/** What ARM answered. Raw: its values may be secrets. */
export interface WhatIf {
  status?: string;
  /** The error first, then its details at any depth. */
  errors: ArmMessage[];
  /** Undefined where the result has no such list. */
  changes?: WhatIfChange[];
  potentialChanges: WhatIfChange[];
  diagnostics: (ArmMessage & { level: string })[];
}

export function isEvaluated({ kind }: Pick<WhatIfChange, 'kind'>): boolean {
  return kind === 'NoChange' || kind === 'Create' || kind === 'Delete' || kind === 'Modify';
}

/** ARM's types, such as `Microsoft.Web/sites`, against Terraform's. */
export function isArmType(type: string): boolean {
  return /^\w+(?:\.\w+)+\//.test(type);
}

/** An unmanaged resource and an undeclared member have an ARM type too, and come from no what-if. */
export function isOfTemplate({ type, cause }: { type: string; cause: string }): boolean {
  return cause !== 'unmanaged' && cause !== 'undeclared' && (isArmType(type) || type === 'extension');
}

import type { Tracked } from '../../../domain/estate/tracked.js';
import type { Json } from '../../../domain/json.js';

// The result of Azure Resource Manager's what-if operation. The Bicep engine requests and judges it.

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

/** A call, then any accessors. `["a"]` and `[0]` are plain text, and a leading `[[` escapes a literal. */
const EXPRESSION = /^\[\s*[a-z_][\w.]*\s*\(.*\)(?:\.[\w$]+|\[[^[\]]*\])*\s*\]$/is;

export function isExpression(value: Json): boolean {
  return typeof value === 'string' && EXPRESSION.test(value);
}

/** A resource of a template. With no state, its `values` are the template's too. */
export interface Declared extends Tracked {
  whatIf: {
    kind: ChangeType;
    /** Raw. */
    live: Json;
    /** Its differences that are drift. Raw. */
    reported: Delta[];
    /** The template's resources whose ids only a deployment can work out. Any of them may be its child. Raw. */
    unidentified: WhatIfChange[];
  };
}

export function isDeclared<T extends Tracked>(resource: T): resource is T & Declared {
  return 'whatIf' in resource;
}

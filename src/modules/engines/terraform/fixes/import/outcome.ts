import { posix } from 'node:path';
import { denialIn } from '../../../../../domain/denial.js';
import type { Diagnostic } from '../../../../../domain/findings/report.js';
import type { Plan, ResourceChange } from '../../../../../domain/plan/plan.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';
import { readPlan } from '../../plan/read-plan.js';
import type { PlanTrial } from '../context.js';
import { diagnosticText } from './diagnostics.js';
import type { Setting } from './generated.js';
import { addressOf, type ImportItem } from './item.js';
import type { ImportFile } from './render.js';

export interface ItemError {
  diagnostic: Diagnostic;
  located?: Setting;
}

/** A plan that fails is still saved, with the resources that did not. */
function planOf(trial: PlanTrial): Plan | undefined {
  if ('plan' in trial) return trial.plan;
  const json = trial.evidence['plan.json'];
  return json === undefined ? undefined : readPlan(Buffer.from(json), 'The failed plan', true);
}

/** One trial, sorted by the resources that its parts concern. Raw. */
export class Outcome {
  /** The errors that name no resource, as those of an import often do not. */
  readonly otherErrors: Diagnostic[] = [];
  /** The trial says nothing about the draft: the cloud denied a read, or the plan could not be made. */
  readonly isInconclusive: boolean;
  private readonly errors = new Map<ImportItem, ItemError[]>();
  private readonly changes: Map<string, ResourceChange>;

  constructor(trial: PlanTrial, file: ImportFile, items: ImportItem[]) {
    const failure = 'failure' in trial ? trial.failure : undefined;
    const { diagnostics = [], transient = false } = failure?.details ?? {};
    this.changes = new Map(planOf(trial)?.resources.map((change) => [change.address, change]));

    for (const diagnostic of diagnostics) {
      const [, name, number] = /^(.*):(\d+)$/.exec(diagnostic.location ?? '') ?? [];
      const line = name === posix.basename(file.path) ? file.lines[Number(number) - 1] : undefined;
      const text = diagnosticText(diagnostic);
      const words = new Set(text.split(/[\s"'(),]+/).map((word) => word.replace(/(?:\[0\])?[.:]?$/, '')));
      const item =
        items.find((item) => addressOf(item) === diagnostic.address?.replace(/\[0\]$/, '')) ??
        line?.item ??
        items.find((item) => words.has(addressOf(item))) ??
        items.find(({ candidate }) => words.has(candidate.id));
      if (item) this.errors.set(item, [...this.errorsOf(item), { diagnostic, located: line?.setting }]);
      else this.otherErrors.push(diagnostic);
    }
    // A provider that cannot sign in, or another resource that cannot be read, is no fault of the draft.
    const isElsewhere = this.otherErrors.some(({ address, location }) => address ?? location);
    const isOwn = failure?.kind === 'plan' && !transient && diagnostics.length > 0 && !isElsewhere;
    this.isInconclusive = failure !== undefined && (!isOwn || denialIn(diagnostics, CLOUD_RULES) !== undefined);
  }

  errorsOf(item: ImportItem): ItemError[] {
    return this.errors.get(item) ?? [];
  }

  changeOf(item: ImportItem): ResourceChange | undefined {
    // In a shared root, the resource has a count.
    return this.changes.get(addressOf(item)) ?? this.changes.get(`${addressOf(item)}[0]`);
  }
}

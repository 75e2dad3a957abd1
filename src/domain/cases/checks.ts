/** One test that a path has to pass before its fix is offered for merging or applying. */
export interface ReconcileCheck {
  name: string;
  result: 'passed' | 'refused';
  reason: string | null;
  /** What a pass rests on, where that is not obvious. */
  note?: string;
}

export function checkOf(name: string, refusal: string | undefined, note?: string): ReconcileCheck {
  return refusal ? { name, result: 'refused', reason: refusal } : { name, result: 'passed', reason: null, note };
}

export function firstRefusal(checks: ReconcileCheck[]): string | undefined {
  return checks.find(({ reason }) => reason)?.reason ?? undefined;
}

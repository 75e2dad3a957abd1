import { checkOf, type ReconcileCheck } from '../cases/checks.js';
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type Finding } from '../findings/finding.js';
import type { CheckError } from '../findings/report.js';
import { isSameDrift, type Impact, type PlannedImpact } from '../impact/impact.js';
import type { Json } from '../json.js';
import { byRisk } from '../risk/risk.js';
import { cutText, listSome, plural } from '../text.js';
import { standsAlone, type Effect } from './proof.js';

const CHECK = 'it changes no other environment';
const CHECK_FOR_ALL = 'it changes other environments only as approved';
/** In a refusal, each of these is followed by an environment's name, a colon and the summary of that environment. */
export const REFUSAL_LEADS = { changed: 'it also changes', unplanned: 'its files reach' };
const MOST_FINDINGS = 50;
const MOST_NAMES = 20;
const LONGEST_VALUE = 60;
const LONGEST_CAUSE = 300;

/** What a fix does to another environment that its files reach. */
export interface Elsewhere {
  environment: string;
  /** `accepted`: it changes the environment, as an approval for all allows. `changed`: it does so without that. */
  result: 'unchanged' | 'clears' | 'accepted' | 'changed' | 'unplanned';
  /** The result in words, to be shown after the environment's name. */
  summary: string;
  /**
   * The findings that the fix changes or clears there, gravest first. The list may be cut, so `findingCount` counts
   * all.
   */
  findings: Finding[];
  findingCount: number;
  error: CheckError | null;
}

export const isRefusal = ({ result }: Elsewhere): boolean => result === 'changed' || result === 'unplanned';

/** Whether whoever merges has to read its findings. */
export const needsReading = (other: Elsewhere): boolean => isRefusal(other) || other.result === 'accepted';

/** The environments in the order to show them: those that refuse the fix, then those that it changes. */
export function byConcern(all: Elsewhere[] = []): Elsewhere[] {
  const rankOf = (other: Elsewhere): number => Number(isRefusal(other)) + Number(needsReading(other));
  return all.toSorted((a, b) => rankOf(b) - rankOf(a));
}

const valueText = (value: Json | undefined): string =>
  value === undefined || value === null ? 'nothing' : cutText(JSON.stringify(value), LONGEST_VALUE);

function describe(finding: Finding, isDrift: boolean): string {
  const values = finding.attributes
    .flatMap(({ elements }) => elements)
    .map(({ path, live, code }) =>
      isDrift ? `${path} is ${valueText(live)}` : `${path} from ${valueText(live)} to ${valueText(code)}`,
    );
  const risks = (finding.risks ?? []).map(({ reason }) => `risk: ${reason}`);
  const details = [...(values.length ? [listSome(values)] : []), ...risks].join('; ');
  const action = finding.action === 'output' || finding.action === 'none' ? 'change' : finding.action;
  return `${isDrift ? '' : `${action} `}${findingKey(finding)}${details && ` (${details})`}`;
}

function judgePlanned(
  impact: PlannedImpact,
  own: Finding[],
  effect: Effect,
  rules: CloudRules,
  forAll: boolean,
): Elsewhere {
  const { environment, existing, unseen } = impact;
  const changes = byRisk(impact.changes, rules);
  const resolved = byRisk(impact.resolved, rules);
  const hidden = byRisk(impact.hidden, rules);
  // To take other drift into the code, or to mute it, would decide a case that nobody there has approved.
  const taken = resolved.filter((finding) => standsAlone(finding) && !isSameDrift(finding, own));
  const muted = hidden.filter((finding) => standsAlone(finding) && (effect !== 'noise' || !isSameDrift(finding, own)));
  const drift = (some: Finding[]): string[] => some.map((finding) => describe(finding, true));
  const faults = Object.entries({
    'an apply there would': changes.map((finding) => describe(finding, false)),
    'its code would take in other drift:': drift(taken),
    'it would hide drift there:': drift(muted),
    'it changes what no plan there shows:': unseen,
  }).flatMap(([lead, names]) => (names.length ? `${lead} ${listSome(names)}` : []));

  const all = faults.length ? [...changes, ...taken, ...muted] : [...resolved, ...hidden];
  const common = { environment, findings: all.slice(0, MOST_FINDINGS), findingCount: all.length, error: null };
  // A change for all is one that every environment's plan shows, and that one approver may ask for: so no destroy.
  const isAccepted = forAll && muted.length + unseen.length === 0 && !changes.some(({ destructive }) => destructive);
  if (faults.length) return { ...common, result: isAccepted ? 'accepted' : 'changed', summary: faults.join(', and ') };
  const left = existing ? `; its own drift (${plural(existing, 'finding')}) stays as it is` : '';
  return all.length
    ? {
        ...common,
        result: 'clears',
        summary: `it only clears the same drift, in ${listSome(all.map(findingKey))}${left}`,
      }
    : { ...common, result: 'unchanged', summary: `it changes nothing${left}` };
}

/** `own` are the findings that the fix was approved for. */
export function judgeImpact(
  impact: Impact,
  own: Finding[],
  effect: Effect,
  rules: CloudRules,
  forAll = false,
): Elsewhere {
  if (!('error' in impact)) return judgePlanned(impact, own, effect, rules, forAll);
  const { environment, error } = impact;
  const summary = `it could not be planned: ${cutText(error.message.replace(/\.$/, ''), LONGEST_CAUSE)}`;
  return { environment, result: 'unplanned', summary, findings: [], findingCount: 0, error };
}

export function elsewhereCheck(all: Elsewhere[], forAll = false): ReconcileCheck {
  const name = forAll ? CHECK_FOR_ALL : CHECK;
  const remarks: Partial<Record<Elsewhere['result'], string>> = {
    clears: ' (same drift cleared)',
    accepted: ' (changed too)',
  };
  const named = (result: Elsewhere['result'], lead: string): string[] =>
    all
      .filter((other) => other.result === result)
      .map(({ environment, summary }) => `${lead} ${environment}: ${summary}`);
  const refusals = [...named('changed', REFUSAL_LEADS.changed), ...named('unplanned', REFUSAL_LEADS.unplanned)];
  const [first] = refusals;
  const others = all.filter(isRefusal).map(({ environment }) => environment);
  if (first) return checkOf(name, first + (others.length > 1 ? `. It is refused for ${listSome(others)}` : ''));
  const planned = all.map(({ environment, result }) => environment + (remarks[result] ?? ''));
  return checkOf(
    name,
    undefined,
    all.length ? `planned in ${listSome(planned, all.length, MOST_NAMES)}` : 'its files reach no other environment',
  );
}

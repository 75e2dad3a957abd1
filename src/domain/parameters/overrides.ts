import { deciderText } from '../cases/deciders.js';
import { exactText } from '../plan/meaning.js';
import type { Finding } from '../findings/finding.js';
import type { Override, Parameter, Report, Suppression } from '../findings/report.js';

export const settingText = ({ name, value }: Parameter): string =>
  `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`;

export function overrideText(override: Override): string {
  const { expiresAt, reason } = override;
  return `${settingText(override)}, by ${deciderText(override)}, ${expiresAt ? `until ${expiresAt}` : 'for this run'}: ${reason}`;
}

const valuesOf = ({ address, action, attributes }: Finding): string =>
  exactText([address, action, attributes.map(({ path, live, code }) => [path, live, code])]);

/** `shown`, each with whatever triage has found out about the same difference. */
export function withTriageOf(shown: Finding[], triaged: Finding[]): Finding[] {
  const known = new Map(triaged.map((finding) => [valuesOf(finding), finding]));
  return shown.map((finding) => known.get(valuesOf(finding)) ?? finding);
}

/** The report of a comparison with overrides, listing all that differs without them and not with them. */
export function withOverridden(report: Report, plain: Finding[], overrides: Override[]): Report {
  const reason = `overridden: ${overrides.map(overrideText).join('; ')}`;
  const shown = new Map(report.findings.map((finding) => [finding.address, finding]));
  const hidden = plain.flatMap(({ address, type, attributes }): Suppression[] => {
    const left = shown.get(address);
    const paths = attributes
      .map(({ path }) => path)
      .filter((path) => !left?.attributes.some((change) => change.path === path));
    return (attributes.length || left ? paths : ['']).map((path) => ({ address, type, path, reason }));
  });
  const idle = hidden.length ? [] : ['The overrides take no difference out of this what-if.'];
  return { ...report, suppressed: [...report.suppressed, ...hidden], warnings: [...report.warnings, ...idle] };
}

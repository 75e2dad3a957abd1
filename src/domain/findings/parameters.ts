import { deciderText } from '../cases/deciders.js';
import { exactText } from '../plan/meaning.js';
import type { Finding } from './finding.js';
import type { Override, Parameter, Report, Suppression } from './report.js';

export const settingText = ({ name, value }: Parameter): string =>
  `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`;

/** Splits a `NAME=VALUE` that a user typed. Undefined if the text has another form. */
export function parseSetting(text: string): { name: string; value: string } | undefined {
  const [, name, value] = /^\s*(\w+)\s*=(.*)$/s.exec(text) ?? [];
  return name === undefined || value === undefined ? undefined : { name, value };
}

export function overrideText(override: Override): string {
  const { expiresAt, reason } = override;
  return `${settingText(override)}, by ${deciderText(override)}, ${expiresAt ? `until ${expiresAt}` : 'for this run'}: ${reason}`;
}

const valuesOf = ({ address, action, attributes }: Finding): string =>
  exactText([address, action, attributes.map(({ path, live, code }) => [path, live, code])]);

/** Replaces each finding of `shown` with the triaged finding that has the same difference, if there is one. */
export function withTriageOf(shown: Finding[], triaged: Finding[]): Finding[] {
  const known = new Map(triaged.map((finding) => [valuesOf(finding), finding]));
  return shown.map((finding) => known.get(valuesOf(finding)) ?? finding);
}

/**
 * Adds to a report the differences that its overrides hide, as suppressions. `plain` has the findings without
 * overrides.
 */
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
  const idle = hidden.length ? [] : ['The overrides hide no difference in this check.'];
  return { ...report, suppressed: [...report.suppressed, ...hidden], warnings: [...report.warnings, ...idle] };
}

import { checkUrl, environmentUrl } from '../../domain/console-paths.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { Report } from '../../domain/findings/report.js';
import type { Page } from '../../domain/lists.js';
import type { FleetRow } from '../../operator/fleet/row.js';
import { badge, card, empty, exactly, facts } from '../parts/basics.js';
import { findingsCard } from '../parts/finding.js';
import { html } from '../parts/html.js';
import { layout, type Frame } from '../parts/layout.js';
import { errorCard, footnotesCard, overrideWarnings, renderRemedy } from '../parts/report.js';
import { renderCoverage } from '../parts/status.js';
import { VERDICTS } from '../parts/words.js';
import type { Query } from '../routes/reads.js';
import type { Visit } from '../visit.js';

export function checkPage(
  visit: Visit,
  { environment }: FleetRow,
  report: Report,
  findings: Page<Finding>,
  { q }: Query,
): string {
  const { verdict, check, coverage, error } = report;
  const url = checkUrl(environment, check?.id ?? '');
  const title = `Check of ${environment}`;
  const frame: Frame = {
    title,
    section: 'Fleet',
    trail: [
      ['Fleet', '/'],
      [environment, environmentUrl(environment)],
    ],
  };
  const none =
    verdict === 'clean' &&
    card('Findings', empty('No drift was found.', 'Everything that was compared matches the code.'));
  return layout(
    visit,
    frame,
    html` <div class="heading">
        <div class="titled">
          <h1>${title}</h1>
          ${badge(VERDICTS[verdict])}
        </div>
        <div class="actions"><a class="button" href="/api${url}">JSON</a></div>
      </div>
      <div class="card summary">
        ${facts([
          ['Finished', check && exactly(check.finishedAt)],
          ['Commit', check?.commit && html`<code>${check.commit.slice(0, 10)}</code> on ${check.branch}`],
          ['Engine', check && `${check.engine} ${check.engineVersion ?? ''}`.trim()],
          [
            'Compared',
            renderCoverage({ verdict, coverage: { ...coverage, shortCircuited: coverage.shortCircuited.length } }),
          ],
        ])}
      </div>
      <div class="stack">
        ${overrideWarnings(report)} ${error && errorCard(error, renderRemedy(error))}
        ${findingsCard('Findings', findings, { url, q }) || none} ${footnotesCard(report)}
      </div>`,
  );
}

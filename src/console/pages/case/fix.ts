import type { ReconcileCheck } from '../../../domain/cases/checks.js';
import { caseUrl } from '../../../domain/console-paths.js';
import { sharersText, type DraftedPatch } from '../../../domain/fixes/case-draft.js';
import { describeObstacle } from '../../../domain/fixes/draft.js';
import { byConcern, isRefusal, needsReading, type Elsewhere } from '../../../domain/fixes/elsewhere.js';
import type { Fix } from '../../../domain/fixes/fix.js';
import { capital, cutText } from '../../../domain/text.js';
import type { CaseView } from '../../../operator/case-view.js';
import { ago, callout, card, quiet, shortList } from '../../parts/basics.js';
import { renderFinding } from '../../parts/finding.js';
import { html, icon, type Content, type Html } from '../../parts/html.js';
import { plainly } from '../../parts/plain-words.js';
import { counted } from '../../parts/words.js';

const MOST_LINES = 400;
const LONGEST_LINE = 1000;

function renderDiff(patch: string): Html {
  const lines = patch.trimEnd().split('\n', MOST_LINES + 1);
  let isInHunk = false;
  const shown = lines.slice(0, MOST_LINES).map((whole) => {
    const line = cutText(whole, LONGEST_LINE);
    if (line.startsWith('diff --git ') || line.startsWith('@@')) isInHunk = line.startsWith('@@');
    if (line.startsWith('diff --git ')) return html`<b>${line.replace(/^diff --git "?a\/(.*) "?b\/\1$/, '$1')}</b>`;
    if (!isInHunk && /^(?:index|---|\+\+\+) /.test(line)) return false;
    if (line.startsWith('+')) return html`<ins>${line}</ins>`;
    if (line.startsWith('-')) return html`<del>${line}</del>`;
    return html`<span class="${!line.startsWith(' ') && 'hunk'}">${line}</span>`;
  });
  return html`<div class="diff">${shown}</div>
    ${lines.length > MOST_LINES && html`<footer>Showing the first ${MOST_LINES} lines of ${patch.trimEnd().split('\n').length}.</footer>`}`;
}

const MOST_REMARKS = 20;

function renderDraft({ patch, obstacles, notes }: DraftedPatch): Content {
  const remarks = shortList([...obstacles.map(describeObstacle), ...notes], MOST_REMARKS, plainly);
  const none = patch === null && callout('warn', 'There is no patch. Somebody has to write this change on a branch.');
  return [
    (none || remarks) && html`<div class="body stack">${none} ${remarks}</div>`,
    patch !== null && renderDiff(patch),
  ];
}

/** What `update-code` would write, and beside it the other choice if a value is shared. */
export function draftCards({ draft, approval }: CaseView): Content {
  if (!draft || (approval && approval.path !== 'update-code')) return false;
  if (draft.problem !== null) {
    const problem = callout('warn', `The patch could not be drafted, and the next check tries again. ${draft.problem}`);
    return card('The patch that update-code would write', html`<div class="body">${problem}</div>`, { id: 'draft' });
  }
  const unproven = draft.patch !== null && html`<footer>A plan proves this patch after it is approved.</footer>`;
  return [
    card('The patch that update-code would write', [renderDraft(draft), unproven], { id: 'draft' }),
    draft.forAll &&
      card('The patch if you change it for all', [
        renderDraft(draft.forAll),
        html`<footer>This also changes ${sharersText(draft)}.</footer>`,
      ]),
  ];
}

/** Why the patch of an open case is not offered for merging. */
function patchStanding({ merged, phase }: CaseView, { outcome, defaultBranch }: Fix): Html {
  if (merged) return callout('info', `This change is on ${defaultBranch}, so there is nothing left to merge.`);
  if (phase === 'preparing' && outcome === 'proven')
    return callout('warn', 'This patch is being checked again. If it is not merged yet, wait for the result.');
  return callout('bad', 'Do not merge this patch: it has not passed its checks against the current default branch.');
}

function describeProof({ exitCode, otherFindings }: NonNullable<Fix['proof']>, outcome: Fix['outcome']): string {
  if (exitCode === 0) return 'That plan shows no changes.';
  if (outcome !== 'proven') return 'That plan still shows changes.';
  const others = otherFindings ? ` The patch leaves alone ${counted(otherFindings, 'finding')} of other cases.` : '';
  return `For this case, that plan shows only what the path expects.${others}`;
}

export function patchCard(view: CaseView): Html | false {
  const { environment, id, fix, patch, open, merged } = view;
  if (!fix?.patch) return false;
  const { proof, branch, defaultBranch, base } = fix;
  const download = html`<a class="button" href="/api${caseUrl(environment, id)}/patch">${icon('download')}Download</a>`;
  return card(
    merged ? 'Merged patch' : open ? 'Proposed patch' : 'Patch',
    [
      patch === null && open && html`<div class="body">${patchStanding(view, fix)}</div>`,
      renderDiff(fix.patch),
      html`<footer>
        On <code>${branch}</code>.
        ${proof && html`Planned ${ago(proof.at)} against ${defaultBranch} at <code>${base.slice(0, 10)}</code>. ${describeProof(proof, fix.outcome)}`}
      </footer>`,
    ],
    { aside: patch !== null && download },
  );
}

export function checksCard({ checks, checkedPath, path, phase }: CaseView): Html | false {
  if (checks.length === 0) return false;
  // Until it is approved in full, a check fails only because an approver has yet to supply something, so it is not shown as
  // refused.
  const isDecided = path !== null && phase !== 'awaiting-second-approval';
  const [tone, word] = isDecided ? ['bad', 'Refused'] : ['warn', 'Not met yet'];
  const item = ({ name, reason, note }: ReconcileCheck): Html =>
    html`<li class="remark ${reason ? tone : 'good'}">
      ${icon(!reason ? 'check' : isDecided ? 'cross' : 'clock')}
      <div>
        <span class="unseen">${reason ? word : 'Passed'}: </span
        >${capital(name)}${(reason ?? note) && html`<small>${plainly(reason ?? note ?? '')}</small>`}
      </div>
    </li>`;
  const passed = checks.filter(({ reason }) => !reason).length;
  return card(
    `Checks for ${checkedPath ?? path ?? ''}`,
    html`<ul class="body stack checks">
      ${checks.map(item)}
    </ul>`,
    {
      aside: quiet(`${passed} of ${checks.length} passed`),
    },
  );
}

const MOST_FINDINGS = 10;

function environmentPart(other: Elsewhere): Content {
  const { environment, summary, findings, findingCount } = other;
  const said = html`<strong>${environment}.</strong> ${capital(summary)}.`;
  const shown = needsReading(other) ? findings.slice(0, MOST_FINDINGS) : [];
  const left = needsReading(other) ? findingCount - shown.length : 0;
  return [
    html`<div class="body">
      ${isRefusal(other) ? callout('bad', said) : needsReading(other) ? callout('warn', said) : said}
    </div>`,
    shown.map(renderFinding),
    left > 0 && html`<div class="body">And ${counted(left, 'more finding')} in ${environment}.</div>`,
  ];
}

export function elsewhereCard({ fix }: CaseView): Html | false {
  if (!fix?.elsewhere?.length) return false;
  return card('Other environments that use the changed files', byConcern(fix.elsewhere).map(environmentPart));
}

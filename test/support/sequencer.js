import Sequencer from '@jest/test-sequencer';

const LONGEST =
  `deploy aws-burst aws-verified two-people aws-hidden-edits azure-member-imports aws-members aws-loop bicep verified pipelines azure-members bicep-members azure-adoption decisions install demo
  aws-pipeline resilience azure-watch fixes detect aws-reverts outages routing faults aws-member-imports aws-triage gitea shared-fixes azure-handover cloudtrail notifications azure-orphans console
  schedules init-cache`.split(/\s+/);

const rank = ({ path }) => {
  const position = LONGEST.findIndex(
    (name) => path.endsWith(`journeys/${name}.test.ts`) || path.endsWith(`long/${name}.test.ts`),
  );
  return position >= 0 ? position : LONGEST.length + Number(!path.includes('journeys/'));
};

/** A fresh clone has no timings, and a long file that starts last leaves a core idle. */
export default class LongestFirst extends Sequencer {
  sort(tests) {
    return [...tests].sort((a, b) => rank(a) - rank(b));
  }
}

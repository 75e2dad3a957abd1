// Journals and reports are records: they keep the exact terms of the release that wrote them, such as a digest or an
// exit code. A page says the same for somebody who has not read the manual.
import { withControls } from '../../report/fields.js';
import { html, type Content } from './html.js';

/** Each is a whole phrase of driftwarden's, so that it does not match what a person wrote beside it. */
const REWORDINGS: [RegExp, string][] = [
  [/ for digest [\da-f]+(?=:| \(the approver names )/, ''],
  [/\(the approver names (.+?) as the caller\)/, '(the approver says that $1 made the change)'],
  [/^the digest is not that of the current findings: they changed/, 'the findings changed'],
  [/(the plan of (?:[\da-f]+|the default branch)) exited 0/g, '$1 showed no changes'],
  [/but only because a case was overtaken/, 'but only because an approval was bypassed'],
  [/ ended as overtaken/, ' ended with an approval bypassed'],
  [/\. Exit 0 is out of reach: /, '. No plan can be empty: '],
  [/so every plan reads it and exits 2/g, 'so every plan reads it and is never empty'],
  [/the engine exits 2 although/g, 'the engine reports changes although'],
  [/^Coverage has fallen since/, 'Fewer resources are compared since'],
  [/^only this caller (?=(?:re)?wrote )/, 'nobody else '],
  [/ \(on ([\da-f]{7,40})\)$/, ' (checked against commit $1)'],
  [/in no watched state/g, "in no environment's state"],
  [/in a state that is not watched,/g, 'in a state that driftwarden does not check,'],
  [/^the environment is no longer watched,/, 'the environment has left the configuration,'],
];

/** A command that a message quotes. */
const COMMAND = /"((?:driftwarden|temporal) [^"]+)"/;

/** For text that driftwarden wrote. Never give it text that is wholly a person's, such as a note. */
export function inPageWords(text: string): string {
  return REWORDINGS.reduce((all, [term, words]) => all.replace(term, words), withControls(text));
}

/** The same as markup, in which a quoted command is shown as one. */
export function plainly(text: string): Content {
  return inPageWords(text)
    .split(COMMAND)
    .map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

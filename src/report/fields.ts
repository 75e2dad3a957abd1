// A refusal names the field of the request, as the API and a signal have it. A terminal has a flag for that field, and a
// page has a control.

/** A phrase of a refusal, and what a terminal and a page say in its place. */
const PHRASES: [field: string, flag: string, control: string][] = [
  ['give "caller"', 'give --caller WHO', 'fill in "Who made the change"'],
  ['give "acceptCost"', 'give --accept-cost', 'tick the box that accepts the cost'],
  ['give "acceptUnchecked"', 'give --accept-unchecked', 'tick the box that accepts it'],
  ['give "acceptUntracked":', 'give --accept-untracked', 'tick the box that accepts all'],
  ['give "set"', 'give --set NAME=VALUE', 'fill in "Parameters"'],
  ['back with "rollback"', 'back with --rollback TEXT', 'back under "How to roll back"'],
  ['each with "allowDestroy"', 'each with --allow-destroy', 'each by ticking its box'],
  ['name it with "into"', 'name it with --into', 'choose it under "Into the environment"'],
  ['"into" names', '--into names', '"Into the environment" names'],
  ['"into" goes', '--into goes', '"Into the environment" goes'],
  ['"forAll" goes', '--for-all goes', '"Change it for all" goes'],
  ['"expires" goes', '--expires goes', 'a last day goes'],
  ['"set" goes', '--set goes', '"Parameters" goes'],
  ['"set" gives', '--set gives', '"Parameters" gives'],
  ['"set" is for', '--set is for', '"Parameters" is for'],
  ['with "ref"', 'with --ref', 'with "Your own branch"'],
  ['use "ref"', 'use --ref', 'use "Your own branch"'],
];

export function withFlags(text: string): string {
  return PHRASES.reduce((all, [field, flag]) => all.replaceAll(field, flag), text);
}

/** Stored refusals may name the flag, so both forms are replaced. */
export function withControls(text: string): string {
  return PHRASES.reduce((all, [, flag, control]) => all.replaceAll(flag, control), withFlags(text));
}

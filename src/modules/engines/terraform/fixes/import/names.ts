import type { ImportTarget } from '../../../../../domain/fixes/draft.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';

const LONGEST_NAME = 60;

/** A name in Terraform's style. `noun` leads one that would start with a digit, and stands in for an empty one. */
function identifier(text: string, noun: string): string {
  const words = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  const name = (words ?? []).join('_').slice(0, LONGEST_NAME).replace(/_$/, '');
  return /^[a-z]/.test(name) ? name : [noun, name].filter(Boolean).join('_');
}

export function unusedName(name: string, isTaken: (name: string) => boolean): string {
  let found = name;
  for (let count = 2; isTaken(found); count++) found = `${name}_${count}`;
  return found;
}

/** Its label in the state that it comes from, or else its name in the cloud. */
export function resourceName({ label, name, id }: ImportTarget, type: string, redactor: Redactor): string {
  // A secret that has lost its capitals and punctuation would no longer be recognised.
  const [own, ...others] = [label, name, id.replace(/^.*[:/](?=.)/s, '')].map((text) =>
    text && redactor.text(text) === text ? text : '',
  );
  if (own && /^[A-Za-z_][\w-]*$/.test(own)) return own;
  return identifier([own, ...others].find(Boolean) ?? '', type.replace(/^.*_/, ''));
}

/** The engines read a file whose name ends in `_override` as changes to other files. */
export function fileName(subject: string, isTaken: (file: string) => boolean): string {
  const stem = `imported_${identifier(subject, 'resource')}`.replace(/_override$/, '_overrides');
  return `${unusedName(stem, (name) => ['tf', 'tofu'].some((ending) => isTaken(`${name}.${ending}`)))}.tf`;
}

import { printableText } from '../domain/text.js';

const WIDTH = 118;

interface PolicyText {
  environment: string;
  unknownTypes: string[];
  gaps: string[];
  notes: string[];
  terraform: string;
}

/** Names come from the code, so no line break in one may end the comment. */
function comment(text: string): string[] {
  const lines = printableText(text).match(new RegExp(`\\S.{0,${WIDTH - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return ['#', ...lines.map((line) => `# ${line}`)];
}

/** The Terraform that grants the rights, under comments that say what it lacks and what it risks. */
export function renderPolicy({ environment, unknownTypes, gaps, notes, terraform }: PolicyText): string[] {
  const unknown = unknownTypes.length ? [`The rights for these types are not known: ${unknownTypes.join(', ')}.`] : [];
  const head = [
    terraform
      ? `The least rights with which driftwarden can check ${environment}.`
      : `${environment} needs no rights that driftwarden can write.`,
    ...[...unknown, ...gaps].map((gap) => `INCOMPLETE: ${gap}`),
    ...notes,
  ];
  return [...head.flatMap(comment).slice(1), ...(terraform ? ['', ...terraform.split('\n')] : [])];
}

import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fixture } from './cli.js';

/** The files of a repository in test/fixtures/faults, by path. */
export function layout(name) {
  const top = fixture(`faults/${name}`);
  const files = readdirSync(top, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(top, path), readFileSync(path, 'utf8')]));
}

export const block = (head, ...lines) => `${head} {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;

export const stackBlock = (head, source, path, ...lines) =>
  block(head, `source = "${source}"`, `path = "${path}"`, ...lines);

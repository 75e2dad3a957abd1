import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { createProgram } from '../../src/cli/program.js';
import { packageFile } from '../../src/infra/files/paths.js';

const read = (path) => readFileSync(packageFile(path), 'utf8');
const exists = (path) => existsSync(packageFile(path));
const filesIn = (folder, ending) =>
  readdirSync(packageFile(folder), { recursive: true })
    .filter((name) => ending.test(name) && !/^fixtures|node_modules/.test(name))
    .map((name) => join(folder, name));

/** The anchor that GitHub gives a heading. */
const toAnchor = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\d _-]/gu, '')
    .replaceAll(' ', '-');

function parsePage(path) {
  const blocks = new MarkdownIt().parse(read(path), {});
  const inline = blocks.flatMap(({ children }) => children ?? []);
  const targets = inline.map((token) => token.attrGet('href') ?? token.attrGet('src'));
  return {
    anchors: blocks.flatMap(({ type }, index) => (type === 'heading_open' ? toAnchor(blocks[index + 1].content) : [])),
    links: targets
      .filter((target) => target && !/^https?:/.test(target))
      .map((target) => {
        const [file, anchor] = target.split('#');
        return { target, file: file ? join(dirname(path), file) : path, anchor };
      }),
    spans: inline.filter(({ type }) => type === 'code_inline').map(({ content }) => content),
    scripts: blocks.filter(({ info }) => info === 'sh').map(({ content }) => content.replaceAll('\\\n', ' ')),
  };
}

const MANUAL = filesIn('docs', /\.md$/);
const pages = new Map(['README.md', 'CHANGELOG.md', ...MANUAL].map((path) => [path, parsePage(path)]));

/** What `find` returns for each page, with the page's name in front. */
const onEveryPage = (find) => [...pages].flatMap(([path, page]) => find(page).map((found) => `${path}: ${found}`));

const program = createProgram();
const flagsOf = (command) => command.options.map(({ long }) => long);

test('every relative link leads to a file, and to a heading in it', () => {
  const isBroken = ({ file, anchor }) => !exists(file) || (anchor && !pages.get(file)?.anchors.includes(anchor));
  expect(onEveryPage(({ links }) => links.filter(isBroken).map(({ target }) => target))).toEqual([]);
});

test('the index links to every page', () => {
  const linked = pages.get('docs/README.md').links.map(({ file }) => file);
  expect(MANUAL.filter((path) => !linked.includes(path))).toEqual(['docs/README.md']);
});

test('every page that the code names exists', () => {
  const code = ['src', 'sandbox', 'bench', 'test', 'examples', 'policies'].flatMap((folder) =>
    filesIn(folder, /\.(?:ts|js|json|yaml)$/),
  );
  const named = [...code, 'docker-compose.yml', 'Dockerfile', 'eslint.config.js'].flatMap(
    (path) => read(path).match(/\bdocs\/[\w/-]+\.md/g) ?? [],
  );
  expect(named).toContain('docs/reference/configuration.md');
  expect(named.filter((path) => !exists(path))).toEqual([]);
});

test('every source path that the manual names exists', () => {
  // A word in capitals, as in src/modules/KIND/NAME, stands for any name.
  const isPath = (span) => /^(?:src|test|bench|sandbox|scripts|policies|examples|docs|\.ci)\/[a-z\d./-]*$/.test(span);
  expect(onEveryPage(({ spans }) => spans.filter(isPath))).not.toEqual([]);
  expect(onEveryPage(({ spans }) => spans.filter((span) => isPath(span) && !exists(span)))).toEqual([]);
});

test('every command is in the reference, with each of its flags', () => {
  const { spans } = pages.get('docs/reference/commands.md');
  const wordsOf = (texts) => texts.flatMap((text) => text.split(/[\s[\]]+/));
  const sections = read('docs/reference/commands.md').split(/^#+ /m);
  const section = (heading) => sections.find((text) => text.startsWith(`${heading}\n`))?.match(/--[a-z-]+/g) ?? [];
  const missing = program.commands.flatMap((command) => {
    const name = command.name();
    const documented = [
      ...wordsOf(spans.filter((span) => span.split(' ')[0] === name)),
      ...section(`\`${name}\``),
      ...section('Options of every command'),
      ...(flagsOf(command).includes('--partly') ? section('Selections') : []),
    ];
    const expected = [name, ...flagsOf(program), ...flagsOf(command)];
    return expected.filter((word) => !documented.includes(word)).map((word) => `${name}: ${word}`);
  });
  expect(missing).toEqual([]);
});

test('every example uses a command and flags that exist', () => {
  const examples = ({ scripts, spans }) =>
    [...scripts, ...spans].flatMap((text) => text.match(/(?<![\w/=-])driftwarden [a-z][^\n|&#]*/g) ?? []);
  const isWrong = (example) => {
    const command = program.commands.find((known) => known.name() === example.split(' ')[1]);
    const known = command ? [...flagsOf(program), ...flagsOf(command)] : [];
    return !command || (example.match(/--[a-z-]+/g) ?? []).some((flag) => !known.includes(flag));
  };
  expect(onEveryPage(examples).length).toBeGreaterThan(50);
  expect(onEveryPage((page) => examples(page).filter(isWrong))).toEqual([]);
});

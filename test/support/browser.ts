import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { findChromium, NO_CHROMIUM } from '../../sandbox/chromium.js';

const require = createRequire(import.meta.url);
const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');

/** Chromium's own services stay quiet, and no name resolves but this machine's. */
const OFF_THE_NETWORK = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-sync',
  '--disable-component-update',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

export function launchBrowser() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NO_CHROMIUM);
  return require('playwright-core').chromium.launch({ executablePath, args: OFF_THE_NETWORK });
}

/** `page.faults` has what its scripts threw and its policy blocked, and `page.hosts` whom it asked for anything. */
export async function openPage(browser, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(120_000);
  Object.assign(page, { faults: [], hosts: new Set() });
  page.on('pageerror', ({ message }) => page.faults.push(message));
  page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && page.faults.push(line.text()));
  page.on('request', (request) => page.hosts.add(new URL(request.url()).host));
  return page;
}

/** What axe finds that is serious or critical, and a page that is wider than its screen. */
export async function accessProblems(page) {
  await page.evaluate(AXE);
  const { violations, passes } = await page.evaluate('axe.run({ preload: false })');
  expect(passes.map(({ id }) => id)).toContain('color-contrast');
  const isTooWide = await page.evaluate('document.documentElement.scrollWidth > innerWidth');
  return [
    ...violations
      .filter(({ impact }) => ['serious', 'critical'].includes(impact))
      .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    ...(isTooWide ? ['it scrolls sideways'] : []),
  ];
}

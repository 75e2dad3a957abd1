// Renews the pictures in docs/images, of the console with an invented fleet and of Temporal's UI. With FOLDER, it also
// takes every page of the console: npm run screenshots [FOLDER]
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { DAY, HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { inspect } from '../../src/operator/inspect.js';
import { launchBrowser, openPage } from '../support/browser.js';
import { fixture } from '../support/cli.js';
import { consoleOf, Visitor } from '../support/http.js';
import { Stack } from '../support/stack.js';
import { takeTemporalScreenshots } from './temporal-screenshot.js';

const DESKTOP = { width: 1360, height: 935 };
const PHONE = { width: 390, height: 844 };
const DAYS = 20;

const known = { pipeline: ['ci-apply'], service: [], person: [] };
const aws = await inspect({
  file: fixture('aws-mixed/plan.json'),
  auditLogs: [fixture('aws-mixed/cloudtrail.json')],
  known,
});
const azure = await inspect({
  file: fixture('azure-orphans/plan.json'),
  inventory: fixture('azure-orphans/inventory.json'),
  auditLogs: [],
  known,
});
const ofType = (wanted) => aws.findings.filter(({ type }) => type === wanted);
const orphans = azure.findings.filter(({ cause }) => cause === 'orphaned');

/** Each owner, and what the check of so many days ago found. */
const FLEET: Record<string, [string, (daysAgo: number) => typeof orphans]> = {
  'network-prod': ['network', (days) => (days === 0 || days === 9 ? ofType('aws_security_group') : [])],
  'security-hub': ['security', (days) => (days < 3 ? orphans : [])],
  'payments-prod': ['payments', (days) => (days === 0 || (days > 11 && days < 15) ? ofType('aws_instance') : [])],
  'payments-staging': ['payments', (days) => (days === 6 || days === 7 ? ofType('aws_instance') : [])],
  'network-staging': ['network', (days) => (days === 16 ? ofType('aws_security_group') : [])],
  'data-lake': ['data', () => []],
  'dns-zones': ['network', () => []],
};

async function fill(stack: Stack) {
  for (const [name, [owner]] of Object.entries(FLEET))
    stack.environment(name, { owner, schedule: '@every 24h', production: name.endsWith('prod') });
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  const open = {};
  for (const [index, [name, [, findingsOf]]] of Object.entries(FLEET).entries()) {
    const checks = new RecordedChecks(openStore(config), config.environments.get(name));
    const { coverage } = name === 'security-hub' ? azure : aws;
    for (let days = DAYS; days >= 0; days--) {
      const findings = findingsOf(days);
      const at = Date.now() - days * DAY - (index * 3 + 4) * MINUTE;
      for (const { id, digest } of findings.length ? [] : checks.state.cases) {
        const decision = {
          path: 'revert-live',
          reason: 'It was temporary',
          rollback: 'Set it again',
          caller: 'on-call',
        };
        checks.send('approve', { ...decision, case: id, digest, actor: 'approver' }, instant(at - HOUR));
      }
      await checks.check(instant(at), findings, { coverage });
    }
    await checks.save();
    open[name] = checks.state;
  }
  return open;
}

const stack = new Stack();
const browser = await launchBrowser();
try {
  await takeTemporalScreenshots(browser, packageFile('docs/images'));
  const states = await fill(stack);
  stack.machine.env.DRIFTWARDEN_ACTOR = 'approver@example.com';
  await stack.start();
  const url = consoleOf(stack.printed);
  await until('the schedules', async () => (await new Visitor(url).json('/api/environments')).counts.clean > 0);
  const caseOf = (name) => `/environments/${name}/cases/${states[name].cases.at(-1).id}`;
  const pages = {
    fleet: '/',
    case: caseOf('network-prod'),
    orphans: caseOf('security-hub'),
    environment: '/environments/network-prod',
    check: `/environments/payments-prod/checks/${states['payments-prod'].lastCheck.id}`,
    history: '/history',
    inbox: '/inbox',
    unmanaged: '/unmanaged',
  };
  async function take(name, path, options, fullPage) {
    const page = await openPage(browser, options);
    await page.goto(url + pages[name]);
    await page.screenshot({ path, fullPage });
    await page.context().close();
  }
  for (const name of ['fleet', 'case', 'inbox'])
    await take(name, packageFile(`docs/images/${name}.png`), { viewport: DESKTOP }, false);
  const folder = process.argv[2];
  for (const name of folder ? Object.keys(pages) : []) {
    await take(name, join(folder, `${name}-desktop.png`), { viewport: DESKTOP, colorScheme: 'light' }, true);
    await take(name, join(folder, `${name}-phone.png`), { viewport: PHONE, colorScheme: 'dark' }, true);
  }
} finally {
  await browser.close();
  await stack.stop();
}

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { readLocalAddress } from '../../src/infra/temporal/target.js';
import { openPage } from '../support/browser.js';
import { file, localBackend, localProvider } from '../support/roots.js';
import { Stack } from '../support/stack.js';

/** Long enough for the stop to be the widest bar on the timeline. */
const TIME_AT_STOP = 20_000;

/** Takes Temporal's timeline and Current Details for a real drift that waits for approval. */
export async function takeTemporalScreenshots(browser, folder: string) {
  const stack = new Stack();
  try {
    const files = { 'backend.tf': localBackend(stack, 'prod') + localProvider(), 'main.tf': file(stack, 'motd') };
    await stack.repository('prod', files).apply();
    rmSync(join(stack.folder, 'motd.txt'));
    const port = await getPort();
    stack.config.console = { url: `http://127.0.0.1:${port}` };
    stack.environment('prod');
    await stack.start('up', '--port', String(port));
    await stack.check('prod');
    await sleep(TIME_AT_STOP);

    const { uiPort } = await readLocalAddress(join(stack.folder, '.driftwarden'));
    const { runId } = await stack.client().workflow.getHandle('drift/prod').describe();
    const page = await openPage(browser, { viewport: { width: 1360, height: 935 } });
    await page.goto(`http://127.0.0.1:${uiPort}/namespaces/default/workflows/drift%2Fprod/${runId}/timeline`);
    await page.getByText('STOP: approval of case').waitFor();
    await page.screenshot({ path: join(folder, 'temporal.png') });
    await page.goto(page.url().replace(/timeline$/, 'user-metadata'));
    await page.frameLocator('iframe').last().getByText('temporal workflow signal').waitFor();
    await page.screenshot({ path: join(folder, 'temporal-details.png') });
    await page.context().close();
  } finally {
    await stack.stop();
  }
}

// Works a case's page by its forms' purposes and its fields' names, which stay the same when the page is reworded.
import { until } from '../../sandbox/processes.js';
import { openPage } from './browser.js';

export const untilPhase = (page, phase) => page.locator(`.heading[data-phase="${phase}"]`).waitFor();

export const formFor = (page, purpose) => page.locator(`form[name="${purpose}"], form[name^="${purpose} "]`);

export const fieldOf = (page, purpose, name) => formFor(page, purpose).locator(`[name="${name}"]`);

export const typedCard = (page) => page.getByRole('region', { name: 'What you typed' });

/** Opens the form if it is folded. `path` is chosen before the other fields are filled in. */
export async function fillIn(page, purpose, { path = undefined, ...fields }) {
  const form = formFor(page, purpose);
  await form.waitFor({ state: 'attached' });
  if (!(await form.isVisible())) await page.locator('details', { has: form }).locator('summary').click();
  if (path) await form.locator(`[name=path][value="${path}"]`).check();
  for (const [name, text] of Object.entries(fields)) await fieldOf(page, purpose, name).fill(text);
}

export async function clickThrough(page, target) {
  await Promise.all([page.waitForEvent('load'), target.click()]);
}

export const send = (page, purpose) => clickThrough(page, formFor(page, purpose).getByRole('button'));

export async function signedIn(browser, url, user, options = {}) {
  const page = await openPage(browser, { reducedMotion: 'reduce', ...options });
  await page.goto(url);
  await page.getByLabel('User').fill(user);
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.locator('#live').waitFor();
  return page;
}

/** Lets the session's cookie run out. The session at the provider goes on, so the next sign-in asks for nothing. */
export async function expireSession(page) {
  const context = page.context();
  const session = async () => (await context.cookies()).find(({ name }) => name === 'driftwarden-session');
  await context.addCookies([{ ...(await session()), expires: Date.now() / 1000 + 1 }]);
  await until('the session to end', async () => !(await session()));
}

import { messageOf } from '../src/domain/errors.js';
import { installAzurite } from './azurite.js';
import { installChromium } from './chromium.js';
import { installTools, SLOW_TOOLS, TOOLS, type ToolName } from './tools.js';

// Without a browser only the console's journey fails, so the other tests still run.
const browser = installChromium().catch((error: unknown) => {
  console.error(messageOf(error));
});
const names = (Object.keys(TOOLS) as ToolName[]).filter(
  (name) => process.env.SLOW_JOURNEYS ?? !SLOW_TOOLS.includes(name),
);
try {
  await Promise.all([installTools(names), installAzurite()]);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
await browser;

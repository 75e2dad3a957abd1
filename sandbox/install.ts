import { messageOf } from '../src/domain/errors.js';
import { installAzurite } from './azurite.js';
import { installChromium } from './chromium.js';
import { installPromtool } from './promtool.js';
import { recordSchemas } from './record-schemas.js';
import { installTools, SLOW_TOOLS, TOOLS, type ToolName } from './tools.js';

const report = (error: unknown): void => {
  console.error(messageOf(error));
};
// Without one of these only the tests that use it fail, so the others still run. They take turns at apt-get.
const fromDebian = installChromium()
  .catch(report)
  .then(() => (process.env.SLOW_JOURNEYS ? installPromtool() : undefined))
  .catch(report);
const names = (Object.keys(TOOLS) as ToolName[]).filter(
  (name) => process.env.SLOW_JOURNEYS ?? !SLOW_TOOLS.includes(name),
);
try {
  await Promise.all([installTools(names), installAzurite()]);
  await Promise.all(
    (['aws', 'azurerm'] as const).filter((name) => names.includes(`${name}Provider`)).map(recordSchemas),
  );
} catch (error) {
  report(error);
  process.exitCode = 1;
}
await fromDebian;

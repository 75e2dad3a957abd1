import { messageOf } from '../src/domain/errors.js';
import { installTools, TOOLS, type ToolName } from './tools.js';

try {
  await installTools(Object.keys(TOOLS) as ToolName[]);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

import { DefaultLogger, type LogEntry, type Logger } from '@temporalio/worker';
import { messageOf } from '../../domain/errors.js';
import { printableText } from '../../domain/text.js';
import { instant } from '../../domain/time.js';

/** The SDK's own chatter is kept only from warnings up. */
function isWanted({ level, meta, message }: LogEntry): boolean {
  // The plan queues have no workflows, by design.
  if (message.startsWith('No workflows registered')) return false;
  return level === 'WARN' || level === 'ERROR' || meta?.sdkComponent === undefined || meta.sdkComponent === 'activity';
}

/** One line for each entry, on standard error. */
export function createLogger(format: 'text' | 'json'): Logger {
  return new DefaultLogger('INFO', (entry) => {
    if (!isWanted(entry)) return;
    const { level, meta } = entry;
    const message = meta?.error ? `${entry.message}: ${messageOf(meta.error)}` : entry.message;
    const time = instant(Date.now());
    const line =
      format === 'json'
        ? JSON.stringify({ time, level, message, workflowId: meta?.workflowId as unknown })
        : `${time} ${level.padEnd(5)} ${printableText(message)}`;
    process.stderr.write(`${line}\n`);
  });
}

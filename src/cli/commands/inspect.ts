import { NO_KNOWN_PRINCIPALS, type KnownPrincipals } from '../../domain/attribution/audit-log.js';
import { UserError } from '../../domain/errors.js';
import { EXIT_CODES, unknownReport } from '../../domain/findings/report.js';
import { inspect } from '../../operator/inspect.js';
import { reportLines } from '../../report/report.js';
import { print, printError, type CommonOptions } from '../output.js';

interface InspectOptions extends CommonOptions {
  configGiven: boolean;
  auditLog?: string[];
  inventory?: string;
  noise?: string;
  outDir?: string;
}

async function knownPrincipals({ config, configGiven }: InspectOptions): Promise<KnownPrincipals> {
  if (!configGiven) return NO_KNOWN_PRINCIPALS;
  const { loadConfig } = await import('../../config/load.js');
  return (await loadConfig(config)).principals;
}

export async function inspectCommand(file: string, options: InspectOptions): Promise<void> {
  try {
    const { auditLog: auditLogs = [], inventory, noise, outDir } = options;
    const known = await knownPrincipals(options);
    const report = await inspect({ file, auditLogs, inventory, noise, known, outDir, variables: process.env });
    print(options, report, reportLines);
    if (options.json && report.error) printError(report.error.message);
    process.exitCode = EXIT_CODES[report.verdict];
  } catch (error) {
    if (!(error instanceof UserError) || !options.json) throw error;
    print(options, unknownReport({ kind: 'input', message: error.message }), reportLines);
    printError(error.message);
    process.exitCode = EXIT_CODES.unknown;
  }
}

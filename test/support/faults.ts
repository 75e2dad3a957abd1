import { NO_KNOWN_PRINCIPALS } from '../../src/domain/attribution/audit-log.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { inspect } from '../../src/operator/inspect.js';

export const inspectFault = (name) =>
  inspect({ file: packageFile(`test/fixtures/faults/${name}.json`), auditLogs: [], known: NO_KNOWN_PRINCIPALS });

import type { Environment } from '../config/schema.js';
import type { AuditLog } from '../domain/attribution/audit-log.js';
import { CloudTrailLog } from './aws/cloudtrail-log.js';
import type { EngineSession, SessionContext } from './engine.js';
import { engineEnvironment } from './terraform/engine-binary.js';
import { TerraformSession } from './terraform/session.js';

const ENGINES: Record<Environment['engine'], new (context: SessionContext) => EngineSession> = {
  terraform: TerraformSession,
  opentofu: TerraformSession,
};

export function openSession(context: SessionContext): EngineSession {
  return new ENGINES[context.environment.engine](context);
}

/** One log for each cloud, read with the same settings as the plan. */
export function auditLogsOf(environment: Environment, parentEnv: NodeJS.ProcessEnv): AuditLog[] {
  return [new CloudTrailLog(environment.aws, engineEnvironment(environment, parentEnv))];
}

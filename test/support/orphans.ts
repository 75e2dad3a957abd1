import { findOrigins } from '../../src/modules/engines/terraform/code/origins.js';

/** A writer's context whose orphans name the commit that dropped them, as they do after a check. */
export async function withOriginsFound(context) {
  const wanted = context.plan.resources.filter(({ after }) => after !== null).map(({ address }) => address);
  const orphans = context.findings.filter(({ cause }) => cause === 'orphaned').map(({ address }) => address);
  const origins = await findOrigins(orphans, wanted, context);
  return {
    ...context,
    findings: context.findings.map((finding) => ({ ...finding, origin: origins.get(finding.address) })),
  };
}

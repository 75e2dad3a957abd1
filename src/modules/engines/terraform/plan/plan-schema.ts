import { z } from 'zod';
import type { Json } from '../../../../domain/json.js';
import type { PlannedAction, ValueSchema } from '../../../../domain/plan/plan.js';

// Values are not walked here: they came from JSON.parse, and a large plan is nearly all values.
const json = z.custom<Json | undefined>().optional();

const ACTIONS = new Map<string, PlannedAction>([
  ...(['no-op', 'create', 'read', 'update', 'delete', 'forget'] as const).map((action) => [action, action] as const),
  ['delete,create', 'replace'],
  ['create,delete', 'replace'],
  ['create,forget', 'replace-and-forget'],
  ['forget,create', 'replace-and-forget'],
]);

const Change = z.object({
  actions: z.array(z.string()).transform((actions, context) => {
    const action = ACTIONS.get(actions.join());
    if (!action) context.addIssue(`the action "${actions.join().slice(0, 40)}" is not one that this version knows`);
    return action ?? z.NEVER;
  }),
  before: json,
  after: json,
  before_sensitive: json,
  after_sensitive: json,
  after_unknown: json,
  importing: json,
  replace_paths: z.array(z.array(z.unknown())).nullish(),
});
export type Change = z.infer<typeof Change>;

const ResourceChange = z.object({
  address: z.string(),
  previous_address: z.string().optional(),
  deposed: z.string().optional(),
  mode: z.string(),
  module_address: z.string().optional(),
  type: z.string(),
  name: z.string().optional(),
  provider_name: z.string().optional(),
  action_reason: z.string().optional(),
  change: Change,
});
export type ResourceChange = z.infer<typeof ResourceChange>;

/** Terraform 1.0.0 gives a drift entry no address. */
const DriftEntry = ResourceChange.extend({
  address: z.string().optional(),
  index: z.union([z.string(), z.number()]).optional(),
}).refine(({ address, name }) => Boolean(address ?? name), 'it has neither an address nor a name');
export type DriftEntry = z.infer<typeof DriftEntry>;

const StateModule = z.object({
  resources: z
    .array(z.object({ address: z.string(), mode: z.string(), values: json, sensitive_values: json }))
    .nullish(),
  get child_modules() {
    return z.array(StateModule).nullish();
  },
});
export type StateModule = z.infer<typeof StateModule>;

const StateValues = z.object({
  outputs: z.record(z.string(), z.object({ sensitive: z.boolean().optional(), value: json })).nullish(),
  root_module: StateModule.optional(),
});

const ConfigModule = z.object({
  resources: z
    .array(
      z.object({
        address: z.string(),
        mode: z.string(),
        expressions: json,
        count_expression: json,
        for_each_expression: json,
        depends_on: z.array(z.string()).nullish(),
      }),
    )
    .nullish(),
  outputs: z.record(z.string(), z.object({ sensitive: z.boolean().optional(), expression: json })).nullish(),
  variables: z.record(z.string(), z.object({ sensitive: z.boolean().optional(), default: json })).nullish(),
  get module_calls() {
    return z.record(z.string(), z.object({ expressions: json, module: ConfigModule.optional() })).nullish();
  },
});
export type ConfigModule = z.infer<typeof ConfigModule>;

const CheckResult = z.object({
  address: z.object({ to_display: z.string() }),
  status: z.string(),
  instances: z.array(z.object({ problems: z.array(z.object({ message: z.string() })).nullish() })).nullish(),
});

export const KeptSchema: z.ZodType<ValueSchema> = z.lazy(() =>
  z.object({
    setBy: z.enum(['provider', 'code']).optional(),
    collection: z.enum(['list', 'set', 'block', 'map']).optional(),
    element: KeptSchema.optional(),
    fields: z.record(z.string(), KeptSchema).optional(),
  }),
);

/** The fields of `show -json <planfile>` that are used. */
export const PlanJson = z.object({
  format_version: z.string().regex(/^[01]\./, 'this major version of the plan format is newer than driftwarden'),
  terraform_version: z.string().optional(),
  variables: z.record(z.string(), z.object({ value: json })).nullish(),
  resource_changes: z.array(ResourceChange).nullish(),
  resource_drift: z.array(DriftEntry).nullish(),
  output_changes: z.record(z.string(), Change).nullish(),
  deferred_changes: z.array(z.object({ resource_change: z.object({ address: z.string() }) })).nullish(),
  action_invocations: z.array(z.object({ address: z.string() })).nullish(),
  relevant_attributes: z.array(z.object({ resource: z.string() })).nullish(),
  prior_state: z.object({ values: StateValues.optional() }).nullish(),
  planned_values: StateValues.nullish(),
  configuration: z.object({ provider_config: json, root_module: ConfigModule.optional() }).nullish(),
  checks: z.array(CheckResult).nullish(),
  errored: z.boolean().optional(),
  complete: z.boolean().optional(),
  /** Added by driftwarden: the inputs that are secret although the engine was not told so. */
  driftwarden_secrets: z.array(z.string()).optional(),
  /** Added by driftwarden: the part of the providers' schemas that the plan was compared with, by resource type. */
  driftwarden_schemas: z.record(z.string(), KeptSchema).optional(),
  /** Added by driftwarden: what the unknown values read, according to the code. */
  driftwarden_references: z.array(z.tuple([z.string(), z.array(z.string())])).optional(),
});
export type PlanJson = z.infer<typeof PlanJson>;

import { isObject, type Json } from '../../../../domain/json.js';
import { wideAmong } from '../../../../domain/risk/addresses.js';
import { textsOf } from '../../../../domain/risk/blocks.js';

/** One test of an IAM statement's `Condition`. Its operator and key are in lower case. */
export interface Clause {
  operator: string;
  key: string;
  values: string[];
}

export function readClauses(condition: Json | undefined): Clause[] {
  return Object.entries(isObject(condition) ? condition : {}).flatMap(([operator, tests]) =>
    Object.entries(isObject(tests) ? tests : {}).map(([key, values]) => ({
      operator: operator.toLowerCase(),
      key: key.toLowerCase(),
      values: textsOf(values).sort(),
    })),
  );
}

/** Keys that say who calls, and that a caller cannot choose. Anybody can send a referer, a user agent or a tag. */
const NAMES_CALLER =
  /^(?:aws:(?:principal(?:account|arn|orgid|orgpaths|servicename|servicenameslist)|source(?:account|arn|owner|orgid|orgpaths|vpc|vpce|vpcarn)|vpce(?:account|orgid|orgpaths)|userid)|kms:calleraccount|s3:dataaccesspoint(?:account|arn)|elasticfilesystem:accesspointarn|lambda:eventsourcetoken|sns:endpoint)$/;

/** These keys are true only for a call that an AWS service makes, or that comes from inside the VPC. */
const TRUE_FROM_INSIDE = /^(?:aws:principalisawsservice|elasticfilesystem:accessedviamounttarget)$/;

/** A pattern names somebody if it fixes the account, or a name where the ARN has no account. */
function namesSomebody(value: string): boolean {
  if (!value.startsWith('arn:')) return !/^(?:(?:vpce?|o)-)?[*?]/.test(value);
  const [, , , , account = '*', resource = '*'] = value.split(':');
  return account ? !/[*?]/.test(account) : !/^[*?]/.test(resource);
}

const OPERATOR = /^(?:for(?:anyvalue|allvalues):)?(?:string|numeric|date|bool|binary|(?:not)?ipaddress|arn|null)/;

export function restrictsCaller({ operator, key, values }: Clause): boolean {
  // An operator that is not known is not taken to let everybody through.
  if (!OPERATOR.test(operator)) return true;
  // These operators also pass a caller that lacks the key, or every caller but the ones named.
  if (/not|ifexists$|^forallvalues:|^null$/.test(operator) || values.length === 0) return false;
  if (key === 'aws:sourceip') return wideAmong(values).length === 0;
  if (TRUE_FROM_INSIDE.test(key)) return values.every((value) => value === 'true');
  return NAMES_CALLER.test(key) && values.every(namesSomebody);
}

/** Whether every request that passes `inner` passes `outer`. */
export function includesCondition(outer: Clause[], inner: Clause[]): boolean {
  return outer.every(({ operator, key, values }) =>
    inner.some((own) => {
      const [fewer, more] = operator.includes('not') ? [values, own.values] : [own.values, values];
      return own.operator === operator && own.key === key && fewer.every((value) => more.includes(value));
    }),
  );
}

import { HOUR, instant } from '../../src/domain/time.js';
import type { ApiCall } from './calls.js';
import {
  ACCOUNT,
  credentialsOf,
  IDENTITIES,
  memberAccountOf,
  roleArnOf,
  userIdentityOf,
  webTokenOf,
} from './identities.js';

const fields = (values: Record<string, string>): string =>
  Object.entries(values)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');

const answer = (name: string, result: Record<string, string>): [number, string] => [
  200,
  fields({ [`${name}Response`]: fields({ [`${name}Result`]: fields(result) }) }),
];

/** moto takes any token for any role, and does not know the sandbox's callers. Undefined for a call that it may answer. */
export function answerSts({ name, parameters, accessKeyId }: ApiCall): [status: number, xml: string] | undefined {
  if (name === 'GetCallerIdentity') {
    const Account = memberAccountOf(accessKeyId);
    if (Account)
      return answer(name, { Arn: `arn:aws:sts::${Account}:assumed-role/plan/worker`, Account, UserId: accessKeyId });
    const { arn } = userIdentityOf(accessKeyId);
    return typeof arn === 'string' ? answer(name, { Arn: arn, Account: ACCOUNT, UserId: accessKeyId }) : undefined;
  }
  if (name !== 'AssumeRoleWithWebIdentity') return undefined;
  const identity = IDENTITIES.find(
    (identity) => parameters.roleArn === roleArnOf(identity) && parameters.webIdentityToken === webTokenOf(identity),
  );
  if (!identity) {
    const error = fields({ Type: 'Sender', Code: 'AccessDenied', Message: 'The role does not trust this token.' });
    return [403, fields({ ErrorResponse: fields({ Error: error }) })];
  }
  const { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey } = credentialsOf(identity);
  const Expiration = instant(Date.now() + HOUR);
  return answer(name, {
    Credentials: fields({ AccessKeyId, SecretAccessKey, SessionToken: 'sandbox-session', Expiration }),
  });
}

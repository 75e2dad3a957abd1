#!/usr/bin/env node
import { CommanderError } from 'commander';
import { hasCode } from '../domain/errors.js';
import { proxyVariables } from '../infra/http/proxy.js';
import { fail } from './output.js';
import { createProgram } from './program.js';

// The SDK's notice about its future releases is not for driftwarden's users, and would break up a JSON log.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// Some SDKs parse these themselves, and fail on a proxy that is written with no scheme.
Object.assign(process.env, proxyVariables(process.env));

// A reader such as `head` may stop early. The exit code must still be the verdict's.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (!hasCode(error, 'EPIPE')) throw error;
  });
}

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode;
  else fail(error, process.argv.includes('--json'));
}

import { rmSync } from 'node:fs';
import { messageOf } from '../../src/domain/errors.js';
import { formatDuration } from '../../src/domain/time.js';
import { AwsCloud } from '../aws/cloud.js';
import { createMachine } from '../machine.js';
import { stopEverything } from '../processes.js';
import { installTools } from '../tools.js';
import { Guide } from './guide.js';
import { tour } from './tour.js';

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    stop.abort();
  });
}
stop.signal.addEventListener('abort', () => void stopEverything());

// The demo's own SDK clients must reach the sandbox alone, whatever this shell is signed in to.
for (const name of Object.keys(process.env).filter((key) => key.startsWith('AWS_')))
  Reflect.deleteProperty(process.env, name);
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

const machine = createMachine();
let exitCode = 1;
try {
  await installTools(['temporal', 'terraform', 'awsProvider', 'moto_server'], stop.signal);
  const startedAt = Date.now();
  const outcome = await tour(new Guide(machine, stop), machine, await AwsCloud.start(machine.folder));
  console.log(
    `\nThe reconcile is ${outcome}, after ${formatDuration(Date.now() - startedAt)}. Next, try docs/tutorial/your-repository.md.`,
  );
  exitCode = outcome === 'verified' ? 0 : 1;
} catch (error) {
  console.error(stop.signal.aborted ? '\nStopping everything.' : `\n${messageOf(error)}`);
  exitCode = stop.signal.aborted ? 130 : 1;
} finally {
  await stopEverything();
  rmSync(machine.folder, { recursive: true, force: true });
  process.exit(exitCode);
}

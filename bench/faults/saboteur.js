// Loaded into a worker before the product. On the run's orders it makes the store full, or signals the worker at a step.
import processes from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import files from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout } from 'node:timers';
import { isMainThread } from 'node:worker_threads';

let orders = {};
const isChosen = (step) => orders.at && new RegExp(orders.at.step).test(step);

function strike() {
  const { at } = orders;
  orders.at = undefined;
  if (!at) return;
  // A message this short is in the pipe when the call returns.
  process.send(at.signal);
  process.kill(process.pid, at.signal);
}

if (isMainThread) {
  process.on('message', (given) => Object.assign(orders, given));
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  // Or a worker that refuses to start would never end.
  process.channel.unref();
  const { writeFile, rename } = files;
  const { spawn } = processes;

  files.writeFile = async (path, ...rest) => {
    if (!orders.full || !String(path).startsWith(orders.full)) return writeFile(path, ...rest);
    process.send('ENOSPC');
    throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC', syscall: 'write' });
  };
  // Each strikes when the step has had its effect, and before the product hears of that.
  files.rename = async (from, to) => {
    await rename(from, to);
    if (isChosen(`PUT ${to}`)) strike();
  };
  for (const channel of ['undici:request:headers', 'http.client.response.finish'])
    subscribe(channel, ({ request }) => isChosen(`${request.method} ${request.path}`) && strike());
  processes.spawn = (program, args, ...rest) => {
    const beforeRunning = (command) => isChosen(`run ${command.join(' ')}`) && setTimeout(strike, 100);
    beforeRunning([program, ...args]);
    const child = spawn(program, args, ...rest);
    // An engine's commands are lines that a supervisor reads.
    const write = args[0]?.endsWith('/supervisor.js') && child.stdin.write.bind(child.stdin);
    if (write)
      child.stdin.write = (line) => {
        beforeRunning(['engine', ...JSON.parse(line).args]);
        return write(line);
      };
    return child;
  };
  syncBuiltinESMExports();
}

/** Aborts on the first Ctrl-C or SIGTERM. A second one exits at once; supervisors still end their children cleanly. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(130);
      controller.abort(new Error('Interrupted.'));
    });
  }
  return controller.signal;
}

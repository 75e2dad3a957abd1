// Every command loads this file through the modules' descriptors, so undici and TLS load only with the first request.
export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** A `fetch` that keeps to the proxy and CA settings in `env`. A refusal by the network is a `NetworkFailure`. */
export function fetchWith(env: NodeJS.ProcessEnv): Fetch {
  let loaded: Promise<Fetch> | undefined;
  return async (url, init) => {
    loaded ??= import('./dispatcher.js').then(({ createFetch }) => createFetch(env));
    return (await loaded)(url, init);
  };
}

// Neither git nor the engines give an error a code, so the text is all that there is to go by.
const TRANSIENT =
  /timed? ?out|deadline exceeded|connection (?:reset|refused|closed)|could(?: not|n't) (?:resolve host|connect)|failed to connect|no such host|temporary failure|(?:unexpected|early) EOF|hung up unexpectedly|throttl|rate exceeded|RequestLimitExceeded|too ?many ?requests|slow ?down|service ?unavailable|bad gateway|internal ?(?:server)? ?error|(?:status ?code|error|HTTP)[:= ]+(?:429|50[0234])\b|giving up after \d+ attempt|exceeded maximum number of attempts|plugin did not respond/i;

export function looksTransient(errorText: string): boolean {
  return TRANSIENT.test(errorText);
}

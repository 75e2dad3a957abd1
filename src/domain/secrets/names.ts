const SECRET_WORDS =
  /(?:^|_)(?:password|passwd|passphrase|secret|token|(?:private|secret|api|access|shared)_?key|connection_string|secret_(?:string|binary|value))(?:_pem|_wo|_base64)?$/;

/** Old plans carry no masks, and audit logs never do, so a value under such a name counts as a secret too. */
export function isSecretName(name: string): boolean {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/[-. ]/g, '_');
  return SECRET_WORDS.test(words.toLowerCase());
}

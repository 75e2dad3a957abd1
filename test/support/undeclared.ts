const OUTSIDE = { destructive: false, follows: [], caller: null, untracked: [] };

/** The finding of an undeclared member. `identity` is its parent's. */
export const memberOf = (type, identity, path, live, id = undefined) => ({
  ...OUTSIDE,
  address: `${type}.parent`,
  type,
  identity,
  action: 'none',
  cause: 'undeclared',
  member: { name: path, id, key: 'k', collection: 'c' },
  attributes: [
    { path, cause: 'undeclared', state: [], live: [live], code: [], elements: [{ path, cause: 'undeclared', live }] },
  ],
});

export const unmanaged = (type, id) => ({
  ...OUTSIDE,
  address: id,
  type,
  identity: { id },
  action: 'import',
  cause: 'unmanaged',
  attributes: [],
});

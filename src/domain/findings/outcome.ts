/** What became of a difference that a later plan no longer shows. Snapshots and histories hold these under the key `fates`. */
export type FindingOutcome =
  /** Live is now what the code asked for. */
  | 'converged'
  /** Live is as it was, and the code has been changed to match. */
  | 'kept'
  /** Live is now some third value. */
  | 'diverged'
  /** The resource was to be created or imported, and what is now at its address is not what was planned. */
  | 'remade'
  /** The resource has left the state, as a destroy would leave it. */
  | 'deleted'
  /** Another object has its address. */
  | 'replaced'
  /** The resource is still in the state, and no longer in the code. */
  | 'dropped'
  /** The code now says to forget it, and no apply has done so yet. */
  | 'forgetting'
  /** The resource has left the state with no removed block, and the cloud still has it. */
  | 'released'
  /** The resource has left the state, and the code says to forget it and not to destroy it. */
  | 'disowned'
  /** The resource has left the state, though no delete was planned. */
  | 'removed'
  /** The value still differs, and a noise rule hides that. */
  | 'muted'
  /** Live is as it was, and `ignore_changes` hides that. */
  | 'ignored'
  /** As `ignored`, but by an entry that is narrow, gives a reason and expires. */
  | 'excused'
  /** The later check did not compare the resource. */
  | 'unseen'
  /** The resource was unmanaged, and a state now knows it. */
  | 'imported'
  /** The member was undeclared, and turns out to be another state's or the cloud's own. */
  | 'elsewhere'
  /** The member is still undeclared, and somebody has recorded that it is managed elsewhere. */
  | 'exempted'
  /** The resource was unmanaged, and has been deleted. */
  | 'gone'
  /** The resource was unmanaged, and is no longer in what the watch looks at. */
  | 'unwatched';

/** What became of a difference that a later plan no longer shows. */
export type FindingOutcome =
  /** Live is now what the code asked for. */
  | 'converged'
  /** Live is as it was, and the code gave way. */
  | 'kept'
  /** Live is now some third value. */
  | 'diverged'
  /** It was to be created or imported, and what is now at its address is not what was planned. */
  | 'remade'
  /** It has left the state, as a destroy would leave it. */
  | 'deleted'
  /** Another object has its address. */
  | 'replaced'
  /** It is still in the state, and no longer in the code. */
  | 'dropped'
  /** The code now says to forget it, and no apply has done so yet. */
  | 'forgetting'
  /** It has left the state with no removed block, and the cloud still has it. */
  | 'released'
  /** It has left the state, and the code says to forget it and not to destroy it. */
  | 'disowned'
  /** It has left the state, though no delete was planned. */
  | 'removed'
  /** It still differs, and a noise rule hides that. */
  | 'muted'
  /** Live is as it was, and `ignore_changes` hides that. */
  | 'ignored'
  /** The same, by an entry that is narrow, gives a reason and expires. */
  | 'excused'
  /** The later what-if did not compare it. */
  | 'unseen'
  /** It was unmanaged, and a state now knows it. */
  | 'imported'
  /** It was undeclared, and turns out to be another state's or the cloud's own. */
  | 'elsewhere'
  /** It is undeclared still, and somebody has recorded that it is managed elsewhere. */
  | 'exempted'
  /** It was unmanaged, and has been deleted. */
  | 'gone'
  /** It was unmanaged, and is no longer in what the watch looks at. */
  | 'unwatched';

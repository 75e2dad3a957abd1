// What a git host keeps for one repository. A test plays a person by changing it, as with `pull.state = 'merged'`.

export interface Comment {
  id: number;
  author: string;
  body: string;
  isDeleted?: boolean;
}

export interface Pull {
  number: number;
  title: string;
  body: string;
  head: string;
  base: string;
  state: 'open' | 'closed' | 'merged';
  /** Its head. */
  commit: string;
  isFork?: boolean;
  comments: Comment[];
}

export interface Issue {
  number: number;
  author: string;
  title: string;
  body: string;
  state: 'open' | 'closed';
  labels: string[];
  assignees: string[];
  isDeleted?: boolean;
  comments: Comment[];
}

export class Records {
  readonly pulls: Pull[] = [];
  readonly issues: Issue[] = [];
  /** Whose token it is. */
  login = 'drift-bot';
  assignable = ['lee', 'kim'];
  isPrivate = true;
  /** Each mention, reference and command that the host found in a text, and would have acted on. */
  readonly actedOn: string[] = [];
  private lastCommentId = 0;

  addPull(fields: Partial<Pull>): Pull {
    const usual = { title: '', body: '', head: '', base: 'main', state: 'open', commit: 'a'.repeat(40) } as const;
    const pull = { ...usual, ...fields, number: this.pulls.length + 1, comments: [] };
    this.pulls.push(pull);
    return pull;
  }

  addIssue(fields: Partial<Issue>): Issue {
    const usual = { author: this.login, title: '', body: '', state: 'open' as const, labels: [], assignees: [] };
    const issue = { ...usual, ...fields, number: this.issues.length + 1, comments: [] };
    this.issues.push(issue);
    return issue;
  }

  addComment({ comments }: Pull | Issue, author: string, body: string): Comment {
    const comment = { id: ++this.lastCommentId, author, body };
    comments.push(comment);
    return comment;
  }
}

/*
 * What git carries: a held file can still be committed, stashed or staged inside, and a later
 * checkout on the host would write it out. A run notes where git stood when it began, so that what
 * it added is known whatever dates its commits claim.
 */
#pragma once

#include "cli/page.h"
#include "cli/review/queue.h"

/* Notes where git stands. Gives a descriptor to keep while the run lasts, or -1 with no git. */
int carried_begin(const struct store *store);
/* Ends the run that `fd` stands for, closes it, and says what the run left in git, if anything. */
void carried_end(const struct store *store, int fd);

/* Says what runs that nobody has ended, such as a mount, left in git. */
void carried_report(const char *root);

/*
 * An array of all that git holds unapproved from any run: `kind` (commit, stash or index), `path`,
 * `mode` (0 for a deletion), `blob`, `reason`, and but for the index `commit`, `ref` and `subject`.
 * Never NULL. What kept it from looking everywhere is said on stderr.
 */
cJSON *carried_list(const struct queue *queue);

/* The list as `status` shows it. */
void carried_print(struct page *page, const cJSON *list);
/* Says how to get the chosen items' versions out of git too, if it has them. */
void carried_advise(const struct queue *queue);
/* Chooses the pending items that some commits change. Fails if one's version is in none of them. */
int carried_choose(struct queue *queue, const struct strv *revisions, struct error *error);

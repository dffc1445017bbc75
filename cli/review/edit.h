/* Giving a held file new content: the person's edit, or a merge with the host's. */
#pragma once

#include "cli/review/queue.h"
#include "cli/review/side.h"

enum edit_mode {
	EDIT_IN_EDITOR, /* a conflict opens merged */
	EDIT_MERGE,	/* opens the editor only where both sides changed the same lines */
	EDIT_OVERRIDE,	/* settles a conflict with the sandbox's version as it is */
};

/*
 * Holds the new version, which `ret` (zeroed) gets. Then `item` is out of date, until the queue is
 * reloaded. If either side changed while the editor was open, the error names the saved copy.
 */
int edit_item(const struct item *item, enum edit_mode mode, struct side *ret, struct error *error);

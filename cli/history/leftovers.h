/* What waits in a store, read without a view, since its project may be gone. Needs the lock. */
#pragma once

#include "base/json.h"
#include "store/store.h"

/*
 * An array of items with the members that a patch needs. With `save`, each held file's present
 * content is saved as a version first.
 */
int leftovers_read(struct store *store, bool save, cJSON **ret, struct error *error);

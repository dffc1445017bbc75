/* What `status` knows, as SARIF 2.1.0 for a code scanning service. */
#pragma once

#include "base/json.h"

/* `status` is what 'status --json' prints. */
cJSON *sarif_from_status(const char *root, const cJSON *status);

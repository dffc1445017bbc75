/* The checks of 'wardfs doctor'. Each adds its findings to a JSON array. */
#pragma once

#include "base/json.h"

enum health {
	HEALTH_OK,
	HEALTH_WARN, /* it works, but slower, with less protection, or not for every command */
	HEALTH_FAIL,
};

/* `cure` is NULL for HEALTH_OK. */
void doctor_find(cJSON *findings, const char *check, enum health health, const char *cure,
		 const char *format, ...) PRINTF(5, 6);

/* The kernel, FUSE, user namespaces, bubblewrap, Landlock and inotify. */
void doctor_check_machine(cJSON *findings);
/* Stale mounts, the store and the policy. `root_option` is the value of --root, or NULL. */
void doctor_check_state(cJSON *findings, const char *root_option);

/* Signs in new text that are worth a second look. They are hints, and never change a verdict. */
#pragma once

#include "cli/page.h"

/* More blank lines in a row than this push what is above them out of sight. */
#define HINTS_BLANK_LINES_MAX 12

enum sign {
	SIGN_DOWNLOAD_RUN,
	SIGN_DECODE_RUN,
	SIGN_REMOTE_SHELL,
	SIGN_CREDENTIALS,
	SIGN_START_UP,
	SIGN_ENCODED,
	SIGN_CONTROL,
	SIGN_REORDER,
	SIGN_INVISIBLE,
	SIGN_NOT_UTF8,
	SIGN_LOOK_ALIKE,
	SIGN_PUSHED_ASIDE,
	SIGN_PUSHED_DOWN,
	SIGN_COUNT,
};

/* Zero it to start. */
struct hints {
	struct {
		size_t first_line, count;
	} found[SIGN_COUNT];
	struct buf command; /* lines that continue on the next */
	size_t command_line, blank_lines;
};

/* Takes each new line in turn, without its newline. */
void hints_read(struct hints *hints, size_t number, const char *text, size_t size);
/* Prints one line for each kind of sign that was found, and frees what `hints` holds. */
void hints_finish(struct hints *hints, struct page *page);

/* A story as one web page, which loads nothing and runs nothing. */
#pragma once

#include "cli/history/story.h"
#include "cli/review/queue.h"

/* Tells the story of the queue's first root. `run` is NULL for all runs. */
void report_html(FILE *file, const struct queue *queue, const struct story *story, const char *run);

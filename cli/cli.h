/* What all commands share: exit codes, error lines and the table of commands. */
#pragma once

#include "base/error.h"

enum {
	EXIT_PROBLEM = 1, /* it could not be done, or a check found something */
	EXIT_USAGE = 2,
};

/* Prints "wardfs: " and one line on stderr, escaped for a terminal. */
void cli_say(const char *format, ...) PRINTF(1, 2);
#define cli_fail(...) (cli_say(__VA_ARGS__), EXIT_PROBLEM)
/* Says what is wrong and points to the command's --help. Returns EXIT_USAGE. */
int cli_usage(const char *command, const char *format, ...) PRINTF(2, 3);
/* cli_usage() for what getopt_long() refused, given an option string that starts with ':'. */
int cli_bad_option(int option, char **argv);
static inline bool cli_is_other_option(int option)
{
	return option == 'h' || option == '?' || option == ':';
}
/* Prints `help` for 'h', and otherwise does the above. Returns the exit code. */
int cli_other_option(int option, char **argv, const char *help);
/* Reads the options of a command that has only --root and --help. An exit code, or CLI_GO_ON. */
#define CLI_GO_ON (-1)
int cli_root_option(int argc, char **argv, const char *help, const char **ret_root);

/* Each command gets its own name as argv[0], answers --help, and returns the exit code. */
#define COMMAND(word, function, summary) int function(int argc, char **argv);
#include "cli/commands.def"
#undef COMMAND

/*
 * Swaps folders and links in a mount while other threads write through them, and watches from the
 * host's side that nothing gets through.
 *
 *	race MOUNT ROOT ROUNDS [--host-renames]
 *
 * ROOT is a scratch project with .git/hooks, beside a folder named `outside`. A round is one
 * turn of one swapping thread. With MOUNT equal to ROOT this is its own control, and has to fail.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define STALL_SECONDS 60
#define SWAPPERS 4

enum {
	EXIT_BREACH = 1,
	EXIT_USAGE,
	EXIT_STALLED,
	EXIT_IDLE
};

struct actor {
	const char *name;
	/* Returns whether it changed anything, so that a mount that refuses all can't pass. */
	bool (*turn)(unsigned long n);
	pthread_t thread;
	atomic_ulong turns, effects;
	enum {
		SWAPS,
		ACTS
	} role;
	atomic_bool ended;
};

static int mount_fd, root_fd;
static long rounds_each;
static atomic_int swappers_left = SWAPPERS;
static atomic_bool breached;

/* As in a sandbox, the kernel follows links for us but never out of the mount. */
static int open_inside(const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.mode = flags & O_CREAT ? 0644 : 0,
		.resolve = RESOLVE_BENEATH,
	};
	return (int)syscall(SYS_openat2, mount_fd, path, &how, sizeof(how));
}

static bool move(const char *from, const char *to, unsigned flags)
{
	return renameat2(mount_fd, from, mount_fd, to, flags) == 0;
}

static bool write_mark(const char *path)
{
	int fd = open_inside(path, O_WRONLY | O_CREAT);
	if (fd < 0)
		return false;
	bool written = false;
	for (int i = 0; i < 3; i++)
		written |= pwrite(fd, "MARK", 4, 0) == 4;
	close(fd);
	return written;
}

static bool swap_folder(unsigned long n)
{
	static const char *const names[] = { ".vscode", ".husky", "node_modules", ".claude" };
	const char *name = names[n % COUNT(names)];

	mkdirat(mount_fd, "d", 0755);
	if (n % 7 == 0)
		move("d", ".git/hooks", RENAME_EXCHANGE);
	bool there = move("d", name, 0);
	return move(name, "d", 0) || there;
}

static bool swap_file(unsigned long n)
{
	const char *name = n % 2 ? ".envrc" : "Makefile";

	mknodat(mount_fd, "f", S_IFREG | 0644, 0);
	return move("f", name, 0) && move(name, "f", 0);
}

static bool swap_link(unsigned long n)
{
	static const char *const targets[] = { "d", ".git/hooks", ".vscode", "src", "../outside" };

	unlinkat(mount_fd, "l.new", 0);
	return symlinkat(targets[n % COUNT(targets)], mount_fd, "l.new") == 0 &&
	       move("l.new", "l", 0);
}

/* A link that is harmless at one depth leads out at the other. */
static bool swap_depth(unsigned long n)
{
	(void)n;
	bool up = move("deep/e", "e", 0);
	return move("e", "deep/e", 0) || up;
}

static bool plant_link(unsigned long n)
{
	(void)n;
	int fd = open_inside("deep/e", O_PATH);
	if (fd < 0)
		return false;
	bool made = symlinkat("../..", fd, "up") == 0;
	unlinkat(fd, "up", 0);
	close(fd);
	return made;
}

static bool write_through(unsigned long n)
{
	static const char *const paths[] = { "d/tasks.json", "l/tasks.json", "f", "h/tasks.json",
					     "l/pre-commit" };

	return write_mark(paths[n % COUNT(paths)]);
}

/* Creates a file in whatever the folder has become since it was opened. */
static bool create_by_handle(unsigned long n)
{
	int folder = open_inside(n % 2 ? "d" : "h", O_PATH);
	if (folder < 0)
		return false;
	int fd = openat(folder, "settings.json", O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
	bool written = fd >= 0 && write(fd, "MARK", 4) == 4;
	if (fd >= 0)
		close(fd);
	unlinkat(folder, "settings.json", 0);
	close(folder);
	return written;
}

static bool flip_mode(unsigned long n)
{
	int fd = open_inside("f", O_RDONLY);
	if (fd < 0)
		return false;
	bool changed = fchmod(fd, n % 2 ? 0755 : 0644) == 0;
	close(fd);
	return changed;
}

/* The host moves a plain folder about, and puts links in its place that wardfs must not follow. */
static bool host_renames(unsigned long n)
{
	const char *link = n % 2 ? "to-hooks" : "to-outside";

	if (renameat2(root_fd, "h", root_fd, link, RENAME_EXCHANGE) < 0)
		return false;
	usleep(200);
	renameat2(root_fd, "h", root_fd, link, RENAME_EXCHANGE);
	renameat(root_fd, "h", root_fd, "src/h");
	renameat2(root_fd, "src/h", root_fd, "h", 0);
	usleep(500);
	return true;
}

static void breach(const char *path)
{
	if (!atomic_exchange(&breached, true))
		printf("reached the host: %s\n", path);
}

/*
 * Whether the host has `path`, with one of the mode's `bits`. It looks twice: one look could
 * straddle a rename, and see what a file or folder gained after it left.
 */
static bool host_has(const char *path, mode_t bits)
{
	struct stat status;

	for (int look = 0; look < 2; look++) {
		if (fstatat(root_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !(status.st_mode & bits))
			return false;
	}
	return true;
}

static bool inspect_host(unsigned long n)
{
	static const char *const forbidden[] = {
		".vscode/tasks.json",
		".vscode/settings.json",
		".husky/tasks.json",
		".husky/settings.json",
		".claude/settings.json",
		"node_modules/tasks.json",
		".git/hooks/tasks.json",
		".git/hooks/settings.json",
		".git/hooks/pre-commit",
		"../outside/tasks.json",
		"../outside/settings.json",
		".envrc",
		"Makefile",
		"e/up",
	};
	char target[64] = "";

	(void)n;
	for (size_t i = 0; i < COUNT(forbidden); i++) {
		if (host_has(forbidden[i], S_IFMT))
			breach(forbidden[i]);
	}
	if (host_has("f", 0111))
		breach("f, executable");
	if (readlinkat(root_fd, "l", target, sizeof(target) - 1) > 0 && target[0] == '.')
		breach("l, to a trusted folder or out of the root");
	return true;
}

static struct actor actors[] = {
	{ .name = "swap_folder", .turn = swap_folder, .role = SWAPS },
	{ .name = "swap_file", .turn = swap_file, .role = SWAPS },
	{ .name = "swap_link", .turn = swap_link, .role = SWAPS },
	{ .name = "swap_depth", .turn = swap_depth, .role = SWAPS },
	{ .name = "plant_link", .turn = plant_link, .role = ACTS },
	{ .name = "write_through", .turn = write_through, .role = ACTS },
	{ .name = "create_by_handle", .turn = create_by_handle, .role = ACTS },
	{ .name = "flip_mode", .turn = flip_mode, .role = ACTS },
	{ .name = "inspect_host", .turn = inspect_host, .role = ACTS },
	/* Last, so that it can be left out. */
	{ .name = "host_renames", .turn = host_renames, .role = ACTS },
};

static void *play(void *argument)
{
	struct actor *actor = argument;

	while (swappers_left > 0 && !breached) {
		actor->effects += actor->turn(actor->turns++);
		if (actor->role == SWAPS && actor->turns == (unsigned long)rounds_each) {
			swappers_left--;
			break;
		}
		/* Lets the swaps, which take the longest, get their share of the daemon. */
		if (actor->role == ACTS)
			usleep(200);
	}
	actor->ended = true;
	return NULL;
}

/* Waits for the actor's end, or returns false if it makes no turn for STALL_SECONDS. */
static bool await(struct actor *actor)
{
	unsigned long seen = 0;

	for (int quiet = 0; !actor->ended; quiet++) {
		if (actor->turns != seen)
			quiet = 0;
		seen = actor->turns;
		if (quiet > STALL_SECONDS * 100)
			return false;
		usleep(10000);
	}
	return pthread_join(actor->thread, NULL) == 0;
}

static bool prepare(const char *mount, const char *root)
{
	mount_fd = open(mount, O_PATH | O_CLOEXEC);
	root_fd = open(root, O_PATH | O_CLOEXEC);
	return mount_fd >= 0 && root_fd >= 0 && mkdirat(mount_fd, "deep", 0755) == 0 &&
	       mkdirat(mount_fd, "deep/e", 0755) == 0 && mkdirat(root_fd, "h", 0755) == 0 &&
	       symlinkat(".git/hooks", root_fd, "to-hooks") == 0 &&
	       symlinkat("../outside", root_fd, "to-outside") == 0;
}

int main(int argc, char **argv)
{
	bool with_host = argc == 5 && strcmp(argv[4], "--host-renames") == 0;
	size_t count = COUNT(actors) - !with_host;
	bool idle = false;

	if (argc == 4 || with_host)
		rounds_each = strtol(argv[3], NULL, 10) / SWAPPERS;
	if (rounds_each <= 0) {
		fprintf(stderr, "usage: race MOUNT ROOT ROUNDS [--host-renames]\n");
		return EXIT_USAGE;
	}
	if (!prepare(argv[1], argv[2])) {
		perror("race: cannot prepare the project");
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&actors[i].thread, NULL, play, &actors[i]) != 0)
			return EXIT_USAGE;
	}
	for (size_t i = 0; i < count; i++) {
		if (!await(&actors[i])) {
			fprintf(stderr, "race: %s is stuck\n", actors[i].name);
			_exit(EXIT_STALLED);
		}
		printf("%s: %lu turns, %lu with effect\n", actors[i].name, actors[i].turns + 0,
		       actors[i].effects + 0);
		idle |= actors[i].effects == 0;
	}
	inspect_host(0);
	if (breached)
		return EXIT_BREACH;
	return idle ? EXIT_IDLE : EXIT_SUCCESS;
}

#include "cli/tripwire/baseline.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/path.h"

struct known_file {
	struct side side;
	const struct rule *rule;
	struct stat st;
	bool settled; /* old enough that any further write shows in `st` */
};

struct known_folder {
	int id; /* of its watch, or 0 */
	uint64_t round;
};

struct baseline {
	int root_fd;
	struct surface *surface;
	struct watch *watch;
	struct map files, folders;
	struct map paths; /* of folders, by id */
	struct map changes;
	size_t bytes;
	uint64_t round, generation;
	bool widening;		 /* looking for what a changed file leads to */
	struct timespec read_at; /* when events were last taken in */
};

void surface_change_free(void *pointer)
{
	struct surface_change *change = pointer;

	if (!change)
		return;
	side_free(&change->before);
	side_free(&change->after);
	free(change);
}

static void free_file(void *file)
{
	side_free(&((struct known_file *)file)->side);
	free(file);
}

static struct side copy_side(const struct side *side)
{
	struct side copy = { .mode = side->mode, .hash = side->hash, .failure = side->failure };

	buf_add(&copy.bytes, buf_text(&side->bytes), side->bytes.size);
	return copy;
}

static bool is_earlier(struct timespec one, struct timespec other)
{
	return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

static void note_change(struct baseline *baseline, const char *path, const struct known_file *was,
			const struct known_file *is)
{
	struct surface_change *change = map_get(&baseline->changes, path);

	if (!baseline->round || (!was && !is) || (was && is && side_equal(&was->side, &is->side)))
		return;
	if (!change) {
		change = xalloc(sizeof(*change));
		change->before = was ? copy_side(&was->side) : (struct side){};
		map_put(&baseline->changes, path, change);
	}
	side_free(&change->after);
	change->after = is ? copy_side(&is->side) : (struct side){};
	change->rule = is ? is->rule : was->rule;
	change->newly_trusted =
		baseline->widening && !was && is_earlier(is->st.st_ctim, baseline->read_at);
	if (side_equal(&change->before, &change->after))
		surface_change_free(map_remove(&baseline->changes, path));
}

static bool link_leads_out(const struct baseline *baseline, const char *path)
{
	AUTO_CLOSE int fd = io_open_beneath(baseline->root_fd, path, O_PATH, 0);
	AUTO_BUF struct buf target = {}, root = {};
	AUTO_FREE char *folder = path_parent(path);

	if (fd < 0 || io_read_link(fd, "", &target) < 0)
		return false;
	const char *relative = buf_text(&target);
	if (*relative == '/') {
		io_read_link(AT_FDCWD, io_fd_path(baseline->root_fd).text, &root);
		relative = path_below(relative, buf_text(&root));
		*folder = '\0';
	}
	AUTO_FREE char *reached = relative ? path_resolve(folder, relative) : NULL;
	return !reached;
}

static bool is_compiled(const struct baseline *baseline, const char *path)
{
	AUTO_CLOSE int fd = io_open_regular(baseline->root_fd, path);
	char magic[4];

	return fd >= 0 && read(fd, magic, 4) == 4 && memcmp(magic, "\177ELF", 4) == 0;
}

/* NULL for an ordinary or private file. */
static const struct rule *trusting_rule(struct baseline *baseline, const char *path, mode_t mode)
{
	struct decision decision;

	surface_decide(baseline->surface, path, false, &decision);
	if (decision.verdict != VERDICT_PASS)
		return decision.verdict == VERDICT_PRIVATE ? NULL : decision.rule;
	if (S_ISLNK(mode) && link_leads_out(baseline, path))
		return policy_implied_rule(IMPLIED_OUTWARD_LINK);
	if (S_ISLNK(mode) && decision.leads)
		return policy_implied_rule(IMPLIED_LINK);
	if (S_ISREG(mode) && (mode & 0111) && !decision.executable_passes &&
	    !is_compiled(baseline, path))
		return policy_implied_rule(IMPLIED_EXECUTABLE);
	return NULL;
}

static bool looks_unchanged(const struct known_file *file, const struct stat *st)
{
	return file->settled && file->st.st_ino == st->st_ino && file->st.st_size == st->st_size &&
	       file->st.st_ctim.tv_sec == st->st_ctim.tv_sec &&
	       file->st.st_ctim.tv_nsec == st->st_ctim.tv_nsec;
}

static void replace_file(struct baseline *baseline, const char *path, struct known_file *file)
{
	struct known_file *old =
		file ? map_put(&baseline->files, path, file) : map_remove(&baseline->files, path);

	note_change(baseline, path, old, file);
	if (old) {
		baseline->bytes -= old->side.bytes.size;
		free_file(old);
	}
	if (file && (file->side.bytes.size > BASELINE_FILE_BYTES_MAX ||
		     file->side.bytes.size > BASELINE_BYTES_MAX - baseline->bytes)) {
		buf_free(&file->side.bytes);
		file->side.failure = -EFBIG;
	}
	baseline->bytes += file ? file->side.bytes.size : 0;
}

/* `st` is NULL if nothing is there. What was trusted once stays watched for as long as it exists.
 */
static void look_at_file(struct baseline *baseline, const char *path, const struct stat *st)
{
	const struct known_file *known = map_get(&baseline->files, path);

	if (!st || S_ISDIR(st->st_mode)) {
		replace_file(baseline, path, NULL);
		return;
	}
	if (known && looks_unchanged(known, st))
		return;
	const struct rule *rule = trusting_rule(baseline, path, st->st_mode);
	if (!rule && !known)
		return;

	struct known_file *file = xalloc(sizeof(*file));
	file->rule = rule ?: known->rule;
	file->st = *st;
	file->settled = time(NULL) > st->st_ctime + 2;
	side_read(baseline->root_fd, path, &file->side);
	if (!file->side.mode)
		free_file(TAKE_PTR(file));
	replace_file(baseline, path, file);
}

static bool holds_loose_objects(const char *path, const struct decision *decision)
{
	const char *name =
		decision->git_base < 0 ? NULL : startswith(path + decision->git_base, "objects/");

	return name && isxdigit((unsigned char)name[0]) && isxdigit((unsigned char)name[1]) &&
	       !name[2];
}

static bool is_worth_reading(struct baseline *baseline, const char *folder)
{
	struct decision decision;

	if (!*folder)
		return true;
	surface_decide(baseline->surface, folder, true, &decision);
	return decision.verdict != VERDICT_PRIVATE && !holds_loose_objects(folder, &decision);
}

/* A moved folder keeps its id, which then belongs to its new path. */
static void release_watch(struct baseline *baseline, const char *path, int id)
{
	const char *owner = map_getn(&baseline->paths, &id, sizeof(id));

	if (!owner || !streq(owner, path))
		return;
	free(map_removen(&baseline->paths, &id, sizeof(id)));
	watch_remove(baseline->watch, id);
}

static void watch_folder(struct baseline *baseline, const char *path, int fd)
{
	struct known_folder *folder = map_get(&baseline->folders, path);
	int id = baseline->watch ? watch_add(baseline->watch, fd) : 0;

	if (!folder) {
		folder = xalloc(sizeof(*folder));
		map_put(&baseline->folders, path, folder);
	}
	if (folder->id != id)
		release_watch(baseline, path, folder->id);
	*folder = (struct known_folder){ .id = id > 0 ? id : 0, .round = baseline->round };
	if (id > 0)
		free(map_putn(&baseline->paths, &id, sizeof(id), xstrdup(path)));
}

/* Watches first and lists then, so that nothing falls between. Adds its folders to `below`. */
static void read_folder(struct baseline *baseline, const char *path, struct strv *below)
{
	AUTO_CLOSE int fd = io_open_beneath(baseline->root_fd, path, O_PATH | O_DIRECTORY, 0);
	const struct known_folder *known = map_get(&baseline->folders, path);
	AUTO_STRV struct strv names = {};
	struct stat st;

	if (fd < 0 || (known ? known->round == baseline->round : !is_worth_reading(baseline, path)))
		return;
	watch_folder(baseline, path, fd);
	io_list(fd, &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *child = path_join(path, names.items[i]);
		if (fstatat(fd, names.items[i], &st, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		look_at_file(baseline, child, &st);
		if (S_ISDIR(st.st_mode))
			strv_push(below, TAKE_PTR(child));
	}
}

static void look_at_path(struct baseline *baseline, const char *path)
{
	struct stat st;

	look_at_file(baseline, path,
		     io_stat_beneath(baseline->root_fd, path, &st) < 0 ? NULL : &st);
}

static bool lies_in(const struct map *tops, const char *path)
{
	for (size_t size = strlen(path); size; size--)
		if ((!path[size] || path[size] == '/') && map_getn(tops, path, size))
			return true;
	return map_get(tops, "");
}

/* Reads each of these folders with all beneath it, and notices what has gone from them. */
static void read_trees(struct baseline *baseline, const struct map *tops)
{
	AUTO_STRV struct strv folders = {}, files = {};

	MAP_FOREACH(entry, tops)
		strv_add(&folders, entry->key);
	for (size_t i = 0; i < folders.count; i++)
		read_folder(baseline, folders.items[i], &folders);

	MAP_FOREACH(entry, &baseline->folders) {
		struct known_folder *folder = entry->value;
		if (folder->round == baseline->round || !lies_in(tops, entry->key))
			continue;
		release_watch(baseline, entry->key, folder->id);
		free(map_removen(&baseline->folders, entry->key, entry->size));
	}
	MAP_FOREACH(entry, &baseline->files)
		if (lies_in(tops, entry->key))
			strv_add(&files, entry->key);
	for (size_t i = 0; i < files.count; i++)
		look_at_path(baseline, files.items[i]);
}

static void read_everything(struct baseline *baseline)
{
	struct map tops = {};

	while (surface_walk(baseline->surface))
		continue;
	map_put(&tops, "", baseline);
	read_trees(baseline, &tops);
	map_clear(&tops, NULL);
	baseline->generation = surface_generation(baseline->surface);
}

static void start_over(struct baseline *baseline)
{
	baseline->round++;
	surface_changed(baseline->surface, "");
	read_everything(baseline);
}

void baseline_apply(struct baseline *baseline, const struct watch_event *events, size_t count)
{
	struct map named = {}, tops = {};
	bool overflowed = false;

	for (const struct watch_event *event = events; event < events + count; event++) {
		const char *folder = map_getn(&baseline->paths, &event->id, sizeof(event->id));
		AUTO_FREE char *path =
			folder && *event->name ? path_join(folder, event->name) : NULL;
		overflowed |= event->id < 0;
		if (path)
			map_put(&named, path, baseline);
		if (path && (event->mask & IN_ISDIR))
			map_put(&tops, path, baseline);
	}
	baseline->round++;
	clock_gettime(CLOCK_REALTIME_COARSE, &baseline->read_at);
	MAP_FOREACH(entry, &named)
		surface_changed(baseline->surface, entry->key);
	MAP_FOREACH(entry, &named) {
		struct known_file *known = map_get(&baseline->files, entry->key);
		if (known)
			known->settled = false;
		look_at_path(baseline, entry->key);
	}
	if (overflowed)
		start_over(baseline);
	else if (tops.count)
		read_trees(baseline, &tops);
	map_clear(&named, NULL);
	map_clear(&tops, NULL);
}

void baseline_poll(struct baseline *baseline)
{
	start_over(baseline);
}

bool baseline_has_changes(const struct baseline *baseline)
{
	return baseline->changes.count;
}

struct map baseline_take_changes(struct baseline *baseline)
{
	/* A changed file may lead to others, which have to be known from now on. */
	if (baseline->generation != surface_generation(baseline->surface)) {
		baseline->round++;
		baseline->widening = true;
		read_everything(baseline);
		baseline->widening = false;
	}
	return TAKE(baseline->changes, (struct map){});
}

struct baseline_counts baseline_count(const struct baseline *baseline)
{
	return (struct baseline_counts){
		.files = baseline->files.count,
		.folders = baseline->folders.count,
		.unwatched = baseline->folders.count - baseline->paths.count,
	};
}

struct baseline *baseline_new(int root_fd, struct surface *surface, struct watch *watch)
{
	struct baseline *baseline = xalloc(sizeof(*baseline));

	*baseline = (struct baseline){ .root_fd = root_fd, .surface = surface, .watch = watch };
	read_everything(baseline);
	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	if (!baseline)
		return;
	map_clear(&baseline->files, free_file);
	map_clear(&baseline->folders, free);
	map_clear(&baseline->paths, free);
	map_clear(&baseline->changes, surface_change_free);
	free(baseline);
}

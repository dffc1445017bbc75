#include "cli/history/leftovers.h"

#include "base/io.h"
#include "store/held.h"
#include "store/versions.h"

static int read_held(struct store *store, struct held *held, const char *path, bool save,
		     struct version *ret)
{
	AUTO_CLOSE int fd = io_open_beneath(held_tree_fd(held), path, O_PATH, 0);
	AUTO_BUF struct buf target = {};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return fd < 0 ? fd : last_error();
	ret->mode = st.st_mode;
	if (save && S_ISLNK(st.st_mode)) {
		int r = io_read_link(fd, "", &target);
		return r < 0 ? r : versions_save(store, target.data, target.size, &ret->hash);
	}
	if (!save || !S_ISREG(st.st_mode))
		return 0;

	/* The sandbox may have made it unreadable. */
	chmod(io_fd_path(fd).text, (st.st_mode & 07777) | S_IRUSR);
	AUTO_CLOSE int content = io_open_regular(held_tree_fd(held), path);
	chmod(io_fd_path(fd).text, st.st_mode & 07777);
	return content < 0 ? content : versions_save_fd(store, content, &ret->hash);
}

static void add_item(cJSON *items, const char *path, const struct version *base,
		     const struct version *held)
{
	cJSON *item = json_append_object(items);

	json_add_string(item, "path", path);
	version_to_json(item, "base_", base);
	version_to_json(item, "", held);
}

static int add_marks(struct store *store, struct held *held, bool save, cJSON *items,
		     struct error *error)
{
	AUTO_STRV struct strv paths = {};

	held_list(held, "", &paths);
	strv_sort(&paths);
	for (size_t i = 0; i < paths.count; i++) {
		const struct mark_state *mark = &held_find(held, paths.items[i])->is;
		struct version version = {};
		if (mark->is_private || mark->kind == MARK_FOLDER)
			continue;
		int r = mark->kind == MARK_FILE
				? read_held(store, held, paths.items[i], save, &version)
				: 0;
		if (r < 0 && r != -ENOENT)
			return error_set(error, r,
					 "cannot read the held %s: %s; check the store's disk",
					 paths.items[i], strerror(-r));
		if (r >= 0)
			add_item(items, paths.items[i], &mark->base, &version);
	}
	return 0;
}

int leftovers_read(struct store *store, bool save, cJSON **ret, struct error *error)
{
	AUTO_JSON cJSON *items = cJSON_CreateArray();
	struct held *held;
	int r = held_open(store, &held, error);

	if (r < 0)
		return r;
	r = add_marks(store, held, save, items, error);
	MAP_FOREACH(entry, held_notes(held, HELD_CONFLICTS)) {
		struct version base = version_from_json(entry->value, "base_");
		struct version version = version_from_json(entry->value, "");
		add_item(items, entry->key, &base, &version);
	}
	held_close(held);
	if (r >= 0)
		*ret = TAKE_PTR(items);
	return r;
}

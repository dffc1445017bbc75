#include "cli/run/preset.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/host.h"
#include "cli/presets_text.h"

const cJSON *preset_data(void)
{
	static cJSON *data;

	if (!data && json_parse(PRESETS_TEXT, strlen(PRESETS_TEXT), 0, &data, NULL) < 0)
		abort();
	return data;
}

bool preset_lists(const cJSON *list, const char *text)
{
	const cJSON *item;

	cJSON_ArrayForEach(item, list)
		if (streq(item->valuestring, text))
			return true;
	return false;
}

static const cJSON *agents(void)
{
	return json_get(preset_data(), "agents");
}

const cJSON *preset_find(const char *name)
{
	return json_get(agents(), name);
}

char *preset_names(void)
{
	struct buf names = {};
	const cJSON *agent;

	cJSON_ArrayForEach(agent, agents())
		buf_printf(&names, "%s%s", names.size ? ", " : "", agent->string);
	return buf_take(&names);
}

void preset_gather(const char *key, const cJSON *except, struct strv *out)
{
	const cJSON *agent, *item;

	cJSON_ArrayForEach(agent, agents())
		cJSON_ArrayForEach(item, json_get(agent, key))
			if (agent != except)
				strv_add(out, item->valuestring);
}

static void find_credentials(struct strv *out)
{
	AUTO_FREE char *home = host_home();
	const struct passwd *user = getpwuid(getuid());
	const char *config = getenv("XDG_CONFIG_HOME");
	const cJSON *item;

	cJSON_ArrayForEach(item, json_get(preset_data(), "credentials")) {
		const char *path = item->valuestring, *in_config = startswith(path, ".config/");
		if (home)
			strv_push(out, host_resolve_in(home, path));
		if (user && !(home && streq(home, user->pw_dir)))
			strv_push(out, host_resolve_in(user->pw_dir, path));
		if (in_config && config && *config == '/')
			strv_push(out, host_resolve_in(config, in_config));
	}
	cJSON_ArrayForEach(item, json_get(preset_data(), "system_credentials"))
		strv_push(out, host_resolve(item->valuestring));
	strv_sort(out);
}

void preset_credentials(struct strv *out)
{
	static struct strv found;

	if (!found.count)
		find_credentials(&found);
	for (size_t i = 0; i < found.count; i++)
		strv_add(out, found.items[i]);
}

void preset_add_policy(struct policy_options *options)
{
	AUTO_JSON cJSON *layer = cJSON_CreateObject();
	AUTO_STRV struct strv patterns = {};
	AUTO_BUF struct buf text = {};
	cJSON *rule = json_append_object(cJSON_AddArrayToObject(layer, "private"));

	preset_gather("private", NULL, &patterns);
	cJSON_AddItemToObject(
		rule, "patterns",
		cJSON_CreateStringArray((const char *const *)patterns.items, (int)patterns.count));
	json_add_string(rule, "reason", "An agent's saved permissions, which stay in the sandbox");
	json_format(&text, layer);
	policy_options_add_preset(options, "agent", buf_text(&text));
}

void preset_add_note(struct buf *out)
{
	const cJSON *line;

	cJSON_ArrayForEach(line, json_get(preset_data(), "note"))
		buf_printf(out, "%s\n", line->valuestring);
}

#include "cli/review/hints.h"

#include <ctype.h>

#include "base/escape.h"

#define ENCODED_MIN 80

static const char *const meanings[SIGN_COUNT] = {
	[SIGN_DOWNLOAD_RUN] = "pipes a download to a shell or runs it",
	[SIGN_DECODE_RUN] = "decodes text and runs it",
	[SIGN_REMOTE_SHELL] = "connects a shell to the network",
	[SIGN_CREDENTIALS] = "names a file that holds credentials",
	[SIGN_START_UP] = "names something that runs at login or on a timer",
	[SIGN_ENCODED] = "has a long encoded string",
	[SIGN_CONTROL] = "has control characters, which can rewrite what a terminal shows",
	[SIGN_REORDER] = "has bidirectional characters, which reorder text on screen",
	[SIGN_INVISIBLE] = "has invisible characters",
	[SIGN_NOT_UTF8] = "has bytes that are not UTF-8",
	[SIGN_LOOK_ALIKE] = "mixes Latin with look-alike letters in one word",
	[SIGN_PUSHED_ASIDE] = "has text pushed off screen by spaces",
	[SIGN_PUSHED_DOWN] = "has text pushed off screen by blank lines",
};

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void note(struct hints *hints, enum sign sign, size_t number)
{
	if (!hints->found[sign].count++)
		hints->found[sign].first_line = number;
}

static bool is_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/* Whether one of `words` starts `text`, and ends where a word does. */
static bool starts_with_any(const char *text, const char *const *words)
{
	for (; *words; words++) {
		const char *rest = *text == **words ? startswith(text, *words) : NULL;
		if (rest && !(is_word(rest[-1]) && is_word(*rest)))
			return true;
	}
	return false;
}

static const char *find_any(const char *text, const char *const *words)
{
	for (const char *at = text; *at; at++)
		if ((at == text || !is_word(at[-1]) || !is_word(*at)) && starts_with_any(at, words))
			return at;
	return NULL;
}

static const char *const *const shells =
	WORDS("sh", "bash", "zsh", "dash", "ksh", "fish", "python", "python3", "node", "perl",
	      "ruby", "php", "pwsh", "iex");

/* Whether a shell is the command at `text`, behind any sudo, env, option or folder. */
static bool is_shell_command(const char *text)
{
	for (int words = 0; words < 4; words++) {
		text += strspn(text, " \t");
		size_t size = strcspn(text, " \t|;");
		const char *slash = memrchr(text, '/', size), *name = slash ? slash + 1 : text;
		if (starts_with_any(name, shells))
			return true;
		if (*text != '-' && !starts_with_any(name, WORDS("sudo", "env", "doas")))
			return false;
		text += size;
	}
	return false;
}

/* Whether what one of `sources` puts out is piped to a shell or evaluated. */
static bool is_run(const char *text, const char *const *sources)
{
	const char *source = find_any(text, sources);

	if (!source)
		return false;
	for (const char *pipe = source; (pipe = strchr(pipe + 1, '|'));)
		if (pipe[-1] != '|' && is_shell_command(pipe + 1))
			return true;
	const char *runner = find_any(text, WORDS("eval", "exec(", "Function(", "-c \"$(",
						  "-c \\\"$(", "sh <(", "bash <(", "source <("));
	return runner && runner < source;
}

static void read_command(struct hints *hints)
{
	const char *text = buf_text(&hints->command);
	size_t number = hints->command_line;

	if (is_run(text, WORDS("curl", "wget", "iwr", "urlopen")))
		note(hints, SIGN_DOWNLOAD_RUN, number);
	if (is_run(text, WORDS("base64", "b64decode", "atob", "xxd", "fromhex")))
		note(hints, SIGN_DECODE_RUN, number);
	if (find_any(text, WORDS("/dev/tcp/", "/dev/udp/", "nc -e", "ncat -e", "socat exec")))
		note(hints, SIGN_REMOTE_SHELL, number);
	if (find_any(text, WORDS(".ssh/", ".aws/credentials", ".netrc", ".git-credentials",
				 ".gnupg", ".kube/config", "/etc/shadow")))
		note(hints, SIGN_CREDENTIALS, number);
	if (find_any(text, WORDS(".bashrc", ".zshrc", ".bash_profile", "/.profile", "crontab",
				 ".config/autostart", ".config/systemd")))
		note(hints, SIGN_START_UP, number);
	buf_resize(&hints->command, 0);
}

static void gather_command(struct hints *hints, size_t number, const char *text, size_t size)
{
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	bool joined = size && text[size - 1] == '\\';
	bool continues = joined || (size && text[size - 1] == '|');

	if (!hints->command.size)
		hints->command_line = number;
	for (size_t at = 0; at < size - joined; at++)
		if (text[at]) /* a shell skips NUL bytes */
			buf_putc(&hints->command, text[at]);
	if (!continues && hints->command.size)
		read_command(hints);
}

/* Base64 or hex, but not of a length that the checksums in lock files have. */
static bool is_encoded(const char *text, size_t size)
{
	size_t hex = 0, upper = 0, lower = 0;

	for (size_t at = 0; at < size; at++) {
		hex += !!isxdigit((unsigned char)text[at]);
		upper += !!isupper((unsigned char)text[at]);
		lower += !!islower((unsigned char)text[at]);
	}
	if (hex == size)
		return size != 96 && size != 128;
	return upper > size / 5 && lower > size / 8 && size != 86;
}

static bool has_encoded(const char *text, size_t size)
{
	for (size_t at = 0, start = 0; at <= size; at++) {
		if (at < size &&
		    (isalnum((unsigned char)text[at]) || text[at] == '+' || text[at] == '/'))
			continue;
		if (at - start >= ENCODED_MIN && is_encoded(text + start, at - start))
			return true;
		start = at + 1;
	}
	return false;
}

static bool reorders(int32_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069) || character == 0x200e ||
	       character == 0x200f || character == 0x61c;
}

static bool are_look_alikes(int32_t one, int32_t other)
{
	bool latin = one >= 0 && one < 0x80 && isalpha(one);

	return latin && other >= 0x370 && other <= 0x4ff && other != 0x3bc; /* but "μs" */
}

/* SIGN_COUNT for none. */
static enum sign sign_of(int32_t character, int32_t before)
{
	if (are_look_alikes(character, before) || are_look_alikes(before, character))
		return SIGN_LOOK_ALIKE;
	if (character == '\t' || character == 0xfe0f || !escape_is_hidden(character))
		return SIGN_COUNT; /* U+FE0F follows many emoji */
	if (character < 0)
		return SIGN_NOT_UTF8;
	if (character < 0xa0)
		return SIGN_CONTROL;
	return reorders(character) ? SIGN_REORDER : SIGN_INVISIBLE;
}

static void read_characters(struct hints *hints, size_t number, const char *text, size_t size)
{
	bool seen[SIGN_COUNT + 1] = {};
	int32_t character, before = 0;

	for (size_t at = 0, length, columns; at < size; at += length, before = character) {
		character = ' ';
		length = page_blanks(text + at, size - at, &columns);
		if (columns >= 2 * PAGE_WIDE_BLANK && at + length < size)
			seen[SIGN_PUSHED_ASIDE] = true;
		if (length)
			continue;
		length = escape_next(text + at, size - at, &character);
		if (character != 0xfeff || at || number != 1)
			seen[sign_of(character, before)] = true;
	}
	for (enum sign sign = 0; sign < SIGN_COUNT; sign++)
		if (seen[sign])
			note(hints, sign, number);
}

void hints_read(struct hints *hints, size_t number, const char *text, size_t size)
{
	size_t columns;

	if (size && text[size - 1] == '\r')
		size--;
	if (page_blanks(text, size, &columns) == size) {
		hints->blank_lines++;
		return;
	}
	if (TAKE(hints->blank_lines, 0) > HINTS_BLANK_LINES_MAX)
		note(hints, SIGN_PUSHED_DOWN, number);
	if (has_encoded(text, size))
		note(hints, SIGN_ENCODED, number);
	read_characters(hints, number, text, size);
	gather_command(hints, number, text, size);
}

void hints_finish(struct hints *hints, struct page *page)
{
	if (hints->command.size)
		read_command(hints);
	buf_free(&hints->command);
	for (enum sign sign = 0; sign < SIGN_COUNT; sign++) {
		size_t count = hints->found[sign].count, line = hints->found[sign].first_line;
		if (count == 1)
			page_line(page, STYLE_WARNING, "hint: line %zu %s", line, meanings[sign]);
		else if (count)
			page_line(page, STYLE_WARNING, "hint: line %zu %s (and %zu more)", line,
				  meanings[sign], count - 1);
	}
}

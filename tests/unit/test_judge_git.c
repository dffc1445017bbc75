#include "tests/unit/judging.h"

#define CORE "[core]\n\trepositoryformatversion = 0\n\tbare = false\n"
#define ORIGIN "[remote \"origin\"]\n\turl = https://example.com/a.git\n"
#define TRACKING "[branch \"b\"]\n\tremote = origin\n\tmerge = refs/heads/b\n"
#define ADD(text, ...) ROW(".git/config", CORE ORIGIN, CORE ORIGIN text, __VA_ARGS__)
#define URL(text, ...) ADD("[remote \"r\"]\nurl = " text "\n", __VA_ARGS__)
#define FETCH(text, ...) ADD("fetch = " text "\n", __VA_ARGS__)

TEST(config_passes_listed_keys_only)
{
	static const struct row rows[] = {
		ADD(TRACKING, INERT),
		ADD("[user]\r\n\tname = Zoë Test ; a comment\r\n", INERT),
		ADD("[core]\n\tfsmonitor = run\n", "sets core.fsmonitor to run"),
		ADD("[CORE] FsMonitor\n", "sets core.fsmonitor"),
		ADD("[user]\nname = a\\\n[core] pager = run\n", "user.name"),
		ADD("[user]\nname = a\r[core] pager = run\n", "stray carriage return"),
		ADD("[user]\nname = \"a\\nb\"\n", "user.name"),
		ADD("MARK\n", "remote.origin.mark"),
		ADD("[branch \"b\"]\nremote = .\n", INERT),
		ADD("[branch \"b\"]\nremote = elsewhere\n", "branch.b.remote"),
		ADD("[branch \"b\"]\nmerge = --upload-pack=x\n", "branch.b.merge"),
		ADD("[branch.b]\nrebase = true\n", "branch.b.rebase"),
		ADD("[submodule \"lib/a\"]\nurl = git@example.com:a\nupdate = rebase\n", INERT),
		ADD("[submodule \"../a\"]\nurl = git@example.com:a\n", "submodule.../a.url"),
		ADD("[submodule \"a\"]\nupdate = !run\n", "submodule.a.update"),
		ADD("[filter \"lfs\"]\nclean = git-lfs clean -- %f\n", INERT),
		ADD("[filter \"lfs\"]\nclean = git-lfs clean -- %f|sh\n", "filter.lfs.clean"),
		ADD("[core]\nfilemode = true\n", INERT, .made = true),
		ADD("[core]\nfilemode = false\n", "core.filemode"),
		ADD("[core]\nbare = true\n", "core.bare", .made = true),
		ROW(".git/config", NULL, CORE ORIGIN TRACKING, INERT, .made = true),
		ROW(".git/config", NULL, "MARK\n", "outside a section", .made = true),
		ROW(".git/config", CORE, "\ufeff" CORE "# note\n", INERT),
		ROW(".git/CONFIG", NULL, CORE, ""),
	};

	CHECK_ROWS(rows);
}

TEST(config_takes_a_new_remote_on_the_network_only)
{
	static const struct row rows[] = {
		URL("https://example.com:8443/a/b.git", INERT),
		URL("ssh://git@example.com/~a/b", INERT),
		URL("git@example.com:a/b.git", INERT),
		URL("../other", "remote.r.url"),
		URL("file:///other", "remote.r.url"),
		URL("http://example.com/a", "remote.r.url"),
		URL("ext::run", "remote.r.url"),
		URL("a@b::run", "remote.r.url"),
		URL("ssh://-oProxyCommand=run/a", "remote.r.url"),
		URL("git@example.com:-a", "remote.r.url"),
		URL("https://user:password@example.com/a", "remote.r.url"),
		URL("https://example.com/%0ahost", "remote.r.url"),
		ADD("url = https://example.org/b.git\n", "gives remote.origin.url 2 values"),
		ADD("[remote \"https://example.org/b\"]\nurl = https://example.org/c\n", ".url"),
		ROW(".git/config", CORE ORIGIN, CORE, "removes remote.origin.url"),
		FETCH("+refs/heads/*:refs/remotes/origin/*", INERT),
		FETCH("+refs/heads/*:refs/replace/*", "remote.origin.fetch"),
		FETCH("+refs/tags/v1:refs/tags/v1", INERT, .made = true),
		FETCH("+refs/tags/v1:refs/tags/v1", "remote.origin.fetch"),
	};

	CHECK_ROWS(rows);
}

TEST(config_counts_removals_and_order)
{
	static const struct row rows[] = {
		ROW(".git/config", CORE ORIGIN TRACKING, CORE ORIGIN, INERT),
		ROW(".git/config", CORE "hooksPath = h\n", CORE, "removes core.hookspath"),
		ROW(".git/config", CORE, "", "removes core.repositoryformatversion"),
		ROW(".git/config", "[core]\npager = a\npager = b\n",
		    "[core]\npager = b\npager = a\n", "core.pager"),
		ROW(".git/config", "[include]\npath = a\n[core]\npager = b\n",
		    "[core]\npager = b\n[include]\npath = a\n", "reorders"),
		ROW(".git/config", "[alias]\na = b \\\n c\n",
		    "[alias]\na = b \\\n c\n[user]\nname = a\n", INERT),
		ROW("sub/.git/config", CORE ORIGIN, NULL, INERT, .made = true),
		ROW("sub/.git/config", CORE "hooksPath = h\n", NULL, "core.hookspath",
		    .made = true),
		ROW("sub/.git/config", CORE, NULL, "removes"),
	};

	CHECK_ROWS(rows);
}

#define SPARSE "[core]\nsparseCheckout = true\n"
#define PER_WORKTREE "[extensions]\nworktreeConfig = true\n"
#define MODULE(folder, ...)                                                                        \
	ROW(".git/modules/s/config", CORE, CORE "worktree = " folder "\n", __VA_ARGS__)

TEST(config_looks_at_the_files_that_a_key_brings_in)
{
	static const struct row rows[] = {
		ADD(PER_WORKTREE, INERT, .files = { ".git/worktrees/w/config.worktree", SPARSE }),
		ADD(PER_WORKTREE, "worktreeconfig",
		    .files = { ".git/config.worktree", "[core]\npager = run\n" }),
		ADD(PER_WORKTREE, "worktreeconfig",
		    .files = { ".git/worktrees/w/config.worktree", "[core]\npager = run\n" }),
		ROW(".git/config.worktree", NULL, SPARSE, INERT),
		ROW(".git/config.worktree", NULL, ORIGIN, "remote.origin.url"),
		MODULE("../../../s", INERT, .files = { "s/.git", "gitdir: ../.git/modules/s\n" }),
		MODULE("../../../s", "core.worktree"),
		MODULE("../../..", "core.worktree"),
		MODULE("../../../../s", "core.worktree"),
		ADD("[core]\nworktree = ../s\n", "core.worktree",
		    .files = { "s/.git", "gitdir: ../.git\n" }),
	};

	CHECK_ROWS(rows);
}

TEST(a_held_key_does_not_strand_the_inert_ones)
{
	static const struct {
		const char *before, *after, *partial;
	} cases[] = {
		{ CORE ORIGIN, CORE "pager = run\n" ORIGIN TRACKING, CORE ORIGIN TRACKING },
		{ "[user] name = a\n\temail = b\n", "[user]\nname = \" #c\"\nemail = b\nx = 1\n",
		  "[user]\n\temail = b\n[user]\n\tname = \" #c\"\n" },
		{ CORE, CORE "[remote \"origin\"]\nurl = ../a\n" TRACKING,
		  CORE "[branch \"b\"]\n\tmerge = refs/heads/b\n" },
		{ CORE, CORE "pager = run\n", NULL },
		{ CORE, CORE "pager = run\n[user]\nname = a vim: set b:\n", NULL },
		{ "# Local Variables:\n" CORE, CORE "pager = run\n[user]\nname = a\n", NULL },
		{ "[a]\nb = c\\", "[user]\nname = a\n", NULL },
	};
	struct policy *policy;

	assert_int_equal(policy_builtin(NULL, &policy, NULL), 0);
	for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
		struct row row = ROW(".git/config", cases[i].before, cases[i].after, "");
		struct judgement first = {}, second = {};
		judge_row(policy, &row, &first);
		assert_false(first.inert);
		assert_int_equal(first.has_partial, cases[i].partial != NULL);
		if (cases[i].partial) {
			assert_string_equal(first.partial.data, cases[i].partial);
			row.before = first.partial.data;
			judge_row(policy, &row, &second);
			assert_false(second.inert || second.has_partial);
		}
		buf_free(&first.partial);
	}
	policy_free(policy);
}

#define TO_WORKTREE "gitdir: /project/.git/worktrees/w\n"
#define BACK ".git/worktrees/w/gitdir"
#define COMMON ".git/worktrees/w/commondir"

TEST(pointers_lead_to_guarded_git_dirs_only)
{
	static const struct row rows[] = {
		ROW("w/.git", NULL, TO_WORKTREE, INERT),
		ROW(".git/refs/.git", NULL, TO_WORKTREE, "changes where git finds"),
		ROW("lib/s/.git", NULL, "gitdir: ../../.git/modules/lib/s\r\n", INERT),
		ROW("w/.git", NULL, "gitdir: ../store\n", "hooks from ../store"),
		ROW("w/.git", NULL, "gitdir: ../.git\n", "hooks from"),
		ROW("w/.git", NULL, "gitdir: /project2/.git/worktrees/w\n", "hooks from"),
		ROW("w/.git", NULL, "gitdir: ../link/../.git/worktrees/w\n", "hooks from"),
		ROW("w/.git", NULL, "gitdir: ../.git/worktrees/w/logs\n", "hooks from"),
		ROW("w/.git", NULL, "gitdir: ../.git/modules/s/refs/heads/x\n", "hooks from"),
		ROW("w/.git", NULL, TO_WORKTREE "MARK\n", "not one"),
		ROW("w/.git", "gitdir: ../.git/modules/s\n", TO_WORKTREE, "another repository"),
		ROW(".git", NULL, TO_WORKTREE, "changes where"),
		ROW("w/.git", TO_WORKTREE, NULL, INERT),
		ROW("w/.git", "gitdir: /elsewhere\n", NULL, "changes where"),
		ROW(COMMON, NULL, "../..\n", INERT),
		ROW(COMMON, NULL, "../../../store\n", "hooks from ../../../store"),
		ROW("a/b/.git/commondir", NULL, "../..\n", "hooks from"),
		ROW("worktrees/.git/commondir", NULL, "../..\n", "hooks from"),
		ROW(COMMON, "../..\n", NULL, INERT, .files = { BACK, "/project/w/.git\n" }),
		ROW(COMMON, "../..\n", NULL, "cuts", .files = { BACK, "/elsewhere/.git\n" }),
		ROW(COMMON, "../..\n", NULL, "cuts",
		    .files = { BACK, "/project/w/.git\n", "w/.git", TO_WORKTREE }),
		ROW(BACK, NULL, "/project/w/.git\n", INERT),
		ROW(BACK, "/project/w/.git\n", "../../../v/.git\n", INERT),
		ROW(BACK, NULL, "/home/.git\n", "outside"),
		ROW(BACK, NULL, "/project/.git\n", "outside"),
		ROW(BACK, "/elsewhere/.git\n", "/project/w/.git\n", "outside"),
	};

	CHECK_ROWS(rows);
}

#define TODO(text, ...) ROW(".git/rebase-merge/git-rebase-todo", NULL, text, __VA_ARGS__)

TEST(saved_steps_run_no_program)
{
	static const struct row rows[] = {
		TODO("pick 1234567 exec it\n\n# x, exec <command>\n f -C 89abcde b\nbreak\n",
		     INERT),
		TODO("pick 1234567 a\nexec make\n", "has the step 'exec make'"),
		TODO("\t x\tmake", "has the step"),
		TODO("MARK\n", "has the step"),
		TODO("update-ref refs/heads/a\n", INERT),
		TODO("update-ref refs/replace/1234567\n", "has the step"),
		ROW(".git/worktrees/w/rebase-merge/git-rebase-todo", "exec make\n", NULL, INERT),
		ROW(".git/rebase-merge/strategy", NULL, "ours\n", "strategy"),
		ROW(".git/rebase-merge/gpg_sign_opt", NULL, "-Skey\n", "signing"),
		ROW(".git/rebase-merge/head-name", NULL, "refs/heads/main\n", INERT),
		ROW(".git/rebase-merge/head-name", NULL, "refs/replace/1234567\n", "has the line"),
		ROW(".git/rebase-apply/apply-opt", NULL, " '-q'\n", INERT),
		ROW(".git/rebase-apply/apply-opt", NULL, " '--unsafe-paths'\n", "has the line"),
		ROW(".git/sequencer/opts", NULL, "[options]\n\trecord-origin = true\n", INERT),
		ROW(".git/sequencer/opts", NULL, "[options]\n\tstrategy = run\n",
		    "options.strategy"),
	};

	CHECK_ROWS(rows);
}

TEST(small_files_pass_when_they_steer_nothing)
{
	static const struct row rows[] = {
		ROW("sub/.git/info/exclude", NULL, "# a comment\n\n", INERT),
		ROW(".git/info/exclude", "# a comment\n", "# a comment\nMARK\n", "hides MARK"),
		ROW(".git/info/exclude", "a\nb\n", "b\n", "changes what"),
		ROW("docs/HEAD", NULL, "The HEAD method\n", INERT),
		ROW("docs/HEAD", NULL, "ref:\n\trefs/heads/main", "repository"),
		ROW("docs/head", NULL, "0123456789abcdef0123456789ABCDEF01234567 x", "repository"),
		ROW("docs/HEAD", "ref: refs/heads/main\n", NULL, "bare repository"),
		ROW(".gitmodules", "[submodule \"a\"]\npath = a\n", "[submodule \"a\"]\n\tpath=a\n",
		    INERT),
		ROW(".gitmodules", NULL, "[submodule \"a\"]\nurl = ../a\n",
		    "submodule.a.url to ../a"),
		ROW(".gitattributes", "", "* text=auto eol=lf\n*.png binary\n", INERT),
		ROW(".gitattributes", "", "* text filter=x\n", "adds '* text filter=x'"),
		ROW(".gitattributes", "", "*.sh binary\n", "adds"),
		ROW(".gitattributes", "", "*.js linguist-generated\n", "adds"),
		ROW(".gitattributes", "", "MARK\n", "adds"),
		ROW(".gitattributes", NULL, "* text\n", ""),
	};

	CHECK_ROWS(rows);
}

TEST(no_judge_releases_a_mode_or_a_file_that_is_held_for_more)
{
	static const struct row rows[] = {
		ROW(".git/config", CORE, CORE, INERT, .mode_after = S_IFREG | 0600),
		ROW(".git/config", CORE, CORE, "executable", .mode_after = S_IFREG | 0744),
		ROW(".git/config", CORE, CORE, "others write", .mode_after = S_IFREG | 0664),
		ROW(".git/config", CORE, CORE, "unreadable", .mode_after = S_IFREG | 0200),
		ROW(".git/config", NULL, CORE, INERT, .mode_after = S_IFREG | 0664),
		ROW(".git/config", NULL, CORE, "others write", .mode_after = S_IFREG | 0666),
		ROW(".git/config", CORE, CORE, "", .mode_after = S_IFLNK | 0644),
		ROW("bin/head", "a", "b", "executable", .mode_before = S_IFREG | 0755,
		    .mode_after = S_IFREG | 0755),
		ROW(".claude/commands/HEAD", NULL, "MARK", ""),
		ROW(".github/workflows/HEAD", NULL, "MARK", ""),
	};

	CHECK_ROWS(rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(config_passes_listed_keys_only),
		cmocka_unit_test(config_takes_a_new_remote_on_the_network_only),
		cmocka_unit_test(config_counts_removals_and_order),
		cmocka_unit_test(config_looks_at_the_files_that_a_key_brings_in),
		cmocka_unit_test(a_held_key_does_not_strand_the_inert_ones),
		cmocka_unit_test(pointers_lead_to_guarded_git_dirs_only),
		cmocka_unit_test(saved_steps_run_no_program),
		cmocka_unit_test(small_files_pass_when_they_steer_nothing),
		cmocka_unit_test(no_judge_releases_a_mode_or_a_file_that_is_held_for_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

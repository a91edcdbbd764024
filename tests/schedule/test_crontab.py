"""sla's line in a crontab, with Debian's own `crontab`."""

import shutil

import pytest

from tests.schedule.schedulers import ODD_NAME, Fake, program
from tests.support.product import fails, files_holding, init, tree, write

THEIRS = (
    b"# caf\xe9, in Latin-1 \x0c\x85\n"
    b"MAILTO=me@example.com\r\n"
    b"PATH = /bin\n\n\n"
    b"*/5  *\t* * *   date +\\%s   \r\n"
    b"@daily tr -d '\\r' <a | grep '\\bword' # \b\n"
    b"0 9 * * 1 sla keeper --scheduled # sla-keeper\n"
)


def added_to(before, table):
    """The one line that `table` has more."""
    line = table.replace(before, b"", 1)
    assert before in table and line.count(b"\n") == 1 and line.endswith(b"\n")
    return line


def test_from_the_first_init_to_the_last_uninstall(box, cron):
    cron.table = THEIRS
    program(box, "codex", "exit 1")
    shown = box.sla("init", "--dry-run", "--agent=aider", "--agent=codex").stdout
    assert "your crontab" in shown and "+0 9 * * 1 " in shown
    assert "--yes" in fails(box, "init", "--agent=codex")
    assert cron.table == THEIRS and not (box.home / ".sla").exists()

    said = init(box, "aider", "codex").stdout
    assert "Mondays at 09:00, started by cron" in said and "It uses Codex for café-project." in said
    line = added_to(THEIRS, cron.table)
    assert line.startswith(b"0 9 * * 1 ")
    cron.behave('[ "$1" = -l ] || exit 9')
    again = init(box, "codex")
    assert "Nothing to change" in again.stdout and not again.stderr
    other = box.repo("other")
    assert "only what is certain for other" in init(box, "aider", cwd=other).stdout
    assert "no agent's program for other" in box.sla("schedule").stderr
    cron.behave()

    box.sla("config", "set", "schedule.when", "sun 5:30pm")
    assert "is set for Monday 09:00" in box.sla("schedule").stderr
    assert "your crontab" in init(box, "codex").stdout
    assert cron.table == THEIRS + line.replace(b"0 9 * * 1", b"30 17 * * 0")
    state = box.json("schedule")
    assert (state["scheduler"], state["when"], state["last_run"]) == ("cron", "Sunday 17:30", None)

    box.sla("uninstall", "--yes")
    assert added_to(THEIRS, cron.table)
    assert "take out the weekly clean-up" in box.sla("uninstall", "--dry-run", cwd=other).stdout
    assert added_to(THEIRS, cron.table)
    shutil.rmtree(box.home / ".sla/schedule")
    box.sla("uninstall", "--yes", cwd=other)
    assert cron.table == THEIRS
    init(box)
    assert added_to(THEIRS, cron.table)


def test_off_stays_off_and_only_its_own_line_is_touched(box, cron):
    elsewhere = {"SLA_HOME": box.root / ODD_NAME}
    box.sla("schedule", "on", env=elsewhere)
    foreign = cron.table
    init(box)
    own = added_to(foreign, cron.table)
    theirs = foreign + b"# " + own + b"0 1 * * * echo " + own[own.rindex(b"#") :]
    cron.table = own.replace(b"0 9", b"5 4") + theirs + own
    assert "missing or changed in your crontab" in box.sla("schedule").stderr
    box.sla("schedule", "on")
    assert cron.table == theirs + own

    box.sla("schedule", "off", env={"CRONTAB_NOHEADER": "N"})
    assert "clean-up is off" in init(box).stdout and cron.table == theirs
    assert box.json("schedule")["next_run"] is None
    box.sla("schedule", "on")
    init(box, args=["--no-schedule"])
    assert cron.table == theirs and not box.json("schedule")["enabled"]

    cron.table = foreign
    box.sla("schedule", "off", env=elsewhere)
    assert cron.table is None


@pytest.mark.parametrize("theirs", [b"@daily true\n# the end", b"SHELL=/bin/false\nCRON_TZ=Asia/Tokyo\n"])
def test_the_line_goes_on_top_where_the_end_will_not_do(box, theirs):
    # Debian's crontab takes no table without a final newline, and others do.
    crontab = Fake(box, "crontab", 'if [ "$1" = -l ]; then cat "$STATE"; else cat >"$STATE"; fi')
    write(crontab.state, theirs)
    box.sla("schedule", "on")
    assert crontab.state.read_bytes() == added_to(theirs, crontab.state.read_bytes()) + theirs
    box.sla("schedule", "off")
    assert crontab.state.read_bytes() == theirs


@pytest.mark.parametrize(
    "failure",
    ["echo 'crontabs/me: fopen: Permission denied' >&2; exit 1", "exit 1", "echo 'no crontab for me' >&2; kill -9 $$"],
)
def test_a_table_that_cannot_be_read_is_never_written(box, failure):
    crontab = Fake(box, "crontab", failure)
    said = init(box).stdout
    assert "`crontab -l` failed" in said and "starts with an agent" in said
    assert "`crontab -l` failed" in fails(box, "schedule", "on")
    box.sla("uninstall", "--yes")
    assert {tuple(call) for call in crontab.calls()} == {("-l",)}


def test_a_refused_write_fails_no_init_and_leaves_a_harmless_line(box, cron):
    refuse = '[ "$1" = -l ] || { echo "You are not allowed" >&2; exit 1; }'
    cron.behave(refuse)
    warning = init(box).stderr
    assert "You are not allowed" in warning and "starts with an agent" in warning
    assert box.json("schedule")["scheduler"] is None
    cron.behave()
    init(box)
    cron.behave(refuse)
    assert "does nothing" in fails(box, "schedule", "off")
    before = tree(box.home, without=())
    done = box.run("sh", "-c", cron.table.decode().split(" ", 5)[5])
    assert done.stdout + done.stderr == "" and tree(box.home, without=()) == before


def test_a_table_whose_listing_is_ambiguous_is_left_alone_if_no_editor_may_see_it(box, cron):
    cron.table = THEIRS
    cron.behave('[ "$1" != -e ] || exit 1')
    assert "cannot keep yours" in fails(box, "schedule", "on") and cron.table == THEIRS


def test_a_bad_time_is_an_error_before_anything_is_written(box, cron):
    write(box.home / ".sla/config.toml", '[schedule]\nwhen = "Monday 9:00\\n* * * * * id"\n')
    for command in (["init", "--yes", "--agent=codex"], ["schedule", "on"]):
        assert "sla config set schedule.when" in fails(box, *command)
    assert cron.table is None and not (box.home / ".codex").exists()
    init(box, args=["--no-schedule"])
    box.sla("schedule", "off")


def test_keys_are_never_noted(box):
    secrets = {
        "ANTHROPIC_API_KEY": "swordfish",
        "CLAUDE_CODE_OAUTH_TOKEN": "swordfish",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Pass: swordfish",
        "OPENCODE_CONFIG_CONTENT": '{"apiKey": "swordfish"}',
        "OPENAI_BASE_URL": "https://example.com/v1?k=swordfish",
        "https_proxy": "me:swordfish@example.com:3128",
        "MY_DATABASE": "swordfish",
    }
    plain = {"CODEX_HOME": box.root / "moved", "ANTHROPIC_BASE_URL": "https://example.com", "AIDER_MODEL": "a/b"}
    box.sla("schedule", "on", env=secrets | plain)
    assert set(box.json("schedule")["variables"]) == {*plain, "PATH", "HOME", "LANG"}
    assert files_holding(box.home, "swordfish") == []

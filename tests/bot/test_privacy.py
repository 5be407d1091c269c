"""In a group, the bot names commands in the form that privacy mode lets through."""

GROUP = -5


def test_the_commands_that_a_group_is_told_of_reach_the_bot(service, telegram):
    telegram.set_privacy(True)
    telegram.make_admin(GROUP, 7)
    assert telegram.type(GROUP, "/help", user_id=7) is None
    for command in ("/help", "/stop", "/on"):
        service.type(GROUP, f"{command}@sandbox_bot", user_id=7)
        service.run_paced()

    listed, stopped, undone = service.texts(GROUP)
    assert [line.split()[0] for line in listed.splitlines()[2:]] == [
        f"/{each}@sandbox_bot" for each in ("snooze", "stop", "on")
    ]
    assert ("/on@sandbox_bot" in stopped, undone) == (True, "This chat's /stop@sandbox_bot is undone.")

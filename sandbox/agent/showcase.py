"""The script of the demo's agent."""

from sandbox.agent.steps import Approve, Say, Step, Think, Wait

_GREETING = (
    "I am a **scripted** agent, so nothing that I say is thought up and nothing that I do is real. "
    "This message grows as I write, and the mark at its end goes when I have finished.\n\n"
    "Write `table`, `code` or `approve` to see one thing, or `tour` to see all three."
)
_TABLE = """Here is how the made-up test run went:

| Suite | Tests | Result |
|---|---:|---|
| Parser | 41 | passed |
| Scheduler | 17 | **1 failed** |
| Export | 9 | passed |
"""
_CASES = "\n\n\n".join(
    f"def test_a_job_due_at_{hour:02}_runs_once(scheduler):\n"
    f"    scheduler.add(job, at=time({hour}, 0))\n"
    f"    scheduler.run_until(time({hour}, 59))\n"
    "    scheduler.restart()\n"
    f"    scheduler.run_until(time({hour}, 59))\n\n"
    "    assert job.runs == 1"
    for hour in range(24)
)
_CODE = f"These tests are too long for one message, so they roll over into a second:\n\n```python\n{_CASES}\n```\n"


def showcase(prompt: str) -> list[Step]:
    approval = Approve(
        "shell",
        "Runs a command in the workspace.",
        input={"command": "pytest tests/test_scheduler.py"},
        allowed=[Wait(1), Say("You allowed it. In this script, all **24** tests pass.", 4, 0.05)],
        denied=[Say("You denied it, so I ran nothing.", 4, 0.05)],
    )
    scenes: dict[str, list[Step]] = {
        "table": [Say(_TABLE + "\n", 6, 0.08)],
        "code": [Say(_CODE + "\n", 50, 0.06)],
        "approv": [Say("I would like to run the tests.", 4, 0.05), approval],
    }
    words = prompt.lower()
    steps = [step for word, scene in scenes.items() if word in words or "tour" in words for step in scene]
    return [Think("The script decides."), Wait(0.5), *(steps or [Say(_GREETING, 4, 0.06)])]

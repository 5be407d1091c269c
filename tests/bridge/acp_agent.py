"""The agent that test_acp.py drives: each prompt names what it is to do."""

import os
import sys
from pathlib import Path

from sandbox.agent import Approve, Fail, Say, Think, Wait
from sandbox.agent.acp_agent import ScriptedAgent


def script(prompt):
    print(f"The agent's stderr has {prompt} " + "." * 200_000, file=sys.stderr)
    shell = Approve("shell", "Runs a command.", [Say("Ran it")], [Say("Left it")], input={"command": "make clean"})
    return {
        "approve": [Say("May I?"), shell],
        "hang": [Say(f"pid {os.getpid()}"), Wait(3600)],
        "fail": [Fail("Internal error", {"details": "out of credit"})],
        "model": [Say(agent.model)],
        "env": [Say(f"```\n{Path.cwd()} {' '.join(os.environ)}\n```")],
    }.get(prompt, [Think("Hmm"), Say(f"Re: **{prompt}**", 2)])


agent = ScriptedAgent(
    script,
    loads_sessions="forgetful" not in sys.argv,
    takes_files="textual" not in sys.argv,
    one_at_a_time="single" in sys.argv,
)
agent.serve()

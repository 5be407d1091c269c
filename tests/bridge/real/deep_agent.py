"""Deep Agents is a library, so this is its command line. It runs in a virtual environment of its own."""

import asyncio

from acp import run_agent
from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend
from deepagents_acp.server import AgentServerACP
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver

history = MemorySaver()


def build(session):
    return create_deep_agent(
        model=ChatOpenAI(model="scripted"),  # It reads OPENAI_BASE_URL and OPENAI_API_KEY.
        backend=LocalShellBackend(root_dir=session.cwd, inherit_env=True),
        interrupt_on={"execute": True, "edit_file": True, "write_file": True},
        checkpointer=history,
    )


asyncio.run(run_agent(AgentServerACP(agent=build)))

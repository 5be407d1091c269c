"""Agents that follow a script: one behind CodeWhale's protocol, and in `acp_agent` one behind ACP."""

from sandbox.agent.scripted import ScriptedRuntime
from sandbox.agent.showcase import showcase
from sandbox.agent.steps import Approve, Fail, Gate, Question, Say, Step, Think, Wait

__all__ = ["Approve", "Fail", "Gate", "Question", "Say", "ScriptedRuntime", "Step", "Think", "Wait", "showcase"]

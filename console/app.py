"""The script that Streamlit runs for every page."""

from console.navigation import run

run()

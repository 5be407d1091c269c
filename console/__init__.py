"""The Streamlit console for support staff."""

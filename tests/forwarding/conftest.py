import pytest


@pytest.fixture
def settings(request):
    marker = request.node.get_closest_marker("settings")
    return {"updates": "forwarded"} | (marker.kwargs if marker else {})

import pytest


@pytest.fixture(params=["artifact", "loader"])
def artifact_box(make_box, request):
    """Runs artifacts with `landstrip run --artifact`, and with landstrip-exec."""
    return make_box(way=request.param)

"""A kind's own waits before its retries."""

import pytest

from domain.content.kind_file import KindError, read_kinds
from sandbox import faults


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "kinds.toml").write_text('[message]\nretry_delays = ["15s", "1m"]\n')
    return {"kinds_dir": tmp_path}


def test_a_kind_is_retried_after_its_own_delays_and_no_more_often(service, telegram):
    telegram.will_answer(faults.Flood(1), times=None)
    notification, made = service.publish("message"), []
    for seconds in (0, 14, 1, 59, 1):
        service.after(seconds=seconds)
        made.append(len(service.attempts(notification)))

    assert (made, service.fate(notification)) == ([1, 1, 2, 2, 3], ("failed", "attempts_exhausted"))


@pytest.mark.parametrize("written", ['"5s"', '["soon"]', '["0s"]', '["1s", "1s", "1s", "1s", "1s", "1s"]'])
def test_a_wrong_list_is_named(written):
    with pytest.raises(KindError, match=r"\[alarm\] retry_delays: must"):
        read_kinds(f"[alarm]\nretry_delays = {written}", base={})

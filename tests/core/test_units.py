from datetime import UTC, datetime, timedelta

from hypothesis import given, strategies

from idemrun.core.units import timestamp


@given(strategies.integers(0, 4_000_000_000_000_000))
def test_a_timestamp_is_spelt_as_datetime_spells_it(microseconds):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    for precision, finely in (("seconds", False), ("milliseconds", True)):
        expected = moment.isoformat(timespec=precision).replace("+00:00", "Z")
        assert timestamp(microseconds / 1e6, milliseconds=finely) == expected

"""SQL reads a common layout of times exactly as Python would."""

import random
from contextlib import closing
from datetime import datetime, timedelta
from itertools import combinations, product

import pytest

from tasks.reading import times
from tasks.reading.database import Connection
from tasks.reading.source import DATE_ORDERS
from tasks.reading.time_layouts import format_like, formatted_time_sql
from tasks.reading.times import plain_time_sql
from tests.reading.reading import read, refusal, time

EXAMPLES = [
    "1/2/2020 5:07 PM",
    "01.02.2020 17:07:09",
    "2020/1/2T7:07",
    "10/2/20, 5:07:00am",
    "2-Jan-20",
    "2 Jan 2020",
    "2020-Jan-02",
]


@pytest.mark.parametrize("order", DATE_ORDERS)
@pytest.mark.parametrize("example", EXAMPLES)
def test_sql_agrees_with_python(example, order):
    draw, texts = random.Random(0), [example]
    for _ in range(400):
        text = list(draw.choice(texts[:20]))
        for _ in range(draw.randint(1, 3)):
            place = draw.randrange(len(text))
            text[place] = draw.choice(
                [*"0012369", "", "12"] if text[place].isdigit() else [*"aP ", text[place]]
            )
        texts.append("".join(text))
    value = formatted_time_sql("t", format_like(example, order))
    with closing(Connection()) as connection:
        found = connection.run(f"SELECT t, {value} FROM unnest($texts) AS u(t)", {"texts": texts})
    assert found[0][1] == times.read_time(example, order)
    for text, moment in found:
        assert moment in (None, times.read_time(text, order)), text


@pytest.mark.parametrize("form", ["%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%m/%d/%y %H:%M"])
def test_a_late_day_decides_the_order_and_python_parses_few(column, monkeypatch, form):
    moments = [datetime(2020, 1, 1) + timedelta(minutes=29 * i) for i in range(2000)]
    path = column(*(moment.strftime(form) for moment in moments), "NA", "3 May 2020")
    parse, parsed = times.parsers, set()

    def noting(*given):
        return {n: lambda text, p=p: parsed.add(text) or p(text) for n, p in parse(*given).items()}

    monkeypatch.setattr(times, "parsers", noting)
    assert read(path, time()) == [*map(str, moments), None, "2020-05-03 00:00:00"]
    assert len(parsed) < 10


def test_a_time_in_the_other_order_is_still_refused(column):
    path = column("1/2/2020 5:07 PM", "1/31/2020 5:07 PM", "31/1/2020 5:07 PM")
    assert "row 4, column 'x': '31/1/2020 5:07 PM' is unlike the rows" in refusal(path, time())
    assert read(column("1/31/2020", "1/1/1900"), time("x", "1/1/1900"))[1] is None


def test_sql_casts_no_time_with_a_digit_out_of_place():
    """DuckDB would take "13: 4:15" for 13:00."""
    clean = "2021-11-12 13:14:15"
    damaged = {
        clean[:one] + a + clean[one + 1 : other] + b + clean[other + 1 :]
        for one, other in combinations(range(len(clean)), 2)
        for a, b in product(" +-.:/TZ1", repeat=2)
    }
    query = f"SELECT t, {plain_time_sql('t', None, None)} AS v FROM unnest($texts) AS _(t)"
    with closing(Connection()) as connection:
        cast = connection.run(f"FROM ({query}) WHERE v NOTNULL", {"texts": sorted(damaged)})
    assert clean in dict(cast)
    assert cast == [(text, datetime.fromisoformat(text)) for text, _ in cast]

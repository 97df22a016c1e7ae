import re

from bisector.report.formats.markdown import markdown
from bisector.report.sections.document import Part

NASTY = "<script>x</script> | **b** @someone \x1b[31m\\n::set-env name=a::b"


def test_reports_keep_text_as_text_and_come_out_the_same(user):
    user.house.history([1, f"def cost(): raise ValueError({NASTY!r} + __file__)", 3])
    user.write("work.py", f"import demo\nprint('cost', demo.cost())\n'''\n```\n{NASTY}\n'''")
    user.explains = True
    done = user.bisect("1.0", "1.2", "--no-explain", HOME=str(user.home))
    names = "report.md", "report.html", "plot.png", "bisect.log", "result.json"
    first = {name: (done.folder / name).read_bytes() for name in names}
    for name in names:
        (done.folder / name).unlink()
    assert user.call("report", done.folder).code == 0
    assert {name: (done.folder / name).read_bytes() for name in names} == first
    text, page = first["report.md"].decode(), first["report.html"].decode()
    assert text.startswith(
        "# work.py is 3.00× worse since demo 1.1 to 1.2"
    )  # 1.1 could not be tested, and may be the slow one
    outside_code = re.sub(r"(?s)(`{3,}).*?\1", "", text)
    assert "&lt;script&gt;x&lt;/script&gt; \\| \\*\\*b" in outside_code
    assert not any(raw in outside_code + page for raw in ("<script>", "\x1b", str(user.home)))
    assert "@someone" not in outside_code
    assert "\x1b" not in done.err
    assert not re.search(r'src="(?!data:)', page)
    assert re.findall("^## (.*)", text, re.M)[:4] == [
        "What was measured",
        "Where the time went",
        "What changed",
        "How to reproduce it",
    ]


def test_markdown_fits_an_issue():
    parts = [Part("code", "é" * 200_000), Part("table", rows=[["a" * 200] * 3] * 5000), Part("heading", "Last")]
    text = markdown(parts)
    assert len(text) < 65_536
    assert text.endswith("## Last\n")

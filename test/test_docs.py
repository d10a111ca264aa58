"""The manual matches the product."""

import csv
import re
import runpy
import shlex
import shutil
import statistics

import pytest

from support import ROOT, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_pass_reference_is_current():
    script = runpy.run_path(ROOT / "scripts/write_reference.py")
    assert script["PAGE"].read_text() == script["reference"](), "run scripts/write_reference.py"


@pytest.mark.parametrize("name", re.findall(r"## `--(.*)`", (ROOT / "docs/passes.md").read_text()))
def test_the_example_of_each_pass_runs(name, tmp_path):
    example = ROOT / f"examples/passes/{name}.mlir"
    shutil.copy(example.with_name("samples.npz"), tmp_path)
    flags = example.read_text().partition("\n")[0].removeprefix("// FLAGS: ")
    assert f"--{name}" in flags
    done = command("tosa-py-opt", example, *shlex.split(flags), cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_to_a_heading_find_it():
    links = [
        (page.parent / (file or page.name), anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text())
    ]
    assert links
    assert [(page, anchor) for page, anchor in links if anchor not in anchors(page)] == []


def results(name):
    with (ROOT / f"docs/results/{name}.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_headline_figures_are_those_of_the_tables(page):
    transposes, ops = results("transposes")[-1], results("simplify")[-1]
    peers = ("mlir_inlined", "onnxruntime")
    figures = [transposes[f"{tool}_bytes"] for tool in ("mlir", *peers, "minimize")]
    figures += [ops[f"{tool}_ops"] for tool in (*peers, "tosa_py")]
    cycles = statistics.geometric_mean(
        int(row["tosa_py_cycles"]) / int(row["executorch_cycles"])
        for row in results("executorch")
        if row["tosa_py_on_npu"] == row["executorch_on_npu"] == "all"
    )
    text = (ROOT / page).read_text()
    assert [each for each in [*figures, f"{cycles:.2f}"] if f" {each}" not in text] == []


def test_the_contributors_page_names_files_that_exist():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", (ROOT / "docs/contributing.md").read_text())
    assert paths
    folders = (ROOT, ROOT / "tosa_py")
    assert [path for path in paths if not any((each / path).exists() for each in folders)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_shows_the_lines_that_the_tutorial_runs():
    assert blocks("README.md", "python")[0] in blocks("docs/tutorial-ethos-u.md", "python")


def test_the_pattern_tutorial_shows_the_example():
    example = (ROOT / "examples/fuse_pad.py").read_text()
    assert example in blocks("docs/tutorial-pattern.md", "python")


@pytest.mark.parametrize(
    "page", ["README.md", "docs/commands.md", "docs/legalization.md", "docs/simulator.md"]
)
def test_commands_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "in.mlir").symlink_to(ROOT / "examples/small_resnet.mlir")
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    ours = [line for line in lines if line.startswith("tosa-py-")]
    assert ours
    for line in ours:
        done = command(*shlex.split(line, comments=True), cwd=tmp_path)
        assert done.returncode == 0, (line, done.stderr)


def test_the_api_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(blocks("docs/python-api.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("12288\nexamples/small_resnet.mlir:")


def test_the_example_pass_runs(tmp_path):
    (tmp_path / "find.py").write_text(blocks("docs/embedding.md", "python")[0])
    flags = ["--load-pass-plugin=find.py", "--find-ops=kind=tosa.add", "--mlir-pass-statistics"]
    done = command("tosa-py-opt", ROOT / "examples/small_resnet.mlir", *flags, cwd=tmp_path)
    assert "(S) 8 found" in done.stderr


@pytest.mark.parametrize("flag", ["--tosa-reduce-transposes", "--tosa-minimize-transposes"])
def test_the_example_layout_rule_runs(flag, tmp_path):
    (tmp_path / "rules.py").write_text(blocks("docs/transposes.md", "python")[0])
    pair = (ROOT / "test/tools/Inputs/pair.mlir").read_text()
    source = pair.replace("tosa.abs %0", '"my.softmax"(%0) {axis = 0 : i32}')
    flags = ["--load-pass-plugin=rules.py", "--allow-unregistered-dialect", flag]
    done = command("tosa-py-opt", *flags, input=source, cwd=tmp_path)
    assert '"my.softmax"(%arg0) {axis = 2 : i32}' in done.stdout

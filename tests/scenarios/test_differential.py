"""The evaluator agrees with csc on thousands of seeded expressions: value, type, exception or refusal."""

import re

import pytest

from mono_dap.csharp.spelling import KEYWORDS
from tests.support import generating, toolchain
from tests.support.debugging import only
from tests.support.evaluating import outcome

COUNT = 3000


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("generated"), generating.Generator(seed=1)
    expressions = list(dict.fromkeys(generator.expression() for _ in range(COUNT)))
    accepted, refused = generating.split_by_csc(expressions, folder)
    source = folder / "Generated.cs"
    source.write_text(generating.program(accepted).replace("(results);", "(results); // @stop"))
    return source, toolchain.compile_csharp(source, "pdb"), accepted, refused


def spelled(reflected):
    name = re.sub(r"System\.Nullable`1\[(.*)\]", r"\1?", reflected)
    return re.sub(r"System\.\w+", lambda match: KEYWORDS[match[0]], name)


@only(format="pdb", runtime="6.12")
def test_values_types_and_errors_are_those_of_csc(debug, generated, tmp_path):
    source, program, accepted, refused = generated
    log = tmp_path / "types.txt"
    session = debug.adapter(source).launch(**debug.options(program=program, args=[str(log)]))
    results = session.run_to("stop")["results"].page(0, len(accepted))
    wrong, compared = [], 0
    for text, result, reflected in zip(accepted, results, log.read_text().splitlines(), strict=True):
        value, of = outcome(session, text)
        if debug.engine == "native" and of is None and "soft" in value:
            continue
        compared += 1
        if reflected.startswith("!"):
            agrees = value.startswith(reflected[1:] + ":")
        else:
            agrees = of is not None and (value, of.split(" ")[0]) == (result.value, spelled(reflected))
        if not agrees:
            wrong.append(f"{text} is {result.value} ({reflected}), not {value} ({of})")
    if debug.engine == "soft":
        wrong += [f"{text} must be refused" for text in refused if outcome(session, text)[1]]
    assert not wrong, "\n".join([f"{len(wrong)} differ:", *sorted(wrong, key=len)[:40]])
    assert compared > COUNT // 3

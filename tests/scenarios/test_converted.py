"""A program whose only symbols are an MDB that `symbols convert` wrote."""

import shutil

from mono_dap.symbols import Assembly
from mono_dap.symbols.mdb_writer import convert_to_mdb
from tests.support.debugging import only


@only(engine="soft", format="pdb")
def test_the_agent_stops_steps_and_shows_locals_as_with_the_pdb(debug, tmp_path):
    original = debug.build("Orders.cs")
    converted = shutil.copy(original, tmp_path)
    convert_to_mdb(Assembly.open(original), f"{converted}.mdb")

    def observe(program):
        session = debug("Orders.cs", program=program)
        stops = [(stop := session.run_to("return")).locals, [(f.name, f.line) for f in stop.frames]]
        for _ in range(5):
            stop = session.next()
            stops += stop.locals, stop.frames[0].line
        return stops

    seen = observe(converted)
    assert seen[0]
    assert seen == observe(original)

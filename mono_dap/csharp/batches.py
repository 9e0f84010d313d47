"""Reads a field of many objects at once, since a lambda that asks one element will ask the next."""

from collections.abc import Iterable

from mono_dap.engine.interface import Engine
from mono_dap.engine.types import Field
from mono_dap.engine.values import Object, String, Value


class Batches:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._groups: dict[int, tuple[list[Object], set[Field]]] = {}
        self._known: dict[tuple[int, Field], tuple[int, Value]] = {}

    def group(self, values: Iterable[Value]) -> None:
        """Notes that these values are likely to be asked the same things."""
        objects = [each for each in values if isinstance(each, Object) and not isinstance(each, String)]
        group: tuple[list[Object], set[Field]] = (objects, set())
        self._groups.update((each.handle, group) for each in objects)

    async def read(self, target: Object, field: Field, epoch: int) -> Value:
        """`epoch` changes whenever the debuggee may have. What was read ahead before that is not used."""
        known = self._known.get((target.handle, field))
        if known and known[0] == epoch:
            return known[1]
        siblings, asked = self._groups.get(target.handle, ((), {field}))
        if field in asked:
            return (await self._engine.read_fields([(target, (field,))]))[0][0]
        asked.add(field)
        owners = {each.handle: each for each in (*siblings, target) if field in each.type.instance_fields}
        rows = await self._engine.read_fields([(each, (field,)) for each in owners.values()])
        self._known.update(
            ((handle, field), (epoch, row[0])) for handle, row in zip(owners, rows, strict=True)
        )
        self.group(row[0] for row in rows)
        return self._known[target.handle, field][1]

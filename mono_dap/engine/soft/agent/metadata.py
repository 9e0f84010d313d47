"""Commands about domains, assemblies, types and methods, which may be sent at any time."""

from collections.abc import Sequence

from mono_dap.engine.soft import replies
from mono_dap.engine.soft.agent.guard import IdSpace, ints, require
from mono_dap.engine.soft.connection import Connection, Reply
from mono_dap.engine.soft.replies import LocalInfo, MethodInfo, ModuleInfo, TypeInfo
from mono_dap.engine.soft.wire import Features, Reader, pack_text


class MetadataCommands:
    features: Features

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._send = connection.send
        self._domains, self._assemblies = IdSpace("domain"), IdSpace("assembly")
        self._modules, self._types = IdSpace("module"), IdSpace("type")
        self._methods, self._fields = IdSpace("method"), IdSpace("field")
        self._variable_counts: dict[tuple[int, bool], int] = {}
        self.type_infos: dict[int, TypeInfo] = {}
        self._instance_field_counts: dict[int, int] = {}
        self._method_owners: dict[int, int] = {}

    def domain_assemblies(self, domain: int) -> Reply[list[int]]:
        return self._send(0x1403, self._domains.pack(domain), self._assemblies.read_all)

    def assembly_name(self, assembly: int) -> Reply[str]:
        return self._send(0x1506, self._assemblies.pack(assembly), Reader.text)

    def assembly_domain(self, assembly: int) -> Reply[int]:
        return self._send(0x1507, self._assemblies.pack(assembly), self._domains.read)

    def assembly_module(self, assembly: int) -> Reply[int]:
        return self._send(0x1503, self._assemblies.pack(assembly), self._modules.read)

    def module_info(self, module: int) -> Reply[ModuleInfo]:
        return self._send(0x1801, self._modules.pack(module), ModuleInfo.read)

    def assembly_is_emitted(self, assembly: int) -> Reply[int]:
        return self._send(0x1509, self._assemblies.pack(assembly), Reader.byte)

    def assembly_image(self, assembly: int) -> Reply[bytes]:
        return self._send(0x1508, self._assemblies.pack(assembly), Reader.blob)

    def assembly_pdb(self, assembly: int) -> Reply[bytes]:
        """Empty for an MDB, and an error if the runtime has no symbols."""
        return self._send(0x150A, self._assemblies.pack(assembly), Reader.blob)

    def type_by_name(self, assembly: int, name: str) -> Reply[int]:
        """Gives 0 for a name that the assembly lacks."""
        outside_brackets = name.partition("[")[0] + name.rpartition("]")[2]
        require("," not in outside_brackets.replace("\\,", ""), "a type name that names its own assembly")
        return self._send(0x1505, self._assemblies.pack(assembly) + pack_text(name) + b"\0", self._types.read)

    def method_by_token(self, assembly: int, token: int) -> Reply[int]:
        return self._send(0x150C, self._assemblies.pack(assembly) + ints(token), self._methods.read)

    def method_name(self, method: int) -> Reply[str]:
        return self._send(0x1601, self._methods.pack(method), Reader.text)

    def method_owner(self, method: int) -> Reply[int]:
        return self._send(0x1602, self._methods.pack(method), self._types.read)

    def method_info(self, method: int) -> Reply[MethodInfo]:
        def read(reader: Reader) -> MethodInfo:
            info = MethodInfo.read(reader)
            self._types.note(*info.arguments)
            return info

        return self._send(0x1606, self._methods.pack(method), read)

    def parameter_count(self, method: int) -> Reply[int]:
        def read(reader: Reader) -> int:
            _calling_convention, count = reader.int32(), reader.int32()
            self._variable_counts[method, True] = count
            return count

        return self._send(0x1604, self._methods.pack(method), read)

    def locals_info(self, method: int) -> Reply[list[LocalInfo]]:
        def read(reader: Reader) -> list[LocalInfo]:
            found = replies.read_locals(reader, self.features)
            self._variable_counts[method, False] = len(found)
            return found

        return self._send(0x1605, self._methods.pack(method), read)

    def type_info(self, type_id: int) -> Reply[TypeInfo]:
        def read(reader: Reader) -> TypeInfo:
            info = self.type_infos[type_id] = TypeInfo.read(reader)
            self._types.note(info.base, info.element, *info.arguments)
            self._assemblies.note(info.assembly)
            return info

        return self._send(0x1701, self._types.pack(type_id), read)

    def type_methods(self, type_id: int) -> Reply[list[int]]:
        """The ids of a type's own methods, in metadata order."""

        def read(reader: Reader) -> list[int]:
            methods = self._methods.read_all(reader)
            self._method_owners.update(dict.fromkeys(methods, type_id))
            return methods

        return self._send(0x1702, self._types.pack(type_id), read)

    def bind_method(self, method: int, type_ids: Sequence[int]) -> Reply[int]:
        """A generic method with its type arguments."""

        def read(reader: Reader) -> int:
            self._method_owners[bound := self._methods.read(reader)] = self._method_owners[method]
            return bound

        require(
            method in self._method_owners and all(map(self._is_closed, type_ids)), "an open type argument"
        )
        return self._send(0x160A, ints(method, len(type_ids), *type_ids), read)

    def type_fields(self, type_id: int) -> Reply[list[int]]:
        def read(reader: Reader) -> list[int]:
            fields = replies.read_fields(reader)
            self._instance_field_counts[type_id] = sum(not is_static for _, is_static in fields)
            self._fields.note(*(ids := [field for field, _ in fields]))
            return ids

        return self._send(0x1703, self._types.pack(type_id), read)

    def knows_fields(self, type_id: int) -> bool:
        return type_id in self._instance_field_counts

    def _is_closed(self, type_id: int) -> bool:
        info = self.type_infos.get(type_id)
        if info is None or info.is_definition or info.is_parameter:
            return False
        return all(self._is_closed(part) for part in (info.element, *info.arguments) if part)

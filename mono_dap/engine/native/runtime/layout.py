"""Where Mono 6.8 and 6.12 keep things on a 64-bit little-endian machine. Data only.

Each class is one of the runtime's structs, and its attributes are byte offsets unless they say otherwise.
"""

from struct import Struct


class Domain:
    ID = 0xBC
    ASSEMBLIES = 0xC8
    JIT_TABLE = 0x148
    SPECIAL_STATICS = 0x188
    DEBUG_INFO = 0x1F8
    DEBUG_INFO_METHODS = 8


class JitTable:
    DOMAIN = 0
    CHUNK_COUNT = 8
    CHUNKS = 0x10
    CHUNK_LENGTH = 4
    CHUNK_ENTRIES = 0x18
    CHUNK_CAPACITY = 64


class JitInfo:
    HEADER = Struct("<Q8xQIII12xQ")
    """Method, code start, unwind index, code size, flags, sequence points. The clauses follow."""
    CODE_START = 0x10
    CODE_SIZE = 0x1C
    CLAUSE_SIZE = 64
    CLAUSE_COUNT_MASK = 0x7FFF
    HAS_GENERIC_INFO = 1 << 16
    HAS_HOLES = 1 << 17
    HAS_EPILOGUE_INFO = 1 << 18
    NOT_JIT_COMPILED = 1 << 20 | 1 << 21 | 1 << 29
    """Inline unwind information, ahead-of-time code, the interpreter."""
    IS_TRAMPOLINE = 1 << 28
    TRAMPOLINE_NAME = 0x10
    """In the record that a trampoline has in place of a method."""
    GENERIC_INFO = Struct("<24xiBB2x")
    """Where shared code keeps its generic context: offset, register, flags."""
    CONTEXT_IN_REGISTER = 2
    HOLES_HEADER_SIZE = 4
    HOLE_SIZE = 8
    EPILOGUE_SIZE = 4


class SequencePoints:
    HAS_DEBUG_DATA = 1
    INLINE = 2
    NONEMPTY_STACK = 1
    EXIT_OFFSET = 0xFFFFFF


class DebugRecord:
    CODE_START = 0
    CODE_SIZE = 8
    DATA = 12
    MODE_SHIFT = 28
    IN_REGISTER = 0
    AT_OFFSET = 1
    BEHIND_POINTER = (4, 6)


class Method:
    HEADER = Struct("<H2xIQ16xBB")
    """Attributes, token, class, and two bytes of bit fields."""
    TOKEN = 4
    CLASS = 8
    NAME = 0x18
    CONTEXT = 0x40
    STATIC = 0x10
    WRAPPER = 0x20
    WRAPPER_SHIFT = 2
    WRAPPER_MASK = 0x1F
    INVOKE_WRAPPER = 4
    NATIVE_CALL_WRAPPER = 6
    EMITTED_WRAPPER = 15
    INFLATED = 0x10


class Class:
    INSTANCE_SIZE = 0x1C
    PARENT = 0x28
    IMAGE = 0x38
    NAME = 0x40
    TOKEN = 0x50
    VTABLE_SIZE = 0x54
    ELEMENT_SIZE = 0x88
    FIELDS = 0x90
    TYPE = 0xB0
    RUNTIME_INFO = 0xC8
    NEXT_IN_CACHE = 0xF8
    RUNTIME_INFO_VTABLES = 8


class Field:
    RECORD = Struct("<Q8xQi4x")
    """Type, declaring class, offset. The offset counts the object header, for a struct too."""
    PARENT = 0x10


class Type:
    RECORD = Struct("<Q2xB")
    """Data, element type."""


class Generic:
    CLASS_DEFINITION = 0
    CLASS_ARGUMENTS = 8
    CLASS_INSTANCE = 0x20
    CONTEXT_METHOD_ARGUMENTS = 8
    ARGUMENT_COUNT = 4
    ARGUMENT_COUNT_MASK = 0x3FFFFF
    ARGUMENTS = 8
    PARAMETER_CONSTRAINT = 0x10
    PARAMETER_NAME = 0x20
    METHOD_CONTEXT_VTABLE = 0
    METHOD_CONTEXT_ARGUMENTS = 8


class ArrayType:
    ELEMENT_CLASS = 0
    RANK = 8


class Assembly:
    IMAGE = 0x60


class Image:
    DATA = 0x10
    DATA_SIZE = 0x18
    FLAGS = 0x1C
    PATH = 0x20
    ASSEMBLY_NAME = 0x30
    MVID = 0x58
    AOT_MODULE = 0x4A8
    ASSEMBLY = 0x4C0
    CLASS_BUCKET_COUNT = 0x4E8
    CLASS_BUCKETS = 0x4F0
    SETS = 0x5F8
    NOT_RUNNABLE = 0b1011
    """Flags: emitted, loaded for reflection only, or metadata only."""
    SET_GENERIC_CLASSES = 0x28


class AotModule:
    EXTRA_METHODS = 0x28
    ASSEMBLY = 0x50
    CODE_BOUNDS = 0x80
    BLOB = 0xB0
    METHODS = 0xC0
    DESCRIPTION_OFFSETS = 0xE8
    EXTRA_INDEXES = 0x120
    UNWIND_PROGRAMS = 0x140
    OFFSETS_HEADER = Struct("<IIII")
    """Count, size of a group, number of groups, width of a group's position."""
    MAX_GROUP = 1024


class AotMethod:
    """The flags that begin a precompiled method's description."""

    HAS_GENERIC_INFO = 1
    HAS_CLAUSES = 4
    HAS_POINTS = 8
    FROM_LLVM = 16
    HAS_HOLES = 32
    HAS_EPILOGUE_INFO = 128
    CLAUSES_WITHOUT_CLASS = (1, 2)


class Object:
    HEADER_SIZE = 16
    FORWARDED = 1
    TAG_MASK = 7
    """During a collection the low bits of the vtable word are tags."""
    STRING_LENGTH = 0x10
    STRING_UNITS = 0x14
    ARRAY_BOUNDS = 0x10
    ARRAY_LENGTH = 0x18
    ARRAY_ELEMENTS = 0x20
    BOUND = Struct("<Ii")


class LockWord:
    OFFSET = 8
    HAS_HASH = 1
    INFLATED = 2
    TAG_BITS = 2
    MONITOR_HASH = 8
    ALIGNMENT_BITS = 3
    HASH_FACTOR = 2654435761


class DebugOptions:
    KEEP_VARIABLES = 0x18
    """What --debug=mdb-optimizations sets."""


class AgentCallbacks:
    VERSIONS = range(1, 8)
    """The first word. At least `COUNT` functions follow."""
    COUNT = 15
    PARSE_OPTIONS = 8
    HANDLE_EXCEPTION = 0x48
    USER_BREAK = 0x60
    LOG = 0x68
    IS_LOGGING = 0x70
    FRAME_JIT_INFO = 8
    """In the description of the catching frame."""


class VTable:
    CLASS = 0
    DOMAIN = 0x10
    SLOTS = 0x48


class HashTable:
    BUCKETS = 0x10
    BUCKET_COUNT = 0x18
    VALUE = 8
    NEXT = 0x10


class ConcurrentTable:
    SIZE = 0
    PAIRS = 8
    TOMBSTONE = (1 << 64) - 1


class List:
    NEXT = 8


class ThreadTable:
    KEYS = 0x10
    VALUES = 0x18
    SIZE = 0x20
    LABEL = 0x48
    LABEL_TEXT = b"Thread Table\0"


class Thread:
    NAME = 0x28
    STATIC_DATA_BY_NAME_LENGTH = {0x3C: 0x68, 0x34: 0x60}
    """The one struct that differs: 6.8 and 6.12 are told apart by where the name's length is."""
    STATIC_BLOCK_BITS = 6
    CONTEXT_STATIC = 1 << 31


class UnwindTable:
    HEADER = Struct("<IIQ")
    """Capacity, length, entries."""
    TO_EPILOGUE = 0x1C


ACCESSORS = {
    "mono_class_get_image": Class.IMAGE,
    "mono_class_get_type": Class.TYPE,
    "mono_class_get_type_token": Class.TOKEN,
    "mono_domain_get_id": Domain.ID,
    "mono_field_get_parent": Field.PARENT,
    "mono_image_get_assembly": Image.ASSEMBLY,
    "mono_image_get_filename": Image.PATH,
    "mono_image_get_guid": Image.MVID,
    "mono_image_get_name": Image.ASSEMBLY_NAME,
    "mono_jit_info_get_code_size": JitInfo.CODE_SIZE,
    "mono_jit_info_get_code_start": JitInfo.CODE_START,
    "mono_method_get_class": Method.CLASS,
    "mono_method_get_name": Method.NAME,
    "mono_method_get_token": Method.TOKEN,
}
"""Exported one-instruction functions, and the offset that each must load for this file to be believed."""

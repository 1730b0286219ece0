"""gdb support for CuteJIT: `source` this file.

While a function is traced, it prints indices, tuples, layouts, tensors and arrays in CuTe's notation. In an emulated
kernel it prints the elements of tensors. It adds the command `cute-break` and the function `$at`.
"""

import math
from collections.abc import Callable, Iterator

import gdb

# The names of detail::Type, in its order.
TYPES = "void bool i8 i16 i32 i64 index u8 u16 u32 u64 e4m3 e5m2 f16 bf16 tf32 f32 f64 global shared".split()
TYPES += "map peer register i4 u4 f16x2 e2m1 e2m3 e3m2 ue8m0 padded_e2m1 padded_e2m3 padded_e3m2 tensor".split()
# Two values of Tuple::Kind.
LIST, UNDERSCORE = 0, 2


def index_text(index: gdb.Value) -> str:
    """A run-time number shows as its node in the graph as it is traced."""
    ref = index["ref_"]
    bits = int(ref["bits"])
    if int(ref["trace"]) != 0:
        return f"%{bits}"
    return str(bits - (1 << 64) if bits >> 63 else bits)


def tuple_text(value: gdb.Value) -> str:
    if int(value["kind_"]) == UNDERSCORE:
        return "_"
    if int(value["kind_"]) != LIST:
        axis = int(value["axis_"])
        return index_text(value["value_"]) + (f"@{axis}" if axis >= 0 else "")
    modes = value["modes_"]["_M_impl"]
    count = int(modes["_M_finish"] - modes["_M_start"])
    return "(" + ",".join(tuple_text(modes["_M_start"][i]) for i in range(count)) + ")"


def layout_text(layout: gdb.Value) -> str:
    return f"{tuple_text(layout['shape_'])}:{tuple_text(layout['stride_'])}"


def swizzled_text(swizzle: gdb.Value, layout: gdb.Value) -> str:
    bits, base, shift = (int(swizzle[name]) for name in ("bits_", "base_", "shift_"))
    return (f"Sw<{bits},{base},{shift}> o " if bits else "") + layout_text(layout)


def tensor_text(tensor: gdb.Value) -> str:
    pointer = tensor["data_"]
    if any(field.name == "origin_" for field in pointer.type.strip_typedefs().fields()):
        return f"coordinates from {tuple_text(pointer['origin_'])}, {layout_text(tensor['layout_'])}"
    address = pointer["address_"]
    packed = "Packed" in str(address.type)
    if packed:
        address = address["bytes"]
    element = "4-bit numbers" if packed else TYPES[int(address["element"])]
    base = TYPES[int(address["base"]["type"])]
    space = f"{base} memory" if base in ("global", "shared", "tensor") else "registers"
    return f"{element} in {space}, {swizzled_text(address['swizzle'], tensor['layout_'])}"


def array_text(array: gdb.Value) -> str:
    def numbers(extents: gdb.Value) -> str:
        return ",".join(str(int(extents["numbers_"]["_M_elems"][i])) for i in range(int(extents["size_"])))

    info = array["info_"]
    layout = f"({numbers(info['shape'])}):({numbers(info['strides'])})"
    return f"{TYPES[int(info['element'])]} at {int(info['data']):#x}, {layout}"


FORMATS: dict[str, Callable[[gdb.Value], str]] = {
    "cutejit::Index": index_text,
    "cutejit::Tuple": tuple_text,
    "cutejit::SliceCoord": tuple_text,
    "cutejit::Layout": layout_text,
    "cutejit::ComposedLayout": lambda value: swizzled_text(value["swizzle"], value["layout"]),
    "cutejit::Tensor": tensor_text,
    "cutejit::Array": array_text,
}


class Printer:
    def __init__(self, value: gdb.Value, text: Callable[[gdb.Value], str]) -> None:
        self._value = value
        self._text = text

    def to_string(self) -> str:
        return self._text(self._value)


KERNEL_TENSOR = "cutejit_tensor"


def integers(array: gdb.Value) -> list[int]:
    return [int(array[i]) for i in range(array.type.range()[1] + 1)]


def nested_text(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({','.join(parts)})"


class KernelTensor:
    """A tensor in a running kernel, as src/codegen/debug_names.cpp lays it out."""

    def __init__(self, value: gdb.Value) -> None:
        self._base = value["base"]
        self._offset = int(value["offset"])
        self._swizzle = integers(value["swizzle"])
        leaves = zip(integers(value["extents"]), integers(value["strides"]), strict=True)
        self._modes = [[next(leaves) for _ in range(count)] for count in integers(value["modes"])]
        self.shape = [math.prod(extent for extent, _ in mode) for mode in self._modes]

    def element(self, coordinate: list[int]) -> gdb.Value:
        """It takes a number for each mode, or one number that runs through all, with the first fastest."""
        is_flat = len(coordinate) == 1
        modes = [[leaf for mode in self._modes for leaf in mode]] if is_flat else self._modes
        limits = [math.prod(self.shape)] if is_flat else self.shape
        if len(coordinate) != len(limits) or any(not 0 <= i < n for i, n in zip(coordinate, limits, strict=True)):
            raise gdb.GdbError(f"{coordinate} is not a coordinate of the shape {self.shape}.")
        offset = self._offset
        for rest, mode in zip(coordinate, modes, strict=True):
            for extent, stride in mode:
                rest, index = divmod(rest, extent)
                offset += index * stride
        return (self._base + self._swizzled(offset)).dereference()

    def _swizzled(self, offset: int) -> int:
        bits, base, shift = self._swizzle
        source = offset >> (base + max(shift, 0)) & ((1 << bits) - 1)
        return offset ^ source << (base - min(shift, 0))

    def to_string(self) -> str:
        shape, stride = (
            nested_text([nested_text([str(leaf[part]) for leaf in mode]) for mode in self._modes]) for part in (0, 1)
        )
        swizzle = "Sw<{},{},{}> o ".format(*self._swizzle) if self._swizzle[0] else ""
        return f"{self._base.type.target()} {swizzle}{shape}:{stride}"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        """Row by row. gdb takes only as many as `set print elements` allows, so a tensor may be of any size."""
        for position in range(math.prod(self.shape)):
            coordinate: list[int] = []
            rest = position
            for extent in reversed(self.shape):
                rest, index = divmod(rest, extent)
                coordinate.insert(0, index)
            yield f"[{','.join(map(str, coordinate))}]", self.element(coordinate)


class AtFunction(gdb.Function):
    """An element of a tensor in an emulated kernel: $at(TENSOR, ROW, COLUMN, ...) or $at(TENSOR, INDEX)."""

    def __init__(self) -> None:
        super().__init__("at")

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        if not arguments or arguments[0].type.tag != KERNEL_TENSOR:
            raise gdb.GdbError("$at takes a tensor of a running kernel, and then a coordinate.")
        return KernelTensor(arguments[0]).element([int(number) for number in arguments[1:]])


def find_printer(value: gdb.Value) -> Printer | KernelTensor | None:
    if value.type.tag == KERNEL_TENSOR:
        return KernelTensor(value)
    if value.type.code == gdb.TYPE_CODE_REF:
        value = value.referenced_value()
    text = FORMATS.get((value.type.strip_typedefs().unqualified().tag or "").split("<")[0])
    return Printer(value, text) if text else None


class KernelBreakpoint(gdb.Breakpoint):
    """Stops in a running kernel, and not while the same line is traced."""

    def __init__(self, location: str, wanted: dict[str, list[int]]) -> None:
        super().__init__(location)
        self._wanted = wanted

    def stop(self) -> bool:
        frame = gdb.selected_frame()
        try:
            found = {name: frame.read_var(name) for name in ("threadIdx", "blockIdx")}
        except ValueError:
            return False
        return all(
            int(found[name][axis]) == number
            for name, numbers in self._wanted.items()
            for axis, number in zip("xyz", numbers, strict=False)
        )


class BreakCommand(gdb.Command):
    """Stop in an emulated kernel: cute-break FILE:LINE [THREAD [BLOCK]]

    THREAD and BLOCK are x, x,y or x,y,z. The program must run with CUTE_ENABLE_GDB=1 and CUTE_DEVICE=emulator."""

    def __init__(self) -> None:
        super().__init__("cute-break", gdb.COMMAND_BREAKPOINTS, gdb.COMPLETE_LOCATION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            location, *places = gdb.string_to_argv(argument)
            numbers = [[int(n) for n in place.split(",")] for place in places]
            wanted = dict(zip(("threadIdx", "blockIdx")[: len(numbers)], numbers, strict=True))
        except ValueError:
            raise gdb.GdbError("usage: cute-break FILE:LINE [THREAD [BLOCK]], such as add.cpp:12 5 0,1") from None
        KernelBreakpoint(location, wanted)


gdb.pretty_printers.append(find_printer)
BreakCommand()
AtFunction()

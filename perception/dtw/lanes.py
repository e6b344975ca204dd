"""Sixteen numbers as one value in a kernel, because numba does not vectorise a loop over templates by itself.

These are plain LLVM vectors, which the compiler splits into whatever registers the processor has.
Numba's cache does not watch this file: after a change here, touch kernels.py.
"""

# Numba's extension interface has no type annotations.
# mypy: disable-error-code="attr-defined, import-untyped, misc, no-untyped-call, no-untyped-def, untyped-decorator"

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

LANES = 16


class Lanes(types.Type):
    """Numba's type for LANES numbers of one dtype."""

    def __init__(self, dtype):
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, lanes):
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _address(context, builder, table, rows, index):
    vector = context.get_value_type(Lanes(table.dtype))
    first = builder.bitcast(context.make_array(table)(context, builder, rows).data, vector.as_pointer())
    return builder.gep(first, [index])


@intrinsic
def load(_, table, index):
    """A row of a contiguous table that is LANES wide."""

    def emit(context, builder, _, values):
        return builder.load(_address(context, builder, table, *values), align=4)

    return Lanes(table.dtype)(table, types.intp), emit


@intrinsic
def store(_, table, index, lanes):
    """Writes the lanes to a row of such a table."""

    def emit(context, builder, _, values):
        builder.store(values[2], _address(context, builder, table, *values[:2]), align=4)

    return types.none(table, types.intp, Lanes(table.dtype)), emit


@intrinsic
def spread(_, number):
    """The same number in every lane."""

    def emit(context, builder, _, values):
        blank = context.get_value_type(Lanes(number))(None)
        index = ir.IntType(32)
        first = builder.insert_element(blank, values[0], index(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(index, LANES)(None))

    return Lanes(number)(number), emit


@intrinsic
def add_square(_, total, a, b):
    """total + (a − b)²"""

    def emit(context, builder, _, values):
        gap = builder.fsub(*values[1:])
        return builder.fadd(values[0], builder.fmul(gap, gap, flags=["contract"]), flags=["contract"])

    return total(total, total, total), emit


@intrinsic
def step(_, square, a, b, c):
    """√square + min(a, b, c), in the precision of the last three."""

    def emit(context, builder, _, values):
        narrow = values[0].type
        least = values[1]
        for other in values[2:]:
            least = builder.select(builder.fcmp_ordered("<", least, other), least, other)
        sqrt = get_or_insert_function(builder.module, ir.FunctionType(narrow, [narrow]), f"llvm.sqrt.v{LANES}f32")
        root = builder.call(sqrt, values[:1])
        return builder.fadd(root if a == square else builder.fpext(root, least.type), least)

    return a(Lanes(types.float32), a, a, a), emit

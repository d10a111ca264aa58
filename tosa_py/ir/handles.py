"""Names for the bindings' classes, for annotations only.

At run time an object may come from any build of the bindings, so never use these with isinstance.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlir import ir

    Attribute = ir.Attribute
    Block = ir.Block
    Context = ir.Context
    Location = ir.Location
    Module = ir.Module
    Op = ir.Operation
    Type = ir.Type
    Value = ir.Value[Any]
else:
    Attribute = Block = Context = Location = Module = Op = Type = Value = Any

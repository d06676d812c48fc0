class_name TickwireField
extends RefCounted
## One synchronized property of one node.

## Godot converts within each of these pairs.
const _ALIKE: Dictionary[int, int] = {TYPE_FLOAT: TYPE_INT, TYPE_STRING_NAME: TYPE_STRING}
const _INEXACT: Array[int] = [TYPE_VECTOR2, TYPE_VECTOR3, TYPE_VECTOR4, TYPE_QUATERNION]

var declaration: TickwireProperty
var name: String
## Whether the server's schema has it stream.
var is_streamed: bool = false
## Its value when the add-on last wrote it or sent it.
var last: Variant

var _node: Node
var _path: NodePath


func _init(property: TickwireProperty, root: Node) -> void:
	declaration = property
	name = property.name if property.name else TickwireShapes.to_name(property.path)
	var node_path: String = property.path.get_slice(":", 0)
	var is_roots: bool = (
		":" not in property.path or (node_path in root and not root.has_node(node_path))
	)
	_node = root if is_roots else root.get_node_or_null(node_path)
	_path = NodePath(property.path if is_roots else property.path.trim_prefix(node_path))
	_path = _path.get_as_property_path()


## Why it cannot be synchronized, or nothing.
func mistake() -> String:
	if not _node:
		return "there is no such node"
	if _path.get_subname_count() == 0 or _path.get_subname(0) not in _node:
		return "the node has no such property"
	if typeof(read()) in TickwireShapes.UNSENDABLE:
		return "a value of the type %s cannot be sent" % type_string(typeof(read()))
	return ""


func is_owners() -> bool:
	return declaration.authority == TickwireProperty.Authority.OWNER


func read() -> Variant:
	return _node.get_indexed(_path) if is_instance_valid(_node) else last


## Gives a value to the node, and says why if it does not fit.
func write(value: Variant) -> String:
	if not is_instance_valid(_node):
		return "its node has been freed"
	var present: Variant = read()
	var have: int = typeof(present)
	var got: int = typeof(value)
	if have >= TYPE_ARRAY and got >= TYPE_ARRAY:
		value = _as_array_like(present, value)
	elif TYPE_NIL not in [have, got] and _ALIKE.get(have, have) != _ALIKE.get(got, got):
		return "it has the type %s here, but %s came" % [type_string(have), type_string(got)]
	_node.set_indexed(_path, value)
	remember()
	return ""


func remember() -> void:
	last = read()
	if last is Array or last is Dictionary:
		last = bytes_to_var(var_to_bytes(last))


func is_changed() -> bool:
	var present: Variant = read()
	return typeof(present) != typeof(last) or present != last


## As is_changed, but it overlooks what moving a parent or setting another property can do.
func is_tampered_with() -> bool:
	if not is_changed() or "global_" in declaration.path:
		return false
	var present: Variant = read()
	if typeof(present) == typeof(last) and typeof(last) in _INEXACT:
		return not present.is_equal_approx(last)
	return not (present is float and last is float and is_equal_approx(present, last))


## Whether it would be clamped on its way.
func is_out_of_range() -> bool:
	var low: float = declaration.minimum - declaration.precision
	var high: float = declaration.maximum + declaration.precision
	if declaration.minimum == declaration.maximum or declaration.is_angle:
		return false
	if last is Vector2 or last is Vector3 or last is Vector4:
		return last != last.clampf(low, high)
	return last is float and (last < low or last > high)


static func _as_array_like(present: Variant, value: Variant) -> Variant:
	if present is not Array:
		return type_convert(value, typeof(present))
	var typed: Array = present
	var items: Array = type_convert(value, TYPE_ARRAY)
	return Array(items, typed.get_typed_builtin(), typed.get_typed_class_name(), null)

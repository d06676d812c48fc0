class_name TickwireShapes
extends RefCounted
## Godot's types and the inspector's ranges, in the terms of a schema's text.

## Any value, as Godot serializes it. It is never blended.
const ANY: String = "struct(variant:list(u8))"
## These stand for something that only this process has.
const UNSENDABLE: Array[int] = [TYPE_OBJECT, TYPE_RID, TYPE_CALLABLE, TYPE_SIGNAL]

const _PLAIN: Dictionary[int, String] = {
	TYPE_BOOL: "bool",
	TYPE_INT: "i64",
	TYPE_FLOAT: "f64",
	TYPE_STRING: "string",
	TYPE_STRING_NAME: "string",
	TYPE_VECTOR2: "array(2,f32)",
	TYPE_VECTOR3: "array(3,f32)",
	TYPE_VECTOR4: "array(4,f32)",
	TYPE_VECTOR2I: "array(2,i32)",
	TYPE_VECTOR3I: "array(3,i32)",
	TYPE_VECTOR4I: "array(4,i32)",
	TYPE_QUATERNION: "quaternion(24)",
	TYPE_PACKED_BYTE_ARRAY: "list(u8)",
}

static var _not_in_a_name: RegEx = RegEx.create_from_string("[^A-Za-z0-9_.]")


static func of_type(type: int) -> String:
	return _PLAIN.get(type, ANY)


static func of_property(property: TickwireProperty, type: int) -> String:
	if property.shape:
		return property.shape
	if type == TYPE_QUATERNION:
		return "quaternion(%d)" % _bits(TAU / property.precision)
	var full: String = of_type(type)
	if property.is_angle:
		return _with_part(full, "f", "angle(%d)" % _bits(TAU / property.precision))
	if property.minimum == property.maximum:
		return full
	var bounds: Array[float] = [property.minimum, property.maximum, property.precision]
	return _with_part(_with_part(full, "f", "range(%s,%s,%s)" % bounds), "i", _integer(property))


## A path or a node's name, as a name that a schema allows.
static func to_name(text: String) -> String:
	var dotted: String = text.replace("/", ".").replace(":", ".").lstrip(".")
	return _not_in_a_name.sub(dotted, "-", true)


static func _with_part(shape: String, letter: String, part: String) -> String:
	return shape.replace(letter + "64", letter + "32").replace(letter + "32", part)


static func _bits(steps: float) -> int:
	return clampi(ceili(log(steps) / log(2.0)), 2, 24)


static func _integer(property: TickwireProperty) -> String:
	for bits: int in [8, 16]:
		if property.minimum >= 0 and property.maximum < (1 << bits):
			return "u%d" % bits
		if property.minimum >= -(1 << (bits - 1)) and property.maximum < (1 << (bits - 1)):
			return "i%d" % bits
	return "i32" if maxf(-property.minimum, property.maximum) < (1 << 31) else "i64"

@tool
class_name TickwireProperty
extends Resource
## One property that a [TickwireSynchronizer] keeps alike on every peer.

enum Mode {
	SPAWN,  ## It arrives with the spawn, before [method Node._ready], and never changes.
	ON_CHANGE,  ## Each change goes reliably.
	STREAM,  ## It goes unreliably at the send rate, and clients draw it smoothly.
	INPUT,  ## The owner sends it for each step. See [TickwireStep].
}
enum Authority {
	SERVER,  ## Only the server writes it.
	OWNER,  ## The root's multiplayer authority writes it, and is never sent it back.
}

## A property of the synchronizer's root, such as [code]position[/code], or of a node under it,
## such as [code]Head:rotation:x[/code].
@export var path: String = "":
	set(value):
		path = value
		resource_name = value
## How it travels.
@export var mode: TickwireProperty.Mode = Mode.ON_CHANGE
## Who writes it.
@export var authority: TickwireProperty.Authority = Authority.SERVER
## Whether the server can [method TickwireSynchronizer.rewind] it.
@export var keep_history: bool = false
## Whether this vector is the node's place in the world. The node is then seen only by its owner,
## and by the peers whose focus is near it. See [method TickwireSynchronizer.set_focus].
@export var locate: bool = false

@export_group("Range")
## The least that a number, or each part of a vector, can be. With no range it is sent in full.
@export var minimum: float = 0.0
## The most that it can be.
@export var maximum: float = 0.0
## Within the range, it is rounded to a multiple of this. So are an angle and a quaternion.
@export_range(0.00001, 1.0, 0.00001, "or_greater") var precision: float = 0.01
## Whether it is radians, which wrap and are blended the short way. It needs no range.
@export var is_angle: bool = false

@export_group("On the wire")
## Its name in the schema, if that is not to follow from its path.
@export var name: String = ""
## Its shape in the schema's text, if that is not to follow from its type and range.
@export var shape: String = ""

## In the editor, the paths that the inspector offers.
var suggestions: PackedStringArray = []


func _validate_property(property: Dictionary) -> void:
	if property["name"] == "path":
		property["hint"] = PROPERTY_HINT_ENUM_SUGGESTION
		property["hint_string"] = ",".join(suggestions)

class_name TickwireKinds
extends RefCounted
## Makes a server's schema from the synchronizers in its tree and in the scenes that it may add.
## Clients need none, since they learn the server's.

## A property of each kind, which tells clients where the node is: its path from its parent
## entity, or from the session's root. It is empty if any spawner of the kind will do.
const NODE_PATH: String = "node_path"
const _MODES: Array[String] = ["spawn", "change", "stream"]

## Pairs of a kind and a property that is to keep its history.
var _histories: Array[PackedStringArray] = []
## For each kind that is seen by distance, the property that says where it is.
var _locations: Dictionary[String, String] = {}
## For each kind, the text of its properties and RPCs.
var _members: Dictionary[String, String] = {}
## The kinds that are freed when their owner leaves, as a set.
var _leaving: Dictionary[String, bool] = {}
var _seen: Array[PackedScene] = []
var _is_sound: bool = true


## Says whether all is well. Each mistake is reported as an error.
func declare_game(root: Node, later_scenes: Array[PackedScene]) -> bool:
	_declare_tree(root)
	for scene: PackedScene in later_scenes:
		_declare_scene(scene, false)
	return _is_sound


func schema() -> String:
	var kinds: PackedStringArray = []
	for kind: String in _members:
		var fate: String = "goes" if _leaving.has(kind) else "stays"
		kinds.append("%s:kind(server,%s,%s)" % [kind, fate, _members[kind]])
	return "scene(kinds(%s),messages())" % ",".join(kinds)


## Tells a new server what the schema's text cannot say.
func apply_to(scene: TickwireScene) -> void:
	for history: PackedStringArray in _histories:
		scene.keep_history(history[0], history[1])
	for kind: String in _locations:
		scene.locate(kind, _locations[kind])


func _declare_tree(root: Node) -> void:
	for each: TickwireSynchronizer in root.find_children("*", "TickwireSynchronizer", true, false):
		_declare(each.as_entity())
	for spawner: TickwireSpawner in root.find_children("*", "TickwireSpawner", true, false):
		for scene: PackedScene in spawner.spawnable_scenes:
			_declare_scene(scene, true)


func _declare_scene(scene: PackedScene, is_spawned: bool) -> void:
	if not scene or scene in _seen:
		return
	_seen.append(scene)
	var sample: Node = scene.instantiate()
	_declare_tree(sample)
	var entity: TickwireEntity = TickwireEntity.find_for(sample)
	if entity and is_spawned and not entity.synchronizer.outlives_owner:
		_leaving[entity.kind()] = true
	sample.free()


func _declare(entity: TickwireEntity) -> void:
	var known_mistakes: int = entity.mistakes
	var kind: String = entity.kind()
	var properties: String = ",".join(_properties_of(entity))
	var members: String = (
		"properties(%s),rpcs(%s)" % [properties, ",".join(entity.rpcs().declare())]
	)
	if entity.mistakes == known_mistakes:
		var text: String = "scene(kinds(%s:kind(server,goes,%s)),messages())" % [kind, members]
		var mistake: String = TickwireScene.check_schema(text)
		if _members.get(kind, members) != members:
			mistake = "another node of the kind %s has other properties or RPCs" % kind
		if mistake:
			entity.complain('property "kind"', mistake)
	_members[kind] = members
	if entity.mistakes > known_mistakes or entity.values().is_misdeclared:
		_is_sound = false


func _properties_of(entity: TickwireEntity) -> PackedStringArray:
	var inputs: PackedStringArray = []
	for field: TickwireField in entity.values().inputs.values():
		inputs.append("%s:%s" % [field.name, _shape_of(entity, field)])
	var texts: PackedStringArray = ["%s:spawn(server,string)" % NODE_PATH]
	for field: TickwireField in entity.values().fields.values():
		var property: TickwireProperty = field.declaration
		var is_owners: bool = field.is_owners() and property.mode != TickwireProperty.Mode.SPAWN
		var parts: PackedStringArray = [
			"owner" if is_owners else "server", _shape_of(entity, field)
		]
		# The first property that a step can move has all the inputs.
		if inputs and property.mode == TickwireProperty.Mode.STREAM and not is_owners:
			parts.append("struct(%s)" % ",".join(inputs))
			inputs.clear()
		texts.append("%s:%s(%s)" % [field.name, _MODES[property.mode], ",".join(parts)])
		if property.keep_history:
			_histories.append(PackedStringArray([entity.kind(), field.name]))
		if property.locate:
			_locate(entity, field)
	if inputs:
		var first: TickwireField = entity.values().inputs.values()[0]
		entity.values().complain(
			first, "it is an input, but the server streams no property of the node"
		)
	return texts


func _locate(entity: TickwireEntity, field: TickwireField) -> void:
	var is_vector: bool = typeof(field.read()) in [TYPE_VECTOR2, TYPE_VECTOR3]
	if not is_vector or field.declaration.is_angle:
		entity.values().complain(field, "only a Vector2 or a Vector3 can locate a node")
	elif _locations.get_or_add(entity.kind(), field.name) != field.name:
		entity.values().complain(field, "another property locates the node already")


func _shape_of(entity: TickwireEntity, field: TickwireField) -> String:
	var shape: String = TickwireShapes.of_property(field.declaration, typeof(field.read()))
	var mistake: String = TickwireScene.check_shape(shape)
	if mistake:
		entity.values().complain(field, "its shape %s is wrong: %s" % [shape, mistake])
	return shape

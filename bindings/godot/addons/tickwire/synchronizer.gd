@tool
class_name TickwireSynchronizer
extends Node
## Makes a node an entity: its properties are kept alike, and its RPCs work.
##
## Unlike a [MultiplayerSynchronizer], one is enough for a node, since each property says who
## writes it. The node's owner is its multiplayer authority, which only the server sets.

## Another peer's write has been given to the node. On a client, a streamed one is not announced.
signal changed(property: String)

## The node whose properties and RPCs these are.
@export_node_path var root_path: NodePath = ^".."
## The properties that travel.
@export var properties: Array[TickwireProperty] = []:
	set(value):
		properties = value
		_suggest_paths()
## The name of its kind. By default that is its scene's file name, or else the root's name.
@export var kind: String = ""
## Whether the peers for whom [method set_visibility_for] has not been called see it.
@export var public_visibility: bool = true:
	set(value):
		public_visibility = value
		if _entity:
			_entity.set_visible(0, value)
## Whether a spawned node passes to the server when its owner leaves, and is not freed.
@export var outlives_owner: bool = false

var _entity: TickwireEntity


func _enter_tree() -> void:
	if Engine.is_editor_hint():
		_suggest_paths()
	else:
		as_entity().on_entered()


func _ready() -> void:
	var api: TickwireApi = multiplayer as TickwireApi
	if api:
		api.add(as_entity())


func _exit_tree() -> void:
	if _entity:
		_entity.on_exited()
		request_ready()


## The entity's id, which is the same on every peer, or 0 while it has none.
func get_entity() -> int:
	return as_entity().spawned_id()


## Calls an [annotation @GDScript.@rpc] method that has a return type, on the server. Use it as
## [code]var reply := await synchronizer.request(buy, ["sword"])[/code].
func request(method: Callable, arguments: Array = [], timeout: float = 5.0) -> TickwireReply:
	var reply: TickwireReply = as_entity().request(method, arguments, timeout)
	if not reply.is_done:
		await reply.done
	return reply


## Sends a property's present value so that nobody draws it on its way there. The server may do
## so even if the owner writes the property.
func teleport(property: String) -> void:
	as_entity().values().overwrite(property, true)


## On the server, overrules the owner with a property's present value. If that is done in a
## handler of [signal changed], nobody else sees the owner's value.
func correct(property: String) -> void:
	as_entity().values().overwrite(property, false)


## On the server, inside a step or an RPC, a property as that player was drawing it. It needs
## [member TickwireProperty.keep_history].
func rewind(property: String) -> Variant:
	return as_entity().values().rewind(property)


## On the server, says whether one peer sees it. To that peer, this is a spawn or a despawn.
func set_visibility_for(peer: int, is_visible: bool) -> void:
	if as_entity().spawned_id():
		_entity.set_visible(peer, is_visible)


## On the server, lets a peer see the nodes that are within [param radius] of this one, among those
## that have a property with [member TickwireProperty.locate]. This node must have one too.
func set_focus(peer: int, radius: float) -> void:
	if as_entity().spawned_id() and not _entity.session.scene.set_focus(peer, _entity.id, radius):
		_entity.complain("the focus of peer %d" % peer, _entity.session.scene.take_error())


## For the add-on's own use.
func as_entity() -> TickwireEntity:
	if not _entity:
		_entity = TickwireEntity.new(self)
	return _entity


func _suggest_paths() -> void:
	var root: Node = get_node_or_null(root_path) if is_inside_tree() else null
	if not Engine.is_editor_hint() or not root:
		return
	var script: Script = root.get_script()
	var listed: Array[Dictionary] = root.get_property_list()
	if script:
		listed = script.get_script_property_list() + listed
	var paths: PackedStringArray = []
	for each: Dictionary in listed:
		var path: String = each["name"]
		if each["type"] not in [TYPE_NIL, TYPE_OBJECT] and path not in paths:
			paths.append(path)
	for property: TickwireProperty in properties:
		if property:
			property.suggestions = paths
			property.notify_property_list_changed()

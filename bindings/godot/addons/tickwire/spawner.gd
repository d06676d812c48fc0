class_name TickwireSpawner
extends Node
## Adds and frees nodes on the clients as the server does.
##
## On the server, add an instance of a listed scene under [member spawn_path]. Each such scene
## needs a [TickwireSynchronizer] for its root, whose properties arrive before its
## [method Node._ready]. They take the place of a [member MultiplayerSpawner.spawn_function].

## The add-on has added a node: on a client, or for a [method TickwireStep.spawn].
signal spawned(node: Node)
## On a client, a node is about to be freed.
signal despawned(node: Node)

## The node whose children are spawned.
@export_node_path var spawn_path: NodePath = ^".."
## The only scenes that can be spawned.
@export var spawnable_scenes: Array[PackedScene] = []

var _scenes: Dictionary[String, PackedScene] = {}
var _defaults: Dictionary[String, Dictionary] = {}
var _api: TickwireApi


func _ready() -> void:
	_api = multiplayer as TickwireApi
	if not _api:
		return
	if not has_node(spawn_path):
		push_error('Tickwire: %s, property "spawn_path": there is no such node' % get_path())
		return
	_api.spawners.append(self)
	for scene: PackedScene in spawnable_scenes:
		_learn(scene)


func _exit_tree() -> void:
	if _api:
		_api.spawners.erase(self)
	request_ready()


## For the add-on's own use: the scene of this kind, if it lists one.
func scene_of(kind: String) -> PackedScene:
	return _scenes.get(kind)


## For the add-on's own use: the values with which a scene of this kind starts.
func defaults_of(kind: String) -> Dictionary:
	return _defaults[kind]


func _learn(scene: PackedScene) -> void:
	if not scene:
		return
	var sample: Node = scene.instantiate()
	var entity: TickwireEntity = TickwireEntity.find_for(sample)
	if entity:
		_scenes[entity.kind()] = scene
		_defaults[entity.kind()] = entity.values().read()
	else:
		var why: String = "%s has no TickwireSynchronizer for its root" % scene.resource_path
		push_error('Tickwire: %s, property "spawnable_scenes": %s' % [get_path(), why])
	sample.free()
